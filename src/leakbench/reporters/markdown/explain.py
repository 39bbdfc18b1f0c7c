"""An explanation as a comment for an issue."""

from collections.abc import Iterable

from leakbench.reporters import explanations
from leakbench.reporters.markdown import parts
from leakbench.results.explanations import Explanation


def explanation_comment(explanation: Explanation, command: str = "") -> str:
    """`command` is the one that repeats it."""
    known = []
    if case := explanation.known:
        name = parts.code(explanation.known_case or "")
        known = [f"**This matches the known case {name}:** {parts.prose(case.title)}"]
        known.append(_bullets(explanations.known_lines(case)))
    rest = list(map(_block, explanations.all_evidence(explanation)))
    opening = "<details><summary>All types, chains and stacks</summary>"
    return parts.joined(
        parts.prose(explanation.summary),
        *known,
        *map(_block, explanations.evidence(explanation)),
        _bullets(explanations.other_causes(explanation, True) + explanation.notes),
        *([opening, *rest, "</details>"] if rest else []),
        explanations.CACHE_CAVEAT * bool(explanation.findings),
        command and parts.to_repeat(command),
    )


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {parts.prose(line)}" for line in lines)


def _block(block: explanations.Block) -> str:
    return f"{parts.prose(block.title)}:\n\n" + parts.block("\n".join(block.lines), "text")
