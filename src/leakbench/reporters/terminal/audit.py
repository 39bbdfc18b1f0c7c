"""What `audit` prints."""

from rich.text import Text

from leakbench.reporters.terminal.console import out
from leakbench.tasks.audit.findings import Audit, Finding

_HEADINGS = {
    "measured": "Measured at your version",
    "between": "Between two versions that leak (not measured at yours)",
}


def print_audit(audit: Audit, source: str) -> None:
    for basis, heading in _HEADINGS.items():
        if findings := [finding for finding in audit.findings if finding.basis == basis]:
            out.print(heading, style="bold")
            for finding in findings:
                _print_finding(finding)
    if audit.unchecked:
        out.print("Not checked", style="bold")
        # Past rich, which takes seconds over thousands of lines.
        lines = (f"  {item.source}: {item.text}: {item.reason}\n" for item in audit.unchecked)
        out.file.write("".join(lines) + "\n")
    leaks = _count(len(audit.findings), "known leak") if audit.findings else "No known leak"
    rest = f"; {len(audit.unchecked):,} not checked" if audit.unchecked else ""
    out.print(f"{leaks} in {_count(audit.checked, 'package')} of {source}{rest}.", soft_wrap=True)


def _print_finding(finding: Finding) -> None:
    name = (f"{finding.package} {finding.version}", "bold red")
    out.print(Text.assemble("  ", name, f": {finding.title}"), soft_wrap=True)
    rows = [
        ("rate", f"{finding.rate}, at {' and '.join(finding.measured_at)}"),
        ("trigger", finding.trigger),
        ("only with", "; ".join(finding.conditions)),
        ("fixed in", finding.fixed or "no measured version"),
        *(
            ("workaround", f"{item.about} (measured at {', '.join(item.measured_at)})")
            for item in finding.workarounds
        ),
        ("workaround", "" if finding.workarounds else "none measured"),
        ("report", finding.report),
        ("details", f"leakbench show {finding.case}"),
    ]
    lines = [f"    {label:<12}{text}" for label, text in rows if text]
    out.print("\n".join(lines) + "\n", soft_wrap=True)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
