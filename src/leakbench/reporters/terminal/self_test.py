"""What `self-test` prints."""

from leakbench import wording
from leakbench.reporters.terminal.console import out
from leakbench.tasks.self_test import SelfTest


def print_self_test(test: SelfTest) -> None:
    for name, outcome in (("planted leak", test.leaking), ("its fixed twin", test.fixed)):
        failed = outcome.reason and f"{outcome.status}: {outcome.reason}"
        said = failed or f"{outcome.verdict}: {wording.verdict(outcome)}"
        out.print(f"{name:<16}{said}", soft_wrap=True)
    works = "works" if test.passed else "does not work"
    out.print(f"Measuring GPU memory {works} on {test.card}.", style="bold", soft_wrap=True)
