"""A script's private copy: where it lies, and in words what became of it."""

import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from leakbench.environments.cache import Cache
from leakbench.inputs import decode
from leakbench.masking import shorten_paths
from leakbench.measuring.workload import Script, Workload
from leakbench.processes.containment.changes import Change, changes_in
from leakbench.processes.containment.private_copy import VARIABLE, PrivateCopy, private_copy
from leakbench.processes.supervised import Supervised
from leakbench.trace import Doubt

_MOST_NAMED, _MOST_PATHS = 3, 1000
_FEWEST_STEPS = 100
# The errors that an overlay gives where the real files would give none.
_SYMPTOMS = {
    "Read-only file system": "a folder that it cannot cover is read-only",
    "cross-device link": "it cannot rename some folders, or move a file between two top folders",
    "Value too large for defined data type": "it cannot copy a file of another owner or group",
}


def copy_for(workload: Workload, cache: Cache) -> AbstractContextManager[PrivateCopy | None]:
    """None for what runs on the real files. Raises NotContained."""
    script = workload.script
    if script is None or not script.contained:
        return nullcontext()
    with suppress(OSError):
        cache.layout.copies.mkdir(parents=True, exist_ok=True)
    for folder in workload.shared:
        folder.mkdir(parents=True, exist_ok=True)
    places = [cache.layout.copies, Path(tempfile.gettempdir()), Path("/var/tmp")]
    return private_copy(places, _likely_folders(script, places), workload.shared)


def _likely_folders(script: Script, more: list[Path]) -> list[Path]:
    """Where it may well write: the usual places, and those that it or its variables name."""
    code = decode(script.file.read_bytes(), errors="replace")
    quoted = re.findall(r"""['"]((?:/|~/|\.\./)[^'"{\n]+)""", code)
    named = [*quoted, *(word.rpartition("=")[2] for word in script.args), *os.environ.values()]
    paths = {Path(os.path.expanduser(text)) for text in named[-_MOST_PATHS:] if "/" in text}
    paths |= {Path.cwd(), script.file.parent, Path.home(), *more}
    nearest = (next(filter(os.path.isdir, (path, *path.parents)), None) for path in paths)
    return [folder for folder in nearest if folder and os.access(folder, os.W_OK)]


def require_containment(workload: Workload, cache: Cache) -> None:
    """For a command that needs several runs, before it builds anything. Raises NotContained."""
    with copy_for(workload, cache) as copy:
        if copy:
            Supervised(["true"], {}, Path("/"), copy=copy).close()


def would_change(copy: PrivateCopy) -> str:
    """Such as "changed data.csv; created out/". Empty if nothing was written."""
    found: dict[Change, list[Path]] = {"changed": [], "deleted": [], "created": []}
    for change, path in changes_in(copy):
        found[change].append(path)
    return "; ".join(f"{change} {_listed(paths)}" for change, paths in found.items() if paths)


def _listed(paths: Iterable[Path]) -> str:
    here = Path.cwd()
    ordered = sorted(paths, key=lambda path: not path.is_relative_to(here))
    names = [shorten_paths(str(path), {here: ""}) for path in ordered[:_MOST_NAMED]]
    more = len(ordered) - len(names)
    return re.sub(r"\s", " ", ", ".join(names)) + f" and {more:,} more" * bool(more)


def blame(reason: str, remedy: str) -> str:
    """With a last line on containment, if the failure has one of its errors."""
    cause = _cause_in(reason)
    return f"{reason}\nContainment is the likely cause: {cause}. {remedy}" if cause else reason


def doubts(
    found: list[Doubt], output: str, steps: int, disk_is_full: bool, remedy: str
) -> list[Doubt]:
    """Why containment may have kept a leak from showing, given the doubts `found` so far."""
    if cause := _cause_in("\n".join([output, *(one.text for one in found)])):
        text = f"the script met an error that containment is likely to cause: {cause}. {remedy}"
        return [Doubt("failed", text)]
    if disk_is_full and steps < _FEWEST_STEPS:
        text = f"containment's private copy was full after {steps} steps; raise {VARIABLE}"
        return [Doubt("short", text)]
    return []


def _cause_in(text: str) -> str | None:
    return next((cause for error, cause in _SYMPTOMS.items() if error in text), None)
