"""The two things that can be explained: a user's file, and a case at a pin."""

import dataclasses

from msgspec.structs import replace

from leakbench.catalog import REPORTED, Catalog, Pin
from leakbench.environments.builds.from_lock import environment
from leakbench.environments.builds.interpreter import Interpreter
from leakbench.environments.cache import Cache
from leakbench.errors import NoAnswer
from leakbench.masking import anonymize
from leakbench.measuring.containing import require_containment
from leakbench.measuring.origins import names_in
from leakbench.measuring.workload import Workload
from leakbench.progress import Progress
from leakbench.results.explanations import Explanation, check_replaceable, save_explanation
from leakbench.results.freshness import fingerprint
from leakbench.results.machine import machine_name
from leakbench.results.store import Store
from leakbench.tasks.explain.explain import explain
from leakbench.tasks.explain.known import recognised
from leakbench.tasks.explain.passes import Subject


def explain_file(
    workload: Workload,
    interpreter: Interpreter,
    budget: float,
    max_memory: int,
    progress: Progress,
    store: Store | None = None,
) -> Explanation:
    """`store` holds the explanations of the known cases."""
    cache = Cache()
    require_containment(workload, cache)
    workload = dataclasses.replace(workload, packages=names_in(interpreter.requirements))
    with interpreter.executable(cache, progress) as python:
        found = explain(Subject(workload, python, budget, max_memory), cache, progress)
        return recognised(found, Catalog(), _with_bundled(store))


def explain_pin(
    pin: Pin, store: Store, machine: str | None, budget: float, max_memory: int, progress: Progress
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
        subject = Subject(workload, prefix / "bin/python", budget, max_memory)
        found = recognised(
            explain(subject, cache, progress), Catalog(), _with_bundled(store), pin.case.name
        )
    places = {pin.case.folder: "<case>", cache.root: "<cache>"}
    notes = [anonymize(note, places) for note in found.notes]
    found = replace(found, fingerprint=current, notes=notes)
    save_explanation(store, machine, pin, found)
    return found


def _with_bundled(store: Store | None) -> Store:
    """A results folder of the user's own must not hide the cases that ship with leakbench."""
    return Store([*(store.roots if store else ()), *Store.at().roots])
