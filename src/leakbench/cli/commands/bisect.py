from pathlib import Path

import click

from leakbench.cli import options, workload_options
from leakbench.errors import EXIT_NO_ANSWER

_EXAMPLES = """\b
Examples:
  leakbench bisect workload.py 2.6.0..2.7.5 --package python-dateutil
  leakbench bisect workload.py v1.2..main --repo .
  leakbench bisect timeseries-lru-cache v1.4.0..v1.5.0 --repo ../pytorch-forecasting

\b
Exit codes: 0 one version is named, 2 bad input, 3 none is.
"""


@click.command(epilog=_EXAMPLES)
@click.argument("workload", metavar="FILE|CASE[@PIN]")
@click.argument("between", metavar="OLD..NEW")
@click.option("--package", metavar="NAME", help="Search this package's published releases.")
@click.option("--repo", metavar="PATH_OR_URL", help="Search this git repository's commits.")
@workload_options.python
@workload_options.requirements
@workload_options.budget
@workload_options.max_memory
@click.option("--fresh", is_flag=True, help="Measure again what an earlier bisection measured.")
@options.as_json
def command(
    workload: str,
    between: str,
    package: str | None,
    repo: str | None,
    python: str | None,
    requirements: tuple[str, ...],
    budget: float,
    max_memory: int,
    fresh: bool,
    as_json: bool,
) -> int:
    """Find the release or commit where growth starts or stops.

    A case brings its own threshold, caps and dependencies. After an interruption, the same
    command goes on where it stopped.
    """
    from leakbench.catalog import Catalog
    from leakbench.environments.cache import Cache
    from leakbench.environments.git import open_repository
    from leakbench.measuring.workload import validate_workload
    from leakbench.reporters.terminal import bisect as bisections
    from leakbench.reporters.terminal import console
    from leakbench.tasks.bisect import span as spans
    from leakbench.tasks.bisect.bisection import bisect
    from leakbench.tasks.bisect.cases import CaseTarget
    from leakbench.tasks.bisect.files import FileTarget
    from leakbench.tasks.bisect.journal import Journal

    if bool(package) == bool(repo):
        raise click.UsageError("give either --package NAME or --repo PATH_OR_URL.")
    old, new = spans.split_range(between)
    pins = []
    if Path(workload).is_file() or workload.endswith(".py") or "/" in workload:
        validate_workload(Path(workload), same_python=python is None)
    elif python or requirements:
        raise click.UsageError("a case brings its own Python and packages; choose with CASE@PIN.")
    else:
        pins = Catalog().select([workload])
    journal = Journal(Cache(), fresh)
    span: spans.Span
    target: CaseTarget | FileTarget
    with journal.cache.in_use(), console.Activity().shown() as activity:
        with activity.task(between) as progress:
            if repo:
                repository = open_repository(repo, journal.cache, progress)
                span = spans.commits_between(repository, old, new)
            else:
                span = spans.releases_between(package or "", old, new)
            if pins:
                caps = _given("budget", budget), _given("max_memory", max_memory)
                target = CaseTarget(pins, span, journal, caps[0], int(caps[1]))
            else:
                file = Path(workload)
                target = FileTarget(file, span, journal, python, requirements, budget, max_memory)
            count = len(span.parents)
            about = f"{count:,} {span.noun}{'s' * (count > 1)}"
            progress.say(f"{about}, about {(count - 1).bit_length() + 2} measurements{target.note}")
        bisection = bisect(target, span, activity.task)
    if as_json:
        console.print_json(bisections.bisection_json(bisection, span))
    else:
        bisections.print_bisection(bisection, span)
    return 0 if bisection.first_changed else EXIT_NO_ANSWER


def _given(option: str, value: float) -> float:
    """0 for a default, which must not replace a case's own cap."""
    source = click.get_current_context().get_parameter_source(option)
    return 0 if source is click.core.ParameterSource.DEFAULT else value
