"""The two things that can be explained: a user's file, and a case at a pin."""

import dataclasses
from collections.abc import Callable

from msgspec.structs import replace

from leakbench.catalog import REPORTED, Catalog, Pin
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.builds.interpreter import Interpreter
from leakbench.environments.cache import Cache
from leakbench.errors import NoAnswer
from leakbench.masking import anonymize
from leakbench.measuring.containing import require_containment
from leakbench.measuring.origins import names_in
from leakbench.measuring.workload import Limits, Workload
from leakbench.progress import Progress
from leakbench.results.explanations import Explanation, check_replaceable, save_explanation
from leakbench.results.freshness import fingerprint
from leakbench.results.machine import machine_name
from leakbench.results.store import Store
from leakbench.tasks.explain.explain import Diagnosis, explain
from leakbench.tasks.explain.known import Explained, recognised
from leakbench.tasks.explain.passes import Subject
from leakbench.trace import Run
from leakbench.verdict.finding import find

# The reporter that puts it into words, as which it is stored and matched to a known case.
Wording = Callable[[Diagnosis], Explanation]


def explain_file(
    workload: Workload,
    interpreter: Interpreter,
    limits: Limits,
    progress: Progress,
    word: Wording,
    store: Store | None = None,
) -> Explanation:
    """`store` holds the explanations of the known cases."""
    cache = Cache()
    require_containment(workload, cache)
    workload = dataclasses.replace(workload, packages=names_in(interpreter.requirements))
    with interpreter.executable(cache, progress) as python:
        subject = Subject(workload, python, limits, cache, progress)
        return _explained(subject, None, word, store)


def explain_pin(
    pin: Pin, store: Store, machine: str | None, limits: Limits, progress: Progress, word: Wording
) -> Explanation:
    variant = pin.case.variants[REPORTED]
    workload = Workload.of(pin.case, variant)
    if workload.runtime.name != "python":
        raise NoAnswer(f"explain follows Python objects, and {pin.case.name} is not in Python.")
    machine = machine_name(machine)
    store.check_writable(machine, [pin])
    check_replaceable(store, machine, pin)
    current, cache = fingerprint(pin, variant), Cache()
    workload = dataclasses.replace(workload, args=["-s", *variant.args])
    with environment(pin.lock_for(variant), cache, progress) as prefix:
        subject = Subject(workload, prefix / "bin/python", limits, cache, progress)
        found = _explained(subject, _stored_growth(store, machine, pin), word, store, pin.case.name)
    places = {pin.case.folder: "<case>", cache.root: "<cache>"}
    notes = [anonymize(note, places) for note in found.notes]
    found = replace(found, fingerprint=current, notes=notes)
    save_explanation(store, machine, pin, found)
    return found


def _stored_growth(store: Store, machine: str, pin: Pin) -> Run | None:
    """A level run is of no use: the case's steps may have filled the cache that it is about."""
    variant = pin.case.variants[REPORTED]
    stored, _ = store.load(machine, pin, variant)
    if not stored or stored.trace.fingerprint != fingerprint(pin, variant):
        return None
    found = find(stored.trace.run) if variant.allocator != "default" else None
    return stored.trace.run if found and found.verdict == "growing" else None


def _explained(
    subject: Subject, run: Run | None, word: Wording, store: Store | None, case: str = ""
) -> Explanation:
    found = explain(subject, run)
    files, program = [str(subject.workload.file), *found.growth.run.files], subject.program
    # A results folder of the user's own must not hide the cases that ship with leakbench.
    known = Store([*(store.roots if store else ()), *Store.at().roots])
    explained = Explained(word(found), program.packages, program.python, files)
    return recognised(explained, Catalog(), known, case)
