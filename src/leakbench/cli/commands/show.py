from pathlib import Path

import click

from leakbench.cli import options
from leakbench.errors import EXIT_BAD_INPUT, LeakbenchError, unknown

_EXAMPLES = """\b
Examples:
  leakbench show
  leakbench show timeseries-lru-cache
  leakbench show --json
"""


@click.command(epilog=_EXAMPLES)
@click.argument("case", required=False)
@click.option("--machine", metavar="NAME", help="Only this machine's results.")
@options.results
@options.as_json
def command(case: str | None, machine: str | None, results: Path | None, as_json: bool) -> int:
    """Say what the stored results show.

    Without CASE, a summary of each case; with it, every measurement.
    """
    from msgspec import Raw

    from leakbench.catalog import Catalog
    from leakbench.reporters import json_output
    from leakbench.reporters.terminal import console, show
    from leakbench.results.account import account_of
    from leakbench.results.index import Index
    from leakbench.results.store import Store

    if results and not results.is_dir():
        raise LeakbenchError(f"there is no folder {results}; `leakbench run --results` makes one.")
    catalog, store = Catalog(), Store.at(results)
    if case and "@" in case:
        case = catalog.pin(case).case.name
    cases = [catalog.case(case)] if case else catalog.cases()
    if machine and machine not in store.machines():
        raise unknown("machine", machine, store.machines())
    if case and not as_json:
        show.print_case(account_of(cases[0], store, machine))
    elif as_json:
        index = Index(store, json_output.case_json, Raw, machine, None if case else "show-json")
        console.print_json({"cases": index.answers(cases)})
    else:
        show.print_overview(
            Index(store, show.summary, console.Words, machine, "show").answers(cases)
        )
    for message in store.damaged.values():
        console.warn(message)
    return EXIT_BAD_INPUT if store.damaged else 0
