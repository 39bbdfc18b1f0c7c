"""An explanation as a comment for an issue."""

import re
from collections.abc import Iterable

from leakbench.reporters import explanations
from leakbench.reporters.markdown import parts
from leakbench.results.explanations import Explanation

# The source lines and commands that a sentence quotes.
_QUOTED = re.compile(r"(?<=\()`(.+?)`(?=\)(?:[ ,;.]|$))|`([\w -]+)`")


def explanation_comment(explanation: Explanation, command: str = "") -> str:
    """`command` is the one that repeats it."""
    known = []
    if case := explanation.known:
        name = parts.code(explanation.known_case or "")
        known = [f"**This matches the known case {name}:** {_prose(case.title)}"]
        known.append(_bullets(explanations.known_lines(case)))
    rest = list(map(_block, explanations.all_evidence(explanation)))
    opening = "<details><summary>All types, chains and stacks</summary>"
    return parts.joined(
        _prose(explanation.summary),
        *known,
        *map(_block, explanations.evidence(explanation)),
        _bullets(explanations.other_causes(explanation, True) + explanation.notes),
        *([opening, *rest, "</details>"] if rest else []),
        explanations.CACHE_CAVEAT * bool(explanation.findings),
        command and parts.to_repeat(command),
    )


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_prose(line)}" for line in lines)


def _block(block: explanations.Block) -> str:
    return f"{_prose(block.title)}:\n\n" + parts.block("\n".join(block.lines), "text")


def _prose(text: str) -> str:
    """Escaped, but for what it quotes."""
    quoted = [parts.code(match[1] or match[2]) for match in _QUOTED.finditer(text)]
    pieces = parts.plain(_QUOTED.sub("\0", text.replace("\0", ""))).split("\0")
    return "".join(piece + code for piece, code in zip(pieces, [*quoted, ""], strict=True))
