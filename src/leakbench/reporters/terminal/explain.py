"""What `explain` prints."""

from collections.abc import Sequence

from leakbench.reporters.terminal.console import out
from leakbench.results.explanations import Allocation, Explanation
from leakbench.units import format_bytes, format_number


def print_explanation(explanation: Explanation) -> None:
    if explanation.types:
        out.print("Objects retained per step", style="bold")
        for kind in explanation.types:
            count, size = format_number(kind.count_per_step), format_bytes(kind.bytes_per_step)
            out.print(f"  {count:>8}  {size:>9}  {kind.name}", soft_wrap=True)
    else:
        out.print(f"No reachable Python objects piled up in {explanation.steps:,} steps.")
    for chain in explanation.chains:
        out.print(f"\nWhat holds {chain.type}", style="bold", soft_wrap=True)
        for depth, link in enumerate(chain.links):
            out.print(f"  {'-> ' if depth else ''}{link}", soft_wrap=True)
    _print_allocations("Where Python allocated it", explanation.lines)
    _print_allocations("Native stacks (memray)", explanation.native)
    for note in explanation.notes:
        out.print(f"\n{note}", soft_wrap=True)
    if explanation.types or explanation.lines or explanation.native:
        out.print(
            "\nA cache that is still filling shows here too; `leakbench check` tells them apart."
        )


def _print_allocations(title: str, allocations: Sequence[Allocation]) -> None:
    if allocations:
        out.print(f"\n{title}", style="bold")
    for allocation in allocations:
        size = f"{format_bytes(allocation.bytes_per_step)}/step"
        for depth, frame in enumerate(allocation.frames):
            out.print(f"  {'from' if depth else size:>14}  {frame}", soft_wrap=True)
