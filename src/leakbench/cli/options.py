"""Options that several commands share."""

from pathlib import Path

import click

results = click.option(
    "--results",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The results folder, alone. Default: ./results, then the bundled results.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead.")


def names_a_file(target: str) -> bool:
    """For an argument that is either a workload file or a case."""
    return Path(target).is_file() or target.endswith(".py") or "/" in target
