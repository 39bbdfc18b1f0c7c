"""`bisect --markdown`."""

from leakbench.reporters import bisections
from leakbench.reporters.markdown import parts
from leakbench.tasks.bisect.bisection import Bisection, Tried
from leakbench.tasks.bisect.span import Commits, Span
from leakbench.text import counted


def bisection_comment(bisection: Bisection, command: str) -> str:
    span, measured = bisection.span, bisection.measured
    shown = [measured[version] for version in bisections.shown(bisection)]
    failures = [
        f"{span.label(one.version)} gave no answer:\n\n{parts.block(one.text)}"
        for one in shown
        if not one.answer and "\n" in one.text
    ]
    everything = ""
    if len(measured) > len(shown):
        order = [version for version in (span.old, *span.parents) if version in measured]
        rows = _table(span, [measured[version] for version in order])
        summary = f"<summary>All {counted(len(order), 'measurement')}</summary>"
        everything = f"<details>{summary}\n\n{rows}\n\n</details>"
    return parts.joined(
        f"**{parts.plain(bisections.headline(bisection))}**",
        _table(span, shown),
        *failures,
        parts.bullets(bisections.notes(bisection)),
        everything,
        parts.how_stepped(shown[0].run.script),
        parts.to_repeat(command),
    )


def _table(span: Span, tried: list[Tried]) -> str:
    """A hash is left bare, so that the tracker links it."""

    def row(one: Tried) -> list[str]:
        subject = [span.subject(one.version) or ""] if isinstance(span, Commits) else []
        result = one.text.partition("\n")[0].rstrip(":")
        return [parts.plain(text) for text in (span.label(one.version), *subject, result)]

    heading = [span.noun, *["subject"] * isinstance(span, Commits), "measured"]
    return parts.table(heading, map(row, tried))
