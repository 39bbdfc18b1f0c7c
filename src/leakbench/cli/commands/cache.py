import click

_EXAMPLES = """\b
Examples:
  leakbench cache
  leakbench cache --prune
  leakbench cache --prune --unused-days 30
"""


@click.command(epilog=_EXAMPLES)
@click.option("--prune", is_flag=True, help="Delete environments and downloads.")
@click.option(
    "--unused-days",
    type=click.FloatRange(min=0),
    metavar="N",
    help="With --prune, keep environments used in the last N days.",
)
def command(prune: bool, unused_days: float | None) -> None:
    """Show the size of the environment cache, or prune it.

    LEAKBENCH_CACHE chooses the folder. What is pruned is built again when needed.
    """
    from leakbench.environments.cache import Cache
    from leakbench.units import format_bytes

    if unused_days is not None and not prune:
        raise click.UsageError("--unused-days goes with --prune.")
    cache = Cache()
    size = cache.size()
    if prune:
        cache.prune(unused_days or 0)
        before, size = size, cache.size()
        click.echo(f"Freed {format_bytes(before - size)}.")
    click.echo(f"{cache.root}: {format_bytes(size)}, {len(cache.builds())} environments")
