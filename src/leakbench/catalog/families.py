"""Which names, and which versions, are builds of one library. The site's look-up gets these too."""

import re

from packaging.version import Version

PYTHON = "python"

# As in tensorflow-cpu and tensorflow-macos.
BUILD_SUFFIX = re.compile(r"-(cpu|gpu|cpu-aws|aarch64|intel|macos|rocm|headless|skinny|binary)$")
SAME_CODE = {"opencv-contrib-python": "opencv-python", "pytorch-lightning": "lightning"}
# A version's local part that names the hardware which it was built for. Others may mark a change.
BUILD_LABEL = re.compile(r"^(cpu|gpu|cu|cuda|rocm|xpu|mkl)[\d.]*(\.(cxx11\.abi|cudnn\d+))?$")


def family(name: str) -> str:
    plain = BUILD_SUFFIX.sub("", name)
    return SAME_CODE.get(plain, plain)


def is_version(text: str) -> bool:
    try:
        Version(text)
    except ValueError:
        return False
    return True
