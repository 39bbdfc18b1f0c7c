"""What `audit` prints."""

from collections.abc import Sequence

from leakbench import wording
from leakbench.masking import mask
from leakbench.reporters.terminal.console import out, print_words
from leakbench.tasks.audit.evidence import Workaround
from leakbench.tasks.audit.findings import MAY_LEAK, Audit, Match
from leakbench.text import counted, printable

_HEADINGS = {
    "measured": "Measured at your version",
    "between": "Between two versions that leak (not measured at yours)",
    "after": "After the newest version measured, which leaks (not measured at yours)",
    "range": "In a range whose known versions all leak",
}
_UNCHECKED = {"bad-input": "Bad input", "no-answer": "No answer", "note": "Not checked"}


def print_audit(audit: Audit, source: str, *, from_file: bool) -> None:
    for basis, heading in _HEADINGS.items():
        if findings := [finding for finding in audit.findings if finding.basis == basis]:
            out.print(heading, style="bold")
            for finding in findings:
                _print_finding(finding)
    if audit.possible:
        out.print("Possible: the range allows a version that leaks", style="bold")
        for finding in audit.possible:
            _print_possible(finding)
    unchecked = [item for item in audit.unchecked if not item.reason.startswith(MAY_LEAK)]
    for kind, heading in _UNCHECKED.items():
        # A possible leak is listed again where it keeps the audit from passing.
        items = unchecked if kind == "note" else audit.unchecked
        if lines := [f"  {i.source}: {i.text}: {i.reason}\n" for i in items if i.kind == kind]:
            out.print(heading, style="bold")
            # Past rich, which takes seconds over thousands of lines.
            out.file.write(mask(printable("".join(lines))) + "\n")
    out.print(f"{_summary(audit, source, len(unchecked))}.{_coverage(audit)}", soft_wrap=True)
    if from_file and audit.checked and not audit.findings:
        out.print("A package that the input does not name was not checked.")


def _summary(audit: Audit, source: str, unchecked: int) -> str:
    packages = f"{counted(audit.packages, 'package')} of {source}"
    counts = ((len(audit.possible), "possible"), (unchecked, "not checked"))
    rest = ", ".join(f"{count:,} {what}" for count, what in counts if count)
    if audit.findings:
        found = f"{counted(len(audit.findings), 'known leak')} in {packages}"
        return f"{found}; {rest}" if rest else found
    if rest and audit.packages:
        return f"Not settled for {packages}: {rest}, and nothing else has a finding"
    return f"No known leak in {packages}" if audit.checked else f"Nothing checked in {source}"


def _coverage(audit: Audit) -> str:
    if not audit.packages:
        return ""
    have = "has" if audit.with_case == 1 else "have"
    others = "; leakbench knows nothing of the rest" * (audit.with_case < audit.packages)
    return f"\n{audit.with_case:,} of {counted(audit.packages, 'package')} {have} a case{others}."


def _print_possible(finding: Match) -> None:
    rows = [
        ("leaks at", wording.listed(finding.measured_at)),
        ("only with", "; ".join(finding.conditions)),
        _fix(finding),
    ]
    _print_rows(finding, "bold yellow", rows)


def _print_finding(finding: Match) -> None:
    ends = dict.fromkeys((finding.measured_at[0], finding.measured_at[-1]))
    rows = [
        ("rate", f"{finding.rate}, at {' and '.join(ends)}"),
        ("measured on", " and ".join(finding.machines)),
        ("trigger", finding.trigger),
        ("only with", "; ".join(finding.conditions)),
        _fix(finding),
        *(("but", caveat) for caveat in finding.caveats),
        *(("commit", wording.culprit(one)) for one in finding.commits),
        *(row for item in finding.workarounds for row in _workaround(item)),
        ("workaround", "" if finding.workarounds else "none measured"),
        ("report", finding.report),
    ]
    _print_rows(finding, "bold red", rows)


def _fix(finding: Match) -> tuple[str, str]:
    label = "fixed by" if finding.fixed and not finding.fix_is_exact else "fixed in"
    return label, finding.fixed or "no measured version"


def _workaround(item: Workaround) -> list[tuple[str, str]]:
    return [
        ("workaround", f"{item.about} (measured at {', '.join(item.measured_at)})"),
        *(("", f"    {line}") for line in item.code.splitlines()),
        ("", item.limits),
    ]


def _print_rows(finding: Match, style: str, rows: Sequence[tuple[str, str | None]]) -> None:
    name = f"{finding.package} {finding.version or '(any version)'}"
    rows = [*rows, ("details", f"leakbench show {finding.case}")]
    lines = [f"    {label:<13}{text}" for label, text in rows if text]
    rest = "\n".join([f": {finding.title}", *lines, "\n"])
    print_words([("  ", ""), (name, style), (rest, "")], soft_wrap=True)
