"""The few places where asv offers no extension point, and its functions are wrapped instead."""

import functools
import signal
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from asv import util
from asv.benchmarks import Benchmarks
from asv.commands import Command, compare, continuous, find, publish, run, show
from asv.console import log
from asv.machine import Machine
from asv.results import Results

from leakbench import host
from leakbench.asvplugin.measuring import Measurer
from leakbench.asvplugin.repo import PinRepo
from leakbench.catalog import Case, Catalog, Pin
from leakbench.environments.cache import Cache
from leakbench.errors import EXIT_BAD_INPUT, LeakbenchError, failure_of
from leakbench.locations import bundled_root
from leakbench.reporters import site
from leakbench.results import asv_export
from leakbench.results.account import account_of
from leakbench.results.asv_wrapping import stock_function, swap
from leakbench.results.machine import describe_machine, machine_name
from leakbench.results.store import Store
from leakbench.tasks.run.plan import plan
from leakbench.text import printable

Stock = Callable[..., Any]


def install() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The export writes these, from the traces.
    for owner, name in ((Results, "load_data"), (Machine, "save"), (Benchmarks, "save")):
        swap(owner, name, lambda *_: None)
    _wrap(Machine, "load", _load_machine)
    _wrap(Benchmarks, "discover", _discover)
    special = {
        run.Run: _holding_cache(_run),
        continuous.Continuous: _holding_cache(_continuous),
        find.Find: _holding_cache(_find),
        compare.Compare: _compare,
        show.Show: _show,
        publish.Publish: _publish,
    }
    for command in util.iter_subclasses(Command):
        _wrap(command, "run_from_conf_args", functools.partial(_command, special.get(command)))


def _wrap(owner: type, name: str, wrapper: Stock) -> None:
    swap(owner, name, staticmethod(functools.partial(wrapper, stock_function(owner, name))))


def _command(special: Stock | None, stock: Stock, conf: Any, args: Any) -> Any:
    """Never asv's exit code for errors, 1, which a gate would take for a leak."""
    try:
        code = special(stock, conf, args) if special else stock(conf, args)
    except (Exception, KeyboardInterrupt) as error:
        user = isinstance(error, util.UserError)
        message, code = failure_of(LeakbenchError(str(error)) if user else error)
        if message:
            log.error(printable(message.removeprefix("error: ")))
        return code
    # `continuous` gives True for a figure that got worse.
    return EXIT_BAD_INPUT if code == 1 and code is not True else code


def _holding_cache(command: Stock) -> Stock:
    """Between two measurements, too: a git mirror is read then."""

    def held(stock: Stock, conf: Any, args: Any) -> Any:
        host.require_supported()
        with Cache().in_use():
            return command(stock, conf, args)

    return held


def _measurer(conf: Any) -> Measurer:
    measurer = Measurer(stock_function(run, "run_benchmarks"), _store(conf))
    for module in (run, find):
        swap(module, "run_benchmarks", measurer.run_benchmarks)
    swap(Results, "save", lambda self, _: measurer.save(self.commit_hash))
    return measurer


def _store(conf: Any) -> Store:
    return Store([Path(conf.results_dir), bundled_root() / "results"])


def _load_machine(stock: Stock, **options: Any) -> Any:
    """Described, not asked for; and under the name that `leakbench run` uses."""
    if options.get("force_interactive") or "use_defaults" in options:  # `asv machine`
        return stock(**options)
    host.require_supported()
    described = describe_machine(machine_name(options.get("machine_name")))
    machine = Machine()
    vars(machine).update(asv_export.machine_params(described))
    return machine


def _discover(stock: Stock, conf: Any, repo: Any, envs: Any, commits: Any, **options: Any) -> Any:
    """Only the benchmarks of the cases being run, so that `--bench track_reproduced` names one."""
    if not isinstance(repo, PinRepo):
        raise LeakbenchError("pins bring their own interpreter: leave out --python and -E.")
    cases = list(dict.fromkeys(repo.pin(name).case for name in commits or repo.heads()))
    for case in cases:  # a faulty case is reported here, and not as a failed import
        plan(case.pins, ())
    for env in envs:
        env.cases = cases
    conf.branches = [case.name for case in cases]
    return stock(conf, repo, envs, commits, **options)


def _run(stock: Stock, conf: Any, args: Any) -> Any:
    repo = PinRepo(conf.repo)
    if args.range is None:
        conf.branches = repo.heads()
    elif args.range == "TAGS":
        args.range = "--no-walk --tags" if repo.upstream else "ALL"
    _measurer(conf)
    return stock(conf, args)


def _continuous(stock: Stock, conf: Any, args: Any) -> Any:
    _same_case(PinRepo(conf.repo), args.branch, args.base or args.branch)
    measurer = _measurer(conf)
    code = stock(conf, args)
    # To asv a skip is no change, and would pass the gate.
    if not code and (open_pins := [pin.label for pin in measurer.unanswered()]):
        raise LeakbenchError(f"there is no answer at {' and '.join(open_pins)}.")
    return code


def _find(stock: Stock, conf: Any, args: Any) -> Any:
    measurer, repo = _measurer(conf), PinRepo(conf.repo)
    if code := stock(conf, args):
        return code
    # asv never looks at the range's start, nor at every pin in it.
    start = args.range.rpartition("..")[0].rstrip(".")
    names = [*repo.get_hashes_from_range(args.range), *filter(None, [start])]
    if not measurer.saw_change(list(map(repo.pin, names))):
        log.warning(
            "asv find always names a commit, but the reported problem neither starts nor stops"
            " among those that have an answer. `leakbench bisect` checks both ends first."
        )
    return code


def _same_case(repo: PinRepo, first: str, second: str) -> list[Pin]:
    old, new = repo.pin(first), repo.pin(second)
    if old.case is not new.case:
        raise LeakbenchError(f"{old.label} and {new.label} are pins of different cases.")
    return [old, new]


def _compare(stock: Stock, conf: Any, args: Any) -> Any:
    """Without --machine: this one if it has measured both pins, else the first that has."""
    repo = PinRepo(conf.repo)
    pins = _same_case(repo, args.revision1, args.revision2)
    pins[0].case.pins = list(dict.fromkeys(pins))  # a commit on a side branch is not among them
    having = [
        own.machine
        for own in account_of(pins[0].case, _store(conf)).machines
        if set(pins) <= {result.pin for result in own.results}
    ]
    if args.machine is None and having:
        args.machine = machine_name() if machine_name() in having else having[0]
        log.info(f"Results of machine {args.machine}")
    return _read_export(stock, conf, args, [pins[0].case])


def _show(stock: Stock, conf: Any, args: Any) -> Any:
    repo = PinRepo(conf.repo)
    named = [repo.pin(args.commit).case] if args.commit else None
    return _read_export(stock, conf, args, named or repo.catalog.cases())


def _read_export(stock: Stock, conf: Any, args: Any, cases: list[Case]) -> Any:
    """Read a fresh export, so that a stale value is never shown and bundled results are."""
    store = _store(conf)
    accounts = [account_of(case, store) for case in cases]
    for message in store.damaged.values():
        log.warning(printable(message))
    with tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
        asv_export.export_accounts(accounts, Path(folder))
        conf.results_dir = folder
        return stock(conf, args)


def _publish(stock: Stock, conf: Any, args: Any) -> int:
    if args.range:
        raise LeakbenchError("the dashboard shows every pin; run `asv publish` without a range.")
    problems = site.publish(
        Catalog.at(Path(conf.repo)), _store(conf), Path(args.html_dir or conf.html_dir)
    )
    for problem in problems:
        log.warning(printable(problem))
    return EXIT_BAD_INPUT if problems else 0
