from pathlib import Path

import click

_EXAMPLES = """\b
Examples:
  leakbench new shapely
  leakbench new slow-buffer --package shapely --workload leak.py
  leakbench pin slow-buffer 1.8.2 1.8.3
  leakbench run slow-buffer
"""


@click.command(epilog=_EXAMPLES)
@click.argument("name")
@click.option("--package", metavar="NAME", help="The library under test. Default: the case's name.")
@click.option(
    "--workload",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Copy this file with setup() and step(state). Default: an outline to fill in.",
)
@click.option("--report", default="", metavar="URL", help="The bug report.")
@click.option(
    "--steps",
    type=click.IntRange(min=16),
    default=5000,
    metavar="N",
    help="Steps in each run. Default: 5000, which suits a step of a few milliseconds.",
)
def command(name: str, package: str | None, workload: Path | None, report: str, steps: int) -> None:
    """Start a case in ./cases/NAME."""
    from leakbench.tasks.new import new_case

    folder = new_case(name, package or name, workload, report, steps)
    click.echo(f"Started {folder}, for the package {package or name}. Next:")
    if not package:
        click.echo(f"  if the library has another name, set `package` in {folder / 'case.toml'}")
    if not workload:
        click.echo(f"  write setup() and step() in {folder / 'workload.py'}")
    click.echo(f"  leakbench pin {name} VERSION...\n  leakbench run {name}")
