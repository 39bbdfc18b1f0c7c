"""The sources of `gadget`, a C extension with one function."""

MODULE = """\
#include <Python.h>

static void *volatile block;

static PyObject *work(PyObject *self, PyObject *unused) {
    block = malloc(500);
    %s
}

static PyMethodDef methods[] = {{"work", work, METH_NOARGS}, {NULL}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "gadget", NULL, -1, methods};
PyMODINIT_FUNC PyInit_gadget(void) { return PyModule_Create(&module); }
"""
LEAKING = MODULE % "Py_RETURN_NONE;"
FIXED = MODULE % "free(block); Py_RETURN_NONE;"
# Gives what compiled it, the native library that it loaded, and a value from the build's variables.
TELLING = "#include <yaml.h>\n" + (
    MODULE % 'return Py_BuildValue("isi", __GNUC__, yaml_get_version_string(), CHOSEN);'
)

SETUP = """\
import os
from setuptools import Extension, setup

macros = [("CHOSEN", os.environ["CHOSEN"])]
module = Extension("gadget", ["gadget.c"], libraries=["yaml"], define_macros=macros)
setup(name="gadget", version="1.0", ext_modules=[module])
"""

# In the tree, as the tests' index has no setuptools. It asks for `generator` only once it runs.
BACKEND = """\
import os, subprocess, sysconfig, zipfile

def get_requires_for_build_wheel(config_settings=None):
    return ["generator"]

def build_wheel(folder, config_settings=None, metadata_directory=None):
    import generator
    headers = "-I" + sysconfig.get_path("include")
    options = ["-shared", "-fPIC", headers, "gadget.c", "-ogadget.so"]
    subprocess.check_call([os.environ["CC"], *options])
    name, info = "gadget-VERSION-py3-none-linux_x86_64.whl", "gadget-VERSION.dist-info"
    files = {
        "gadget.so": open("gadget.so", "rb").read(),
        f"{info}/METADATA": "Metadata-Version: 2.1\\nName: gadget\\nVersion: VERSION\\n"
        "Requires-Dist: helper\\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: false\\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{file},,\\n" for file in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        for file, data in files.items():
            wheel.writestr(file, data)
    return name
"""


def archive(version, code):
    pyproject = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    backend = BACKEND.replace("VERSION", version)
    return {"pyproject.toml": pyproject, "backend.py": backend, "gadget.c": code}
