from pathlib import Path

import click

from leakbench.cli import options
from leakbench.errors import EXIT_BAD_INPUT

_EXAMPLES = """\b
Examples:
  leakbench publish
  leakbench publish --results results --out site
"""


@click.command(epilog=_EXAMPLES)
@options.results
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="html",
    metavar="DIR",
    help="Where to write the site. Default: ./html.",
)
def command(results: Path | None, out: Path) -> int:
    """Write the dashboard, a static site.

    It opens from disk, and any web server can host it. The --out folder is replaced only if it
    holds nothing but an earlier dashboard.
    """
    from leakbench.catalog import Catalog
    from leakbench.reporters.site import publish
    from leakbench.reporters.terminal import console
    from leakbench.results.store import Store

    problems = publish(Catalog(), Store.at(results), out)
    for problem in problems:
        console.warn(problem)
    console.out.print(f"Wrote {out / 'index.html'}", soft_wrap=True)
    return EXIT_BAD_INPUT if problems else 0
