"""What `bisect` prints."""

from rich.text import Text

from leakbench.reporters.bisections import headline, notes, shown
from leakbench.reporters.terminal.console import out
from leakbench.tasks.bisect.bisection import Bisection


def print_bisection(bisection: Bisection) -> None:
    span = bisection.span
    out.print(Text(headline(bisection), "bold"), soft_wrap=True)
    for version in shown(bisection):
        subject = span.subject(version)
        heading = f"{span.label(version)} {subject}\n" if subject else f"{span.label(version)}: "
        text = heading + bisection.measured[version].text
        out.print("  " + text.replace("\n", "\n    "), soft_wrap=True)
    for note in notes(bisection):
        out.print(note, soft_wrap=True)
