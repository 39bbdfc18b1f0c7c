from pathlib import Path

import click

from leakbench.cli import options
from leakbench.errors import EXIT_BAD_INPUT

_EXAMPLES = """\b
Examples:
  leakbench publish
  leakbench publish pandas-to-json-values numpy-flat-assign
  leakbench publish --results results --out site --base-url https://example.org/leaks/
"""


@click.command(epilog=_EXAMPLES)
@click.argument("cases", metavar="[CASE]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="The bundled cases too, beside ./cases.")
@options.results
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="html",
    metavar="DIR",
    help="Where to write the site. Default: ./html.",
)
@click.option(
    "--base-url",
    metavar="URL",
    help="Where the site will be served, for the feed's links. Default: $LEAKBENCH_BASE_URL.",
)
@click.option(
    "--source-url",
    metavar="URL",
    help="The git repository that readers install leakbench from. Default: $LEAKBENCH_SOURCE_URL.",
)
def command(
    cases: tuple[str, ...],
    everything: bool,
    results: Path | None,
    out: Path,
    base_url: str | None,
    source_url: str | None,
) -> int:
    """Write the dashboard, a static site.

    Without CASE it holds this folder's own cases and those measured here, or the bundled ones if
    ./cases has none. It opens from disk, and any web server can host it. The --out folder is
    replaced only if it holds nothing but an earlier dashboard.
    """
    from leakbench.catalog import Catalog
    from leakbench.reporters.site import publish
    from leakbench.reporters.site.addresses import Urls
    from leakbench.reporters.terminal import console
    from leakbench.results.store import Store

    if cases and everything:
        raise click.UsageError("give CASE or --all, not both.")
    catalog, urls = Catalog(), Urls.checked(base_url, source_url)
    problems = publish(
        catalog, Store.at(results), out, catalog.names if everything else cases, urls
    )
    for problem in problems:
        console.warn(problem)
    console.out.print(f"Wrote {out / 'index.html'}", soft_wrap=True)
    return EXIT_BAD_INPUT if problems else 0
