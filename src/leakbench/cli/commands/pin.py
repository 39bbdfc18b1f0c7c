import datetime
from typing import TYPE_CHECKING

import click

from leakbench.cli import build_options, options

if TYPE_CHECKING:
    from leakbench.catalog.lock import Build

_EXAMPLES = """\b
Examples:
  leakbench pin pandas-to-json-values 1.2.0 1.2.5
  leakbench pin pandas-to-json-values 1.3.4 --like 1.3.5
  leakbench pin msgpack-unpacker-py312 1.1.0 --python 3.12
  leakbench pin numpy-flat-assign --newer
  leakbench pin diffeqflux-gc-churn 1.9.3
"""


@click.command(epilog=_EXAMPLES)
@click.argument("case")
@click.argument("versions", nargs=-1, metavar="[VERSION]...")
@click.option("--newer", is_flag=True, help="Every release newer than the newest pin.")
@click.option("--all", "everything", is_flag=True, help="Every release that has no pin.")
@click.option("--like", metavar="PIN", help="Hold other packages at this pin's versions.")
@click.option("--with", "requirements", multiple=True, metavar="REQ", help="Also install this.")
@build_options.without
@click.option("--python", metavar="X.Y", help="This Python. Default: one that fits.")
@options.day("--as-of", "Resolve as of this date. Default: the release's.")
@click.option("--name", metavar="NAME", help="The pin's name. Default: its version.")
@click.option(
    "--from-source", is_flag=True, help="Build the source archive, even if there is a wheel."
)
@build_options.build
def command(
    case: str,
    versions: tuple[str, ...],
    newer: bool,
    everything: bool,
    like: str | None,
    requirements: tuple[str, ...],
    without: tuple[str, ...],
    python: str | None,
    as_of: datetime.date | None,
    name: str | None,
    from_source: bool,
    build: "Build",
) -> int:
    """Lock more versions of a case's package.

    Each lock goes in ./cases/CASE/locks; a bundled case is copied there first.
    """
    from leakbench.catalog import Catalog
    from leakbench.reporters.terminal.pin import report, watch
    from leakbench.tasks.pin import PinOptions, pin_unpinned, pin_versions

    if bool(versions) + newer + everything != 1:
        raise click.UsageError("give versions, --newer or --all: one of the three.")
    if name is not None and len(versions) != 1:
        raise click.UsageError("--name goes with exactly one VERSION.")
    like = like and like.removeprefix(f"{case}@")
    asked = PinOptions(like, requirements, python, as_of, name, build, from_source, without)
    found = Catalog().case(case)
    if versions:
        return report(found, pin_versions(found, versions, asked, watch))
    return report(found, pin_unpinned(found, asked, watch, only_newer=newer))
