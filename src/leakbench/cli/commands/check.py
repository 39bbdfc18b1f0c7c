from pathlib import Path

import click

from leakbench.cli import options, workload_options

_EXAMPLES = """\b
Examples:
  leakbench check workload.py
  leakbench check workload.py --python .venv/bin/python --budget 120
  leakbench check workload.py --python 3.12 --with msgpack==1.0.7 --json

\b
Exit codes: 0 no growth, 1 growth, 2 bad input, 3 no answer.
"""


@click.command(epilog=_EXAMPLES)
@click.argument("file", type=click.Path(path_type=Path))
@workload_options.python
@workload_options.requirements
@workload_options.budget
@workload_options.max_memory
@options.as_json
def command(
    file: Path,
    python: str | None,
    requirements: tuple[str, ...],
    budget: float,
    max_memory: int,
    as_json: bool,
) -> int:
    """Does this Python workload leak?

    FILE defines setup(), which returns any state, and step(state), one round of the work.
    It is code, and runs with your rights.
    """
    from leakbench.environments.interpreter import interpreter
    from leakbench.errors import BuildError
    from leakbench.measuring.runtimes.python import python_launch
    from leakbench.measuring.workload import validate_workload
    from leakbench.reporters.terminal import console
    from leakbench.reporters.terminal.check import print_check
    from leakbench.results.outcome import outcome_of
    from leakbench.tasks.check import check_workload
    from leakbench.trace import Run

    validate_workload(file, same_python=python is None)
    with console.Activity().shown() as activity, activity.task(file.name) as progress:
        try:
            with interpreter(python, requirements, progress=progress) as executable:
                run = check_workload(python_launch(executable, file), budget, max_memory, progress)
        except BuildError as error:
            run = Run(status="unbuildable", reason=str(error))
    outcome = outcome_of(run)
    if as_json:
        console.print_json(outcome)
    else:
        print_check(file, run, budget)
    if run.reason:
        click.echo(f"error: {run.status}: {run.reason}", err=True)
    return outcome.exit_code
