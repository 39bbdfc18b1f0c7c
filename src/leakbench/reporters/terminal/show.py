"""What `show` prints."""

from collections.abc import Sequence

from rich.text import Text

from leakbench import wording
from leakbench.catalog.commits import CommitCase
from leakbench.reporters.terminal.console import out
from leakbench.reporters.terminal.tables import print_measurements
from leakbench.results.account import CaseReport, MachineReport


def print_overview(reports: Sequence[CaseReport]) -> None:
    for report in reports:
        _print_heading(report)
        for machine in report.machines:
            _print_ranges(machine)
    out.print("\nEvery measurement of a case: leakbench show CASE", style="dim")


def print_case(report: CaseReport) -> None:
    case = report.case
    _print_heading(report)
    problem = case.spec.problem
    threshold = wording.metric_text(case, problem.metric, problem.threshold)
    out.print(f"  reproduced means: {problem.metric} at or above {threshold}")
    if case.spec.report:
        out.print(f"  report: {case.spec.report}", soft_wrap=True)
    for machine in report.machines:
        about = machine.machine
        out.print(f"\nOn {about.name} ({about.cpu}, {about.cores} cores, {about.libc}):")
        print_measurements(case, [result.measurement for result in machine.results])
        _print_ranges(machine)


def _print_heading(report: CaseReport) -> None:
    case = report.case
    out.print(Text.assemble((case.name, "bold"), f": {case.spec.title}"))
    if not report.machines:
        how = "asv run OLD..NEW" if isinstance(case, CommitCase) else f"leakbench run {case.name}"
        out.print(f"  {wording.NOT_MEASURED}; run: {how}")


def _print_ranges(machine: MachineReport) -> None:
    where = (f" [{machine.name}]", "dim")
    stale = sum(result.measurement.stale for result in machine.results)
    note = f" ({stale} stale results left out)" if stale else ""
    out.print(Text.assemble(f"  {machine.case.spec.package}: {machine.summary()}{note}", where))
    for variant in machine.stand_ins:
        kind = "a model, not the library" if variant.model else "GPU" if variant.gpu else "variant"
        text = f"  {variant.name} ({kind}): {machine.summary(variant.name)}"
        out.print(Text.assemble(text, where))
