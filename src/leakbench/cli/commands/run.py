from pathlib import Path

import click

from leakbench.cli import options

_EXAMPLES = """\b
Examples:
  leakbench run tfa-cutout-xla@0.19.0 tfa-cutout-xla@0.20.0
  leakbench run timeseries-lru-cache --variant reported
  leakbench run --jobs 2 --skip-measured
"""


@click.command(epilog=_EXAMPLES)
@click.argument("targets", nargs=-1, metavar="[CASE[@PIN]]...")
@click.option("--variant", multiple=True, metavar="NAME", help="Only this variant; repeatable.")
@click.option("--machine", metavar="NAME", help="File results under NAME. Default: the host name.")
@click.option(
    "--jobs", "-j", type=click.IntRange(min=1), default=1, metavar="N", help="Run up to N at once."
)
@click.option("--skip-measured", is_flag=True, help="Keep current results, to resume a run.")
@click.option("--scheduler", metavar="ADDRESS", help="Measure on this Dask cluster.")
@options.results
@options.as_json
def command(
    targets: tuple[str, ...],
    variant: tuple[str, ...],
    machine: str | None,
    jobs: int,
    skip_measured: bool,
    scheduler: str | None,
    results: Path | None,
    as_json: bool,
) -> int:
    """Measure pins and store the results.

    Without arguments, every pin of every case. Environments are built on first use.
    """
    from leakbench.catalog import Catalog
    from leakbench.reporters.terminal import run as running
    from leakbench.results.store import Store
    from leakbench.tasks.run.plan import plan

    if scheduler and (machine or jobs > 1):
        raise click.UsageError("with --scheduler, the workers set the machine and the job count.")
    planned = plan(Catalog().select(targets), variant)
    store = Store.at(results)
    if scheduler:
        done = running.on_cluster(planned, store, scheduler, skip_measured)
    else:
        done = running.here(planned, store, machine, jobs, skip_measured)
    return running.conclude({job: done[job] for job in planned}, as_json)
