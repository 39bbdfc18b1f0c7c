import datetime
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
@workload_options.arguments
@workload_options.line
@workload_options.in_place
@workload_options.python
@workload_options.requirements
@workload_options.as_of
@workload_options.budget
@workload_options.max_memory
@click.option("--machine", metavar="NAME", help="File a pin's explanation under NAME.")
@options.results
@click.option("--details", is_flag=True, help="Also list every type, chain and stack.")
@options.as_json
@options.markdown
def command(
    target: str,
    arguments: tuple[str, ...],
    line: str | None,
    in_place: bool,
    python: str | None,
    requirements: tuple[str, ...],
    as_of: datetime.date | None,
    budget: float,
    max_memory: int,
    machine: str | None,
    results: Path | None,
    details: bool,
    markdown: bool,
    as_json: bool,
) -> int:
    """Name what a workload retains, who holds it, and the line that leads there.

    A pin's explanation is stored with its results, and shown on the dashboard.
    """
    from leakbench.catalog import Catalog
    from leakbench.environments.interpreter import Interpreter
    from leakbench.errors import EXIT_NO_ANSWER
    from leakbench.measuring.validation import workload_of
    from leakbench.reporters.diagnosis import explanation_of
    from leakbench.reporters.markdown.explain import explanation_comment
    from leakbench.reporters.terminal import console
    from leakbench.reporters.terminal.explain import print_explanation
    from leakbench.results.store import Store
    from leakbench.tasks.explain.targets import explain_file, explain_pin

    is_file = options.names_a_file(target)
    if not is_file and (python or requirements or as_of or line or arguments):
        raise click.UsageError("a pin brings its own Python and packages, and its case the rest.")
    options.require_one_format(as_json, markdown)
    store = Store.at(results)
    with console.Activity().shown() as activity, activity.task(Path(target).name) as progress:
        if is_file:
            workload = workload_of(
                Path(target), line, arguments, same_python=python is None, in_place=in_place
            )
            interpreter = Interpreter(python, requirements, as_of)
            found = explain_file(
                workload, interpreter, budget, max_memory, progress, explanation_of, store
            )
        else:
            pin = Catalog().pin(target)
            found = explain_pin(pin, store, machine, budget, max_memory, progress, explanation_of)
    if as_json:
        console.print_json(found)
    elif markdown:
        console.print_text(explanation_comment(found, options.command_line()))
    else:
        print_explanation(found, details)
    return EXIT_NO_ANSWER if found.kind == "unknown" else 0
