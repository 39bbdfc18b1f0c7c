"""The commands that measure: `run`, `continuous` and `find`. And `check`, which would."""

import functools
import math
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from asv.benchmarks import Benchmarks
from asv.commands import find as find_command
from asv.commands import run as run_command
from asv.console import log
from asv.results import Results

from leakbench import host
from leakbench.asvplugin.measuring import Measurer
from leakbench.asvplugin.repo import PinRepo
from leakbench.asvplugin.suite import Suite
from leakbench.catalog import Pin
from leakbench.catalog.commits import every_pin
from leakbench.environments.builds.from_lock import environment_key
from leakbench.environments.cache import Cache, eviction
from leakbench.environments.indexes import download_sizes
from leakbench.errors import LeakbenchError
from leakbench.progress import SILENT
from leakbench.results import asv_export, asv_plain
from leakbench.results.account import load_cell, published_cases
from leakbench.results.asv_wrapping import Stock, stock_function, swap, wrap
from leakbench.results.machine import machine_name
from leakbench.text import counted
from leakbench.units import format_bytes

NO_PROFILE = (
    "asv would profile only the reading of a result. To see what holds the memory, run:"
    " leakbench explain CASE@PIN"
)
_FACTOR = 1.1  # the least change that asv's comparisons count

# Given asv's own list of commits, which it may edit, and the benchmarks; gives those to run.
Choice = Callable[[list[str], Any], Any]


def run(stock: Stock, conf: Any, args: Any) -> Any:
    if args.profile:
        raise LeakbenchError(NO_PROFILE)
    if args.set_commit_hash:
        raise LeakbenchError("a result is filed under the pin that ran; use: asv run 'NAME^!'")
    with _measuring(conf, args, [args.range or ""], not (args.dry_run or args.quick)) as measurer:
        repo, total, steps = measurer.repo, 0, 0
        if args.range == "TAGS":
            args.range = "--no-walk --tags" if repo.upstream else "ALL"
        if args.range in (None, "ALL", "NEW"):
            conf.branches = repo.heads()[::-1]
        measurer.skips = lambda failed: bool(
            args.skip_existing
            or (args.skip_existing_failed if failed else args.skip_existing_successful)
        )
        if args.range in ("NEW", "EXISTING") or args.skip_existing_commits:
            existing = _existing(measurer, None if args.range == "EXISTING" else measurer.machine)
            swap(run_command, "get_existing_hashes", lambda _: existing)
            measurer.skipped_commits = set(existing) if args.skip_existing_commits else ()
            if args.range == "NEW" and not repo.get_new_branch_commits(conf.branches, existing):
                log.info("Nothing is new on this machine.")
                return 0

        def choose(commits: list[str], benchmarks: Any) -> Any:
            nonlocal total, steps
            plain = [one for name, one in benchmarks.items() if name not in measurer.suite.of_cases]
            rounds = max((one.get("rounds", 1) for one in plain), default=1)
            due = {
                commit: sum(len(measurer.wanted(pin, benchmarks)) for pin in measurer.pins(commit))
                for commit in commits
                if commit not in measurer.skipped_commits
            }
            commits[:] = [commit for commit, count in due.items() if count or plain]
            total = sum(due.values()) + len(plain) * len(commits)
            steps = total + len(plain) * len(commits) * (rounds - 1)
            return benchmarks

        _on_discovery(measurer, choose, announce=True)
        # asv multiplies every case's benchmarks by every case's pins.
        _reword(r"Running \d+ total benchmarks", lambda _: f"Running {total} total benchmarks")
        wrap(log, "set_nitems", lambda stock, _: stock(steps))
        return stock(conf, args)


def continuous(stock: Stock, conf: Any, args: Any) -> Any:
    names = [args.branch, args.base or args.branch]
    with _measuring(conf, args, names, not args.quick) as measurer:
        measurer.repo.pairs(*names)

        def choose(commits: list[str], benchmarks: Any) -> Any:
            """A case's other figures vary by more than asv's factor, unless asked for alone."""
            ours, noisy = measurer.suite.of_cases, set(measurer.suite.of_cases)
            for regex in args.bench or [""]:
                picked = Benchmarks(conf, ours.values(), regex)
                for name in picked:
                    gate = f"{name.partition('.')[0]}.track_{asv_export.REPRODUCED}"
                    if name == gate or gate not in picked:
                        noisy.discard(name)
            return benchmarks.filter_out(noisy)

        _on_discovery(measurer, choose)
        code = stock(conf, args)
        # To asv a skip is no change, and would pass the gate.
        if not code and (open_pins := [pin.label for pin in measurer.unanswered()]):
            raise LeakbenchError(f"there is no answer at {' and '.join(open_pins)}.")
        return code


def find(stock: Stock, conf: Any, args: Any) -> Any:
    with _measuring(conf, args, [args.range], not args.skip_save) as measurer:
        measurer.without_noise = True
        line: list[str] = []
        factor = _FACTOR

        def choose(commits: list[str], benchmarks: Any) -> Any:
            """asv never looks at the range's start, and measures nothing of only two commits."""
            nonlocal factor
            if ".." in args.range:
                with suppress(LeakbenchError):
                    commits.insert(0, measurer.repo.get_hash_from_parent(commits[0]))
            if len(commits) == 1:
                raise LeakbenchError(f"'{args.range}' is a single pin; give a range, as OLD..NEW.")
            line.extend(commits)
            commits[:0] = commits[:1] * (len(commits) == 2)
            plain = [one for name, one in benchmarks.items() if name not in measurer.suite.of_cases]
            if plain and all(one["type"] == "track" for one in plain):
                factor = 1
            return benchmarks

        def checked(found: re.Match[str]) -> str:
            place = next(i for i, commit in enumerate(line) if commit.startswith(found[2]))
            return _judged(measurer, line, place, args.invert, factor) or found.string

        _on_discovery(measurer, choose)
        _reword(r"Greatest (\w+) found: (\w+)", checked)
        return stock(conf, args)


def check(stock: Stock, conf: Any, args: Any) -> Any:
    def discover(conf: Any, repo: Any, envs: Any, commits: Any, check: bool) -> None:
        own = PinRepo.of(conf)
        pins = [pin for head in own.heads() for pin in own.pins(head)]
        if not pins:
            raise LeakbenchError("no case has a pin yet; run: leakbench pin CASE VERSION")
        Suite(conf, repo, envs, pins, check).plain(pins)

    swap(Benchmarks, "discover", discover)
    return stock(conf, args)


@contextmanager
def _measuring(conf: Any, args: Any, names: Sequence[str], saves: bool) -> Iterator[Measurer]:
    host.require_supported()
    if getattr(args, "parallel", 1) != 1:
        log.info("Pins are built one at a time. To run several at once: leakbench run -j")
        args.parallel = 1
    # The cache is held between two measurements too, as a git mirror is read then.
    with Cache().in_use(), tempfile.TemporaryDirectory(prefix="leakbench-") as scratch:
        repo = PinRepo.of(conf)
        measurer = Measurer(repo, repo.store, machine_name(args.machine), names, saves)
        if saves:
            asv_export.check_exportable(measurer.store, measurer.machine, [])
        conf.results_dir = scratch
        for module in (run_command, find_command):
            swap(module, "run_benchmarks", measurer.run_benchmarks)
        save = functools.partial(measurer.save, stock_function(Results, "save"))
        swap(Results, "save", lambda results, folder: save(results, folder))
        yield measurer
        if repo.upstream:
            repo.upstream.warn_of_side_branches()


def _on_discovery(measurer: Measurer, choose: Choice, announce: bool = False) -> None:
    """Discovery is where asv first shows which commits it has in mind."""

    def discover(conf: Any, repo: Any, envs: Any, commits: list[str], regex: Any = None) -> Any:
        # Under --python=same there is no commit, and `Suite` says why.
        pins = [pin for commit in filter(None, commits) for pin in measurer.pins(commit)]
        suite = measurer.suite = Suite(conf, repo, envs, pins)
        ours = Benchmarks(conf, suite.of_cases.values(), regex)
        named = {name.partition(".")[0] for name in ours}
        pins = [pin for pin in pins if pin.case.asv_name in named] or pins
        if announce and ours:
            _announce({pin: measurer.wanted(pin, ours) for pin in pins})
        homes = list(dict.fromkeys(measurer.repo.pin(pin.commit) for pin in pins))
        if plain := suite.plain(homes):
            homes = list(map(measurer.repo.pin, commits))
            asv_plain.copy(measurer.store.root, homes, Path(conf.results_dir))
        return choose(commits, Benchmarks(conf, (plain | suite.of_cases).values(), regex))

    swap(Benchmarks, "discover", discover)


def _announce(wanted: dict[Pin, dict[str, Any]]) -> None:
    log.info(f"To measure: {counted(sum(map(bool, wanted.values())), 'pin')}")
    cache = Cache()
    locks = (
        pin.lock_for(variant)
        for pin, benchmarks in wanted.items()
        for variant in {v.name: v for variants in benchmarks.values() for v in variants}.values()
    )
    new = [lock for lock in locks if not cache.is_built(environment_key(lock))]
    conda = {one.sha256: one for lock in new for one in lock.conda}
    wheels = {one.sha256[0]: one for lock in new for one in lock.pypi}
    size = download_sizes.Download(
        [*conda.values(), *wheels.values()], cache, SILENT
    ).unpacked_size()
    amount = "an unknown size" if size is None else f"about {size / 1e9:.1f} GB"
    most = eviction.cap()
    cap = f"; the cache keeps at most {format_bytes(most)}" if most < math.inf else ""
    log.info(f"To install: {amount}{cap}")


def _existing(measurer: Measurer, machine: str | None) -> list[str]:
    """The commits with any trace, of this machine or else of any."""
    store, found = measurer.store, []
    for case in published_cases(measurer.repo.catalog, store):
        machines = [machine] if machine else store.machines(case.name)
        for pin in every_pin(case):
            if any(load_cell(store, machines, pin, variant).was_run for variant in pin.variants):
                found.append(measurer.repo.pin(pin.label).commit)
    return list(dict.fromkeys(found))


def _judged(measurer: Measurer, line: list[str], place: int, falls: bool, factor: float) -> str:
    """What to say in place of asv's finding, which always names a commit; nothing if it holds."""

    def known(commit: str) -> dict[int, float]:
        figures = enumerate(measurer.figures.get(commit, []))
        return {i: figure for i, figure in figures if figure is not None and not math.isnan(figure)}

    def decorated(commits: Sequence[str]) -> str:
        return ", ".join(map(measurer.repo.get_decorated_hash, commits))

    before = next((i for i in reversed(range(place)) if known(line[i])), place)
    low, high = (known(line[i]) for i in ((place, before) if falls else (before, place)))
    if any(high[i] > low[i] + abs(low[i]) * (factor - 1) for i in low.keys() & high.keys()):
        if before + 1 == place:
            return ""
        raise LeakbenchError(
            f"the change is in one of {decorated(line[before + 1 : place + 1])}; only the last"
            " has an answer."
        )
    if gaps := [commit for commit in line if commit in measurer.figures and not known(commit)]:
        raise LeakbenchError(f"no change was seen, but there is no answer at {decorated(gaps)}.")
    return (
        f"No {'improvement' if falls else 'regression'} found among the"
        f" {len(measurer.figures)} of {len(line)} that were measured. A rate counts only where"
        " it reaches its case's threshold."
    )


def _reword(pattern: str, instead: Callable[[re.Match[str]], str]) -> None:
    def info(stock: Stock, message: str, *rest: Any, **options: Any) -> None:
        found = re.match(pattern, message)
        stock(instead(found) if found else message, *rest, **options)

    wrap(log, "info", info)
