import math

import click

_EXAMPLES = """\b
Examples:
  leakbench cache
  LEAKBENCH_CACHE_MAX=5GB leakbench cache --trim
  leakbench cache --prune
  leakbench cache --prune --unused-days 30
"""


@click.command(epilog=_EXAMPLES)
@click.option("--trim", is_flag=True, help="Evict what was used longest ago, down to the cap.")
@click.option("--prune", is_flag=True, help="Delete environments and downloads.")
@click.option(
    "--unused-days",
    type=click.FloatRange(min=0),
    metavar="N",
    help="With --prune, keep environments used in the last N days.",
)
def command(trim: bool, prune: bool, unused_days: float | None) -> None:
    """Show the size of the environment cache, or prune it.

    LEAKBENCH_CACHE chooses the folder, and LEAKBENCH_CACHE_MAX caps it (default 12GB). What is
    evicted or pruned is built again when needed.
    """
    from leakbench import host
    from leakbench.environments.cache import Cache, eviction
    from leakbench.units import format_bytes

    if unused_days is not None and not prune:
        raise click.UsageError("--unused-days goes with --prune.")
    host.require_linux()
    cache = Cache()
    cap, size = eviction.cap(), cache.size()
    if prune or trim:
        if prune:
            cache.prune(unused_days or 0)
        else:
            cache.trim()
        before, size = size, cache.size()
        click.echo(f"Freed {format_bytes(max(0, before - size))}.")
    click.echo(f"{cache.root}: {format_bytes(size)}, {len(cache.builds())} environments")
    if cap < math.inf:
        click.echo(f"Its cap is {format_bytes(cap)} ({eviction.VARIABLE}).")
        if size > cap:
            why = "what is in use cannot be evicted" if trim else "run: leakbench cache --trim"
            click.echo(f"It is over that; {why}")
