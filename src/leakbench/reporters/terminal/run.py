"""What `run` prints."""

from collections.abc import Sequence

from rich.text import Text

from leakbench import wording
from leakbench.catalog import REPORTED, Case
from leakbench.reporters.terminal.console import out, warn
from leakbench.reporters.terminal.tables import print_measurements
from leakbench.results.account import Cell, Result, Track


def print_results(results: Sequence[Result]) -> None:
    for case in dict.fromkeys(result.pin.case for result in results):
        _print_case(case, [result for result in results if result.pin.case is case])


def warn_of_contradiction(result: Result) -> None:
    found = wording.answer(result.measurement.reproduced)
    warn(
        f"{result.pin.label} {result.variant.name}: {found}, against the expectation in case.toml."
    )


def _print_case(case: Case, results: Sequence[Result]) -> None:
    out.print(Text.assemble("\n", (case.name, "bold"), f": {case.spec.title}"))
    print_measurements(case, [result.measurement for result in results])
    for variant in (variant for variant in case.variants.values() if variant.role == "reported"):
        cells = [
            Cell(pin, variant, [r for r in results if r.pin is pin and r.variant is variant])
            for pin in case.pins
        ]
        asked = [index for index, cell in enumerate(cells) if cell.results]
        track = Track(case, variant, cells[asked[0] : asked[-1] + 1] if asked else [])
        if len(asked) > 1 and track.answered:
            about = ", ".join(filter(None, [variant.name, wording.stand_in(variant)]))
            whose = "" if variant.name == REPORTED else f" ({about})"
            out.print(f"  From this run{whose}: {wording.summary(track)}")
