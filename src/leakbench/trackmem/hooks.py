"""Where asv is wrapped. Its environments, and the runs of other benchmarks, are left alone."""

import functools
import inspect
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from asv import runner
from asv.benchmarks import Benchmarks
from asv.commands import compare, find
from asv.plugins.regressions import Regressions
from asv.results import Results

from leakbench.results.asv_wrapping import Stock, stock_function, swap
from leakbench.trackmem.spawner import LeakSpawner

_DRIVER = Path(__file__).parents[1] / "probes/asv_discovery.py"
# A rate moves by a tenth with the point at which a dict last doubled. asv's own threshold is 5%.
_THRESHOLD = {r"(.*\.)?trackmem_\w+([(@]|$)": 0.25}


def install() -> None:
    _wrap(Benchmarks, "discover", _discover)
    _wrap(runner.Spawner, "create_setup_cache", _setup_cache)
    _wrap(runner, "run_benchmark", _run_benchmark)
    _wrap(runner, "log_benchmark_result", _log_result)
    _wrap(Results, "add_result", _add_result)
    _wrap(find, "run_benchmarks", _run_to_find)
    _wrap(compare, "_is_result_better", _is_better)
    _wrap(Regressions, "publish", _publish_regressions)


def _wrap(owner: Any, name: str, wrapper: Stock) -> None:
    stock = stock_function(owner, name)

    def wrapped(*given: Any, **options: Any) -> Any:
        return wrapper(stock, *given, **options)

    swap(owner, name, staticmethod(wrapped) if inspect.ismethod(stock) else wrapped)


def _is_ours(name: str) -> bool:
    return name.rpartition(".")[2].startswith("trackmem_")


@contextmanager
def _knowing_the_type(environments: Iterable[Any]) -> Iterator[None]:
    """Only for a while, since asv pickles its environments for `-j`."""

    def through_driver(run: Stock, args: list[str], **options: Any) -> Any:
        driver = [str(_DRIVER)] if args[0] == runner.BENCHMARK_RUN_SCRIPT else []
        return run([*driver, *args], **options)

    wrapped = set(environments)
    for env in wrapped:
        env.run = functools.partial(through_driver, env.run)
    try:
        yield
    finally:
        for env in wrapped:
            del env.run


def _discover(stock: Stock, conf: Any, repo: Any, envs: Any, *given: Any, **options: Any) -> Any:
    with _knowing_the_type(envs):
        return stock(conf, repo, envs, *given, **options)


def _setup_cache(stock: Stock, spawner: Any, name: str, *given: Any) -> Any:
    with _knowing_the_type([spawner.env] if _is_ours(name) else []):
        return stock(spawner, name, *given)


def _run_benchmark(stock: Stock, benchmark: Any, spawner: Any, **options: Any) -> Any:
    """A leak's spread goes in as its samples. As statistics, it would weigh on the regressions."""
    if not _is_ours(benchmark["name"]):
        return stock(benchmark, spawner, **options)
    ours = LeakSpawner(benchmark, spawner)
    ran = stock(benchmark, ours, **options)
    return ran._replace(samples=[ours.spreads.get(index) for index in range(len(ran.result))])


def _add_result(stock: Stock, results: Any, benchmark: Any, *given: Any, **options: Any) -> Any:
    if _is_ours(benchmark["name"]):
        options |= {"record_samples": True, "append_samples": False}
    return stock(results, benchmark, *given, **options)


def _log_result(stock: Stock, results: Any, benchmark: Any, show_stderr: bool = False) -> Any:
    """What leaks, or why there is no answer, is shown without `--show-stderr`."""
    name = benchmark["name"]
    in_the_table = benchmark["params"] and results.errcode.get(name)
    return stock(results, benchmark, show_stderr or (_is_ours(name) and not in_the_table))


def _run_to_find(stock: Stock, benchmarks: Any, *given: Any, **options: Any) -> Any:
    """asv would take a parameter with no answer for one that did not change, and turn wrong."""
    results, (name,) = stock(benchmarks, *given, **options), benchmarks
    if _is_ours(name) and results.errcode.get(name):
        results.get_result_value = lambda *_: [None]  # what is saved stays as it is
    return results


def _is_better(stock: Stock, a: float, b: float, *given: Any, **options: Any) -> Any:
    """Not if both leak, and their spreads overlap. Only ours have samples without statistics."""
    spreads = [side[1] for side in given[:2] if side and side[1] and not side[0]]
    if len(spreads) == 2 and max(map(min, spreads)) <= min(map(max, spreads)):
        return False
    return stock(a, b, *given, **options)


def _publish_regressions(stock: Stock, conf: Any, *given: Any) -> Any:
    if not any("trackmem" in pattern for pattern in conf.regressions_thresholds):
        conf.regressions_thresholds = {**conf.regressions_thresholds, **_THRESHOLD}
    return stock(conf, *given)
