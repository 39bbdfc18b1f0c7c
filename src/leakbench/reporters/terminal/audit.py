"""What `audit` prints."""

from rich.text import Text

from leakbench import wording
from leakbench.reporters.terminal.console import out
from leakbench.tasks.audit.findings import Audit, Finding
from leakbench.text import counted, printable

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
        out.file.write(printable("".join(lines)) + "\n")
    packages = f"{counted(audit.checked, 'package')} of {source}"
    rest = f"{len(audit.unchecked):,} not checked"
    if audit.findings:
        found = f"{counted(len(audit.findings), 'known leak')} in {packages}"
        summary = f"{found}; {rest}" if audit.unchecked else found
    elif audit.unchecked:
        summary = f"Not settled for {packages}: {rest}, and nothing else has a finding"
    else:
        summary = (
            f"No known leak in {packages}" if audit.checked else f"Nothing checked in {source}"
        )
    out.print(f"{summary}.", soft_wrap=True)


def _print_finding(finding: Finding) -> None:
    name = (f"{finding.package} {finding.version}", "bold red")
    out.print(Text.assemble("  ", name, f": {finding.title}"), soft_wrap=True)
    rows = [
        ("rate", f"{finding.rate}, at {' and '.join(finding.measured_at)}"),
        ("measured on", " and ".join(finding.machines)),
        ("trigger", finding.trigger),
        ("only with", "; ".join(finding.conditions)),
        ("fixed in", finding.fixed or "no measured version"),
        *(("commit", wording.culprit(one)) for one in finding.commits),
        *(
            ("workaround", f"{item.about} (measured at {', '.join(item.measured_at)})")
            for item in finding.workarounds
        ),
        ("workaround", "" if finding.workarounds else "none measured"),
        ("report", finding.report),
        ("details", f"leakbench show {finding.case}"),
    ]
    lines = [f"    {label:<13}{text}" for label, text in rows if text]
    out.print("\n".join(lines) + "\n", soft_wrap=True)
