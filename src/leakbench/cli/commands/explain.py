from pathlib import Path

import click

from leakbench.cli import options, workload_options

_EXAMPLES = """\b
Examples:
  leakbench explain workload.py
  leakbench explain workload.py --python 3.11 --with numpy==2.4.0
  leakbench explain timeseries-lru-cache@0.8.5 --markdown

\b
Exit codes: 0 a cause was found, 2 bad input, 3 nothing accounts for the growth.
"""


@click.command(epilog=_EXAMPLES)
@click.argument("target", metavar="FILE|CASE@PIN")
@workload_options.given()
@click.option("--machine", metavar="NAME", help="File a pin's explanation under NAME.")
@options.results
@click.option("--details", is_flag=True, help="Also list every type, chain and stack.")
@options.form
def command(
    target: str,
    given: workload_options.Given,
    machine: str | None,
    results: Path | None,
    details: bool,
    form: str,
) -> int:
    """Name what a workload retains, who holds it, and the line that leads there.

    A pin's explanation is stored with its results, and shown on the dashboard.
    """
    from leakbench.catalog import Catalog
    from leakbench.errors import EXIT_NO_ANSWER
    from leakbench.measuring.workload import Limits
    from leakbench.reporters.diagnosis import explanation_of
    from leakbench.reporters.markdown.explain import explanation_comment
    from leakbench.reporters.terminal import console
    from leakbench.reporters.terminal.explain import print_explanation
    from leakbench.results.store import Store
    from leakbench.tasks.explain.targets import explain_file, explain_pin

    is_file = options.names_a_file(target)
    if not is_file:
        given.require_fit_for_a_case()
    store, limits = Store.at(results), Limits(given.budget, given.max_memory)
    with console.Activity().shown() as activity, activity.task(Path(target).name) as progress:
        if is_file:
            workload, interpreter = given.workload(Path(target)), given.interpreter()
            found = explain_file(workload, interpreter, limits, progress, explanation_of, store)
        else:
            pin = Catalog().pin(target)
            found = explain_pin(pin, store, machine, limits, progress, explanation_of)
    if form == "json":
        console.print_json(found)
    elif form == "markdown":
        console.print_text(explanation_comment(found, options.command_line()))
    else:
        print_explanation(found, details)
    return EXIT_NO_ANSWER if found.kind == "unknown" else 0
