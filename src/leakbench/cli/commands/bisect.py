from pathlib import Path
from typing import TYPE_CHECKING

import click

from leakbench.cli import build_options, options, workload_options
from leakbench.errors import EXIT_NO_ANSWER

if TYPE_CHECKING:
    from leakbench.catalog.lock import Build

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
@workload_options.given()
@click.option("--fresh", is_flag=True, help="Measure again what an earlier bisection measured.")
@click.option(
    "--record", is_flag=True, help="Keep the answer in the case, and its traces in ./results."
)
@build_options.build
@options.form
def command(
    workload: str,
    between: str,
    package: str | None,
    repo: str | None,
    given: workload_options.Given,
    fresh: bool,
    record: bool,
    build: "Build",
    form: str,
) -> int:
    """Find the release or commit where growth starts or stops.

    A case brings its own threshold, caps and dependencies. After an interruption, the same
    command goes on where it stopped.
    """
    from leakbench.measuring.workload import Limits
    from leakbench.reporters import bisections
    from leakbench.reporters.markdown.bisect import bisection_comment
    from leakbench.reporters.terminal import console
    from leakbench.reporters.terminal.bisect import print_bisection
    from leakbench.tasks.bisect import start
    from leakbench.tasks.versions.service import Versions

    if bool(package) == bool(repo):
        raise click.UsageError("give either --package NAME or --repo PATH_OR_URL.")
    if options.names_a_file(workload):
        if record:
            raise click.UsageError("--record needs a case; `leakbench new` makes one of a file.")
        target = start.of_file(given.workload(Path(workload)), given.interpreter(), build)
        limits = Limits(given.budget, given.max_memory)
    else:
        given.require_fit_for_a_case()
        target = start.of_case(workload, build)
        limits = Limits(_typed("budget", given.budget), int(_typed("max_memory", given.max_memory)))
    versions = Versions(limits, fresh=fresh)
    with console.Activity().shown() as progress:
        bisection = start.bisect_range(target, between, package, repo, versions, record, progress)
    if form == "json":
        console.print_json(bisections.as_json(bisection))
    elif form == "markdown":
        console.print_text(bisection_comment(bisection, options.command_line()))
    else:
        print_bisection(bisection)
    return 0 if bisection.first_changed else EXIT_NO_ANSWER


def _typed(option: str, value: float) -> float:
    """0 for a default, which must not replace a case's own cap."""
    source = click.get_current_context().get_parameter_source(option)
    return 0 if source is click.core.ParameterSource.DEFAULT else value
