"""A conda package on each line: `conda list` with --export, --explicit or --canonical."""

import contextlib
import re
from urllib.parse import unquote

from packaging.utils import parse_sdist_filename, parse_wheel_filename

from leakbench.tasks.audit import conda
from leakbench.tasks.audit.document import Document
from leakbench.tasks.audit.inventory import NOT_A_RELEASE, Inventory

_HEADING = re.compile(r"@EXPLICIT|# \$ conda create |List of packages in environment")
# A channel, a single = before the version or the build, or one of conda's archives.
_CONDA_ONLY = re.compile(r"[\w./-]+::|\w[\w.-]* ?(==[\w.]+)?= ?[\w*]|\S+\.(conda|tar\.bz2)(#\S*)?$")
_PIP_PIN = re.compile(r"[\w.\[\],-]+ *==[^=]*($|;|--hash)|-[rce]")
# conda-lock adds PyPI's packages to an explicit list as comments.
_PIP_COMMENT = re.compile(r"# pip (\S+) (@|===?) (\S+).*")


def matches(document: Document) -> bool:
    lines = [line for _, line in document.lines]
    if document.syntax != "lines" or any(map(_HEADING.match, lines)):
        return document.syntax == "lines"
    conda_only, pins = (
        sum(1 for line in lines if one.match(line)) for one in (_CONDA_ONLY, _PIP_PIN)
    )
    return conda_only > pins


def read(document: Document, inventory: Inventory) -> None:
    for source, line in document.lines:
        if pip := _PIP_COMMENT.fullmatch(line):
            if version := _version_of(pip[3]) if pip[2] == "@" else pip[3]:
                inventory.add(pip[1], version, source)
            else:
                inventory.skip(source, pip[1], NOT_A_RELEASE)
        elif not line.startswith("#") and not _HEADING.match(line):
            document.reader.count(source)
            conda.add_spec(inventory, line, source)
    inventory.narrow()


def _version_of(address: str) -> str | None:
    file = unquote(address.partition("#")[0].rpartition("/")[2])
    with contextlib.suppress(ValueError):
        return str(
            (parse_wheel_filename if file.endswith(".whl") else parse_sdist_filename)(file)[1]
        )
    return None
