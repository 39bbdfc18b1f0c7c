"""The two things that can be explained: a user's file, and a case at a pin."""

import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from leakbench.catalog import REPORTED, Pin
from leakbench.environments.build import environment
from leakbench.environments.cache import Cache
from leakbench.environments.interpreter import interpreter
from leakbench.errors import NoAnswer
from leakbench.measuring.entry import anonymize
from leakbench.measuring.runtimes import runtime_for
from leakbench.measuring.workload import validate_workload
from leakbench.progress import Progress
from leakbench.results.explanations import Explanation, save_explanation
from leakbench.results.freshness import fingerprint
from leakbench.results.machine import machine_name
from leakbench.results.store import Store
from leakbench.tasks.explain.explain import Subject, explain


def explain_file(
    path: Path,
    python: str | None,
    requirements: Sequence[str],
    budget: float,
    max_memory: int,
    progress: Progress,
) -> Explanation:
    validate_workload(path, same_python=python is None)
    cache = Cache()
    with interpreter(python, requirements, cache, progress) as executable:
        return explain(Subject(path, executable, budget, max_memory, own=True), cache, progress)


def explain_pin(
    pin: Pin, store: Store, machine: str | None, budget: float, max_memory: int, progress: Progress
) -> Explanation:
    variant = pin.case.variants[REPORTED]
    if runtime_for(pin.case, variant).name != "python":
        raise NoAnswer(f"explain follows Python objects, and {pin.case.name} is not in Python.")
    machine = machine_name(machine)
    store.check_writable(machine, [pin])
    current, cache = fingerprint(pin, variant), Cache()
    env = {**variant.env, "CUDA_VISIBLE_DEVICES": "-1"}
    with environment(pin.lock_for(variant), cache, progress) as prefix:
        python, args = prefix / "bin/python", ["-s", *variant.args]
        subject = Subject(variant.workload, python, budget, max_memory, False, args, env)
        found = explain(subject, cache, progress)
    places = {pin.case.folder: "<case>", cache.root: "<cache>", Path(sys.prefix): "<python>"}
    notes = [anonymize(note, places) for note in found.notes]
    found = replace(found, fingerprint=current, notes=notes)
    save_explanation(store, machine, pin, found)
    return found
