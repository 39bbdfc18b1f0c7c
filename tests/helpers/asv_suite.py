"""A small library with a history and an asv suite of its own, which needs no package index."""

import json
import os
import subprocess
import textwrap

import preloaded
from support import BIN

# asv's virtualenv type, with asv_runner as its only package.
ENVIRONMENT = """
import glob, os, venv
import asv_runner
from asv.plugins.virtualenv import Virtualenv

class Bare(Virtualenv):
    tool_name = "bare"

    def _setup(self):
        venv.create(self._path, symlinks=True)
        [site] = glob.glob(self._path + "/lib/*/site-packages")
        os.symlink(asv_runner.__path__[0], site + "/asv_runner")
        os.symlink("/bin/true", self._path + "/bin/pip")
"""
INSTALL = """
import pathlib, shutil, site, sys
sys.dont_write_bytecode = True
home = pathlib.Path(site.getsitepackages()[0])
shutil.rmtree(home / "__pycache__", ignore_errors=True)
shutil.copy("shelf.py", home)
(info := home / "py_shelf-1.dist-info").mkdir(exist_ok=True)
(info / "METADATA").write_text("Name: py-shelf\\nVersion: 1\\n")
(info / "RECORD").write_text("shelf.py,,\\n")
(info / "direct_url.json").write_text('{"url": "file://%s/a.whl"}' % sys.prefix)
"""
CLEAN = "def put():\n    bytes(1000)\n"
LEAKING = "kept = []\ndef put():\n    kept.append(bytes(20_000))\n"


class Suite:
    def __init__(self, folder, history):
        """`history` has the library's code at each commit, by tag."""
        self.folder = folder
        self.env = {**os.environ, "HOME": str(folder), "PYTHONPATH": ""}
        (folder / "benchmarks").mkdir()
        (folder / "benchmarks/__init__.py").touch()
        (folder / "bare.py").write_text(ENVIRONMENT)
        (folder / "install.py").write_text(INSTALL)
        self.git("init", "--initial-branch=main")
        for tag, code in history.items():
            (folder / "shelf.py").write_text(f"# {tag}\n{code}")
            self.git("add", "shelf.py", "install.py")
            self.git("commit", "-m", tag)
            self.git("tag", tag)
        self.configure()
        machines = {"version": 1, "tester": {"machine": "tester"}}
        (folder / ".asv-machine.json").write_text(json.dumps(machines))

    def configure(self, *plugins):
        config = {
            "version": 1,
            "project": "The Shelf",
            "repo": ".",
            "branches": ["main"],
            "plugins": [".bare", *plugins],
            "environment_type": "bare",
            "matrix": {"env_nobuild": {"COLOUR": "red", "PYTHONMALLOC": "pymalloc"}},
            "build_command": [],
            "install_command": ["python install.py"],
            "uninstall_command": [],
            "default_benchmark_timeout": 600,
        }
        (self.folder / "asv.conf.json").write_text(json.dumps(config))

    def git(self, *arguments):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=self.env, text=True).strip()

    def write(self, name, code):
        (self.folder / f"benchmarks/{name}.py").write_text(textwrap.dedent(code))

    def run(self, command, code=0):
        program, *arguments = command.split()
        done = preloaded.run([BIN / program, *arguments], self.folder, self.env)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    def stored(self, tag):
        """asv's row for each benchmark; the values come first."""
        return json.loads(self._results_of(tag).read_text())["results"]

    def alter(self, tag, name, **columns):
        stored = json.loads(self._results_of(tag).read_text())
        for column, value in columns.items():
            stored["results"][name][stored["result_columns"].index(column)] = value
        self._results_of(tag).write_text(json.dumps(stored))

    def regressions(self):
        self.run("asv publish")
        return json.loads((self.folder / "html/regressions.json").read_text())["regressions"]

    def _results_of(self, tag):
        [file] = self.folder.glob(f"results/tester/{self.git('rev-parse', tag)[:8]}-*.json")
        return file
