"""The harness's side of running a plain script. The rest is in the probe's steps/script/."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from leakbench.errors import LeakbenchError
from leakbench.measuring.documents import document_of
from leakbench.measuring.validation import refusing
from leakbench.measuring.workload import Script, Workload
from leakbench.probes.leakbench_probe.messages import encode
from leakbench.probes.leakbench_probe.steps.gate import ENDED
from leakbench.trace import Run

_ENOUGH_PASSES = 1000


def handed_over(workload: Workload, folder: Path) -> Workload:
    """With the code of a notebook or of Markdown in a file, as a variable may not hold it."""
    with refusing(workload.file):
        document = document_of(workload.file) if workload.script else None
    if not (workload.script and document):
        return workload
    file = folder / "document.json"
    file.write_bytes(encode(document))
    return replace(workload, script=replace(workload.script, document=file))


def trial_of(workload: Workload, answer: Path) -> Workload:
    """The run that looks for the script's loop, and writes what it finds to `answer`."""
    assert workload.script
    script = replace(workload.script, trial=answer, settled=True)
    return replace(workload, script=script, shared=[*workload.shared, answer.parent])


def settled(script: Script, answer: Path) -> Script:
    found = json.loads(answer.read_bytes())
    if "unclear" in found:
        raise LeakbenchError(f"{script.file}: {found['unclear']}")
    return replace(script, line=found.get("line"), outer=found.get("outer"), settled=True)


def copy_data(workload: Workload, scratch: Path) -> None:
    """A script opens the files beside it by relative names, and may write to them."""
    if workload.script:
        skipped = shutil.ignore_patterns("locks", "*.py", "__pycache__", ".*")
        shutil.copytree(workload.folder, scratch, ignore=skipped, dirs_exist_ok=True)


def passes_there_are(run: Run) -> int | None:
    """If a loop ran through a generator that is long enough to be judged by itself."""
    ended = (run.reason or "").startswith(ENDED) and run.steps >= _ENOUGH_PASSES
    return run.steps - 1 if ended and run.script and run.script.code.startswith("for") else None
