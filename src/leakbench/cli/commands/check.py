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
@click.option(
    "--default-allocator/--no-default-allocator",
    default=None,
    help="Also run it as a program would, to see what malloc keeps. Default: if threads are busy.",
)
@options.as_json
def command(
    file: Path,
    python: str | None,
    requirements: tuple[str, ...],
    budget: float,
    max_memory: int,
    default_allocator: bool | None,
    as_json: bool,
) -> int:
    """Does this Python workload leak?

    FILE defines setup(), which returns any state, and step(state), one round of the work.
    It is code, and runs with your rights.
    """
    from msgspec.structs import asdict

    from leakbench.environments.interpreter import Interpreter
    from leakbench.reporters.terminal import console
    from leakbench.reporters.terminal.check import print_check
    from leakbench.tasks.check.leaks import check

    with console.Activity().shown() as activity, activity.task(file.name) as progress:
        interpreter = Interpreter(python, requirements)
        checked = check(file, interpreter, budget, max_memory, default_allocator, progress)
    outcome = checked.outcome
    if as_json:
        console.print_json(asdict(outcome) | {"default_allocator": checked.default_allocator})
    else:
        print_check(file, checked, budget)
    if outcome.reason:
        console.err.print(f"error: {outcome.status}: {outcome.reason}", soft_wrap=True)
    return outcome.exit_code
