"""Finds the blocks of code in a notebook or Markdown. Only the pin's Python can judge them."""

import json
import re
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from leakbench.inputs import decode
from leakbench.probes.leakbench_probe.messages import Block, Document
from leakbench.probes.leakbench_probe.steps.script.sources import SPACES, Unreadable

NOTEBOOKS, PROSE = (".ipynb",), (".md", ".markdown", ".txt")
_INDENT = re.compile(rf"^[ >.{''.join(SPACES)}]+", re.M)


def document_of(path: Path) -> Document | None:
    """None for Python source. Raises Unreadable or OSError."""
    suffix = path.suffix.lower()
    if suffix not in (*NOTEBOOKS, *PROSE):
        return None
    try:
        text = decode(path.read_bytes())
    except UnicodeError:
        raise Unreadable("it is not in UTF-8 or UTF-16; save it as UTF-8") from None
    if "\0" in text:
        raise Unreadable("it is not text")
    return _notebook(text) if suffix in NOTEBOOKS else _prose(text)


def _notebook(text: str) -> Document:
    """Not by nbformat, which refuses a notebook that lacks a key such as a cell's `metadata`."""
    try:
        notebook = json.loads(text)
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        cells = ["".join(c["source"]) for c in notebook["cells"] if c["cell_type"] == "code"]
    except json.JSONDecodeError as error:
        raise Unreadable(f"a notebook is JSON, and this breaks at line {error.lineno}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Unreadable("it is not a notebook of format 4") from None
    if not str(language).lower().startswith("python"):
        raise Unreadable(f"its code is in {language}, not Python")
    document = Document([], [], notebook=True)
    for cell in cells:
        start = len(document.lines)
        document.lines.extend(re.split(r"\r\n?|\n", cell.strip("\r\n")))
        document.blocks.append(Block(start, len(document.lines)))
    return document


def _prose(text: str) -> Document:
    """Fences come first, so that one counts however far a list has indented it."""
    lines = _INDENT.sub(lambda found: found[0].translate(str.maketrans(SPACES)), text).split("\n")
    blocks, rest = [], list(lines)
    for fence, start, end in _found("fence", lines):
        language = re.split(r"[^\w-]", fence.info.lstrip(" \t{."))[0].lower()
        blocks.append(Block(start + 1, start + 1 + fence.content.count("\n"), language, True))
        rest[start:end] = ["."] * (end - start)
    blocks += [Block(start, end) for _, start, end in _found("code", rest)]
    return Document(lines, sorted(blocks))


def _found(rule: str, lines: list[str]) -> list[tuple[Token, int, int]]:
    parser = MarkdownIt("zero").enable(rule)
    parser.block.ruler.at("paragraph", _one_line)
    tokens = parser.parse("\n".join([*lines, ""]))
    return [(token, token.map[0], token.map[1]) for token in tokens if token.map]


def _one_line(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """People leave out the empty line before their code, and a paragraph would swallow it."""
    state.line = start + 1
    return True
