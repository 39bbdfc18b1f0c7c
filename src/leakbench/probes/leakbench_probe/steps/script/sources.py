"""The Python in a script, a notebook or Markdown. A text file's lines keep their numbers."""

from __future__ import annotations

import ast
import io
import json
import os
import re
import textwrap
import tokenize
import warnings
from dataclasses import dataclass, field

NOTEBOOKS, PROSE = (".ipynb",), (".md", ".markdown", ".txt")

_PROMPT = re.compile(r"\s*(?:>>>|In \[\d*\]:)(?: |$)")
_CONTINUED = re.compile(r"\s*\.\.\.:?(?: |$)")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*\{?\.?([\w-]*)[^`]*$")
_PYTHON = ("python", "python3", "py", "py3", "pycon", "ipython", "python-repl", "python-console")
# These run the Python that they are given, and only time or profile it.
_WRAPPING = "time|timeit|memit|prun|lprun|mprun|capture|memray_flamegraph"
_WRAPPED = re.compile(rf"(\s*)%({_WRAPPING})\s+(?:-[nrfilst]\s*\S+\s+|-\w\s+)*(\S.*)")
_SHELL = re.compile(r"(\s*)(?:([\w, ]+=)\s*)?(?:[!%]|\$ |(?:pip3?|conda) install |.*\?$)")
_EXPORTED = re.compile(r"(\s*)get_ipython\(\)\.(?:system|magic|run_line_magic)\(.*\)\s*$")
# What a web page or a word processor puts in place of what was typed, in the order to try them.
_SPACES = {
    **dict.fromkeys("\xa0\u2002\u2003\u2007\u2009\u202f\u3000", " "),
    "\u200b": "",
    "\ufeff": "",
}
_TYPOGRAPHY = (
    _SPACES,
    dict.fromkeys("\u201c\u201d\u201e", '"'),
    dict.fromkeys("\u2018\u2019", "'"),
    dict.fromkeys("\u2013\u2212", "-"),
)
_INDENT = re.compile(rf"^[ >.{''.join(_SPACES)}]+")
# Lines that prose and output do not have.
_STATEMENT = re.compile(
    r"[\s>]*(?:import [\w.]+(?: as \w+)?(?:, ?[\w.]+)*\s*$|from [\w.]+ import [\w(*]"
    r"|(?:async )?for [\w, ()]+ in (?:[\w.]+:\s*$|[\w.]*[(\[])|while (?:True\b|.*[<>=(].*:\s*$)"
    r"|(?:async )?def \w+\(|class \w+[(:])"
)
_CALL = re.compile(r"\s*(?:[\w.]+ = [\w.]+|(?:\w+\.)+[a-z_]\w*)\(")
_OUTPUT = re.compile(r'Traceback \(most recent|^\s*File ".*", line \d|^Line #', re.M)


class Unreadable(ValueError):
    pass


@dataclass
class Source:
    path: str
    lines: list[str]
    changes: dict[str, set[int]] = field(default_factory=dict)  # what was done, and at which lines
    cells: list[int] = field(default_factory=list)  # of a notebook: the line where each starts
    unread: dict[int, str] = field(default_factory=dict)  # lines that look like code, and why not

    @property
    def text(self) -> str:
        return "\n".join([*self.lines, ""])

    def note(self, change: str, line: int) -> None:
        self.changes.setdefault(change, set()).add(line)


def read(path: str) -> Source:
    """Raises Unreadable or OSError. The result may still have a syntax error."""
    with open(path, "rb") as file:
        text = _decode(file.read())
    source, suffix = Source(path, []), os.path.splitext(path)[1].lower()
    if suffix in NOTEBOOKS:
        _add_cells(source, text)
    elif suffix in PROSE:
        source.lines = _code_in_prose(
            source, [_INDENT.sub(_as_meant, line) for line in text.split("\n")]
        )
    else:
        source.lines = text.rstrip("\n").split("\n")
        if _fault(source.lines):
            source.lines = _without_prompts(source.lines)
    _mend(source, typography=suffix in (*NOTEBOOKS, *PROSE))
    return source


def parse(text: str, path: str = "") -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text, path)


def _decode(data: bytes) -> str:
    try:
        if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
            text = data.decode("utf-16")
        else:
            text = data.decode(tokenize.detect_encoding(io.BytesIO(data).readline)[0])
    except (SyntaxError, UnicodeError):
        text = data.decode("cp1252", "replace")
    if "\0" in text:
        raise Unreadable("it is not text")
    return re.sub(r"\r\n?", "\n", text)


def _fault(lines: list[str]) -> int:
    """The line of the first syntax error, or 0."""
    try:
        parse("\n".join([*lines, ""]))
    except SyntaxError as error:
        return min(error.lineno or 1, len(lines))
    return 0


def _add_cells(source: Source, text: str) -> None:
    try:
        notebook = json.loads(text)
        language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
        cells = ["".join(c["source"]) for c in notebook["cells"] if c["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Unreadable("it is not a notebook of format 4") from None
    if not str(language).lower().startswith("python"):
        raise Unreadable(f"its code is in {language}, not Python")
    for cell in cells:
        lines, first = cell.strip("\n").split("\n"), len(source.lines) + 1
        source.cells.append(first)
        if lines[0].lstrip().startswith("%%"):
            wraps = re.match(rf"\s*%%({_WRAPPING})\b", lines[0])
            source.note(
                "left out a magic" if wraps else "left out a cell that is not Python", first
            )
            lines = ["", *(line if wraps else "" for line in lines[1:])]
        source.lines += _without_prompts(lines) if _fault(lines) else lines


def _as_meant(spaces: re.Match[str]) -> str:
    return spaces[0].translate(str.maketrans(_SPACES))


def _code_in_prose(source: Source, lines: list[str]) -> list[str]:
    code, rest = [""] * len(lines), list(lines)
    blocks = _fenced(lines)
    for start, _, block in blocks:
        rest[start - 1 : start + len(block)] = [""] * (len(block) + 1)
    whole = not blocks and (any(map(_PROMPT.match, lines)) or not _fault(lines))
    blocks = [(0, "", lines)] if whole else sorted(blocks + _indented(rest))
    for start, language, block in blocks:
        rest[start : start + len(block)] = [""] * len(block)
        trial = Source("", _without_prompts(textwrap.dedent("\n".join(block)).split("\n")))
        cleaned = list(trial.lines)
        _mend(trial, typography=True)
        named = language in _PYTHON
        alone = named and sum(other in _PYTHON for _, other, _ in blocks) == 1
        if alone or ((named or not language) and _is_code(trial.lines, named, code)):
            code[start : start + len(cleaned)] = cleaned
        elif why := _why_unread(trial.lines, language):
            source.unread[start + why[0]] = why[1]
        elif named:
            source.note("left out a block that is not valid Python", start + 1)
    if loose := next((n for n, line in enumerate(rest, 1) if _STATEMENT.match(line)), 0):
        source.unread[loose] = "it is outside any block of code"
    if not any(code):
        unread = (f"line {line} looks like it, but {why}" for line, why in source.unread.items())
        raise Unreadable(next(unread, "it holds no block of Python code"))
    return code


def _why_unread(lines: list[str], language: str) -> tuple[int, str] | None:
    """With the line, if a block that is left out looks like Python."""
    first = next((n for n, line in enumerate(lines, 1) if _STATEMENT.match(line)), 0)
    fault = _fault(lines)
    if language and language not in _PYTHON:
        loops = any(re.match(r"\s*(for|while|def) ", line) for line in lines)
        return (
            (first, f"its block is marked as {language}") if first and loops and not fault else None
        )
    if fault and (first or any(map(_CALL.match, lines))):
        code = lines[: next((n for n, line in enumerate(lines) if _OUTPUT.search(line)), None)]
        if any(_STATEMENT.match(line) or _CALL.match(line) for line in code):
            return fault, "its block has a syntax error there"
    return None


def _fenced(lines: list[str]) -> list[tuple[int, str, list[str]]]:
    """Each block's first line from 0, its language and its lines."""
    blocks: list[tuple[int, str, list[str]]] = []
    opened = ""
    for index, line in enumerate(lines):
        fence = _FENCE.match(line)
        if fence and not opened:
            opened = fence[1]
            blocks.append((index + 1, fence[2].lower(), []))
        elif fence and not fence[2] and fence[1].startswith(opened):
            opened = ""
        elif opened:
            blocks[-1][2].append(line)
    return blocks


def _indented(lines: list[str]) -> list[tuple[int, str, list[str]]]:
    blocks: list[tuple[int, str, list[str]]] = []
    inside = False
    for index, line in enumerate(lines):
        indented = line.startswith(("    ", "\t")) and bool(line.strip())
        if indented and not inside:
            blocks.append((index, "", []))
        inside = indented or (inside and not line.strip())
        if inside:
            blocks[-1][2].append(line)
    return blocks


def _is_code(lines: list[str], named: bool, before: list[str]) -> bool:
    """Output often parses too: `array([1, 2])` is a call, and `numpy==2.4` a comparison."""
    if _fault(lines):
        return False
    signs = (ast.Import, ast.ImportFrom, ast.For, ast.While, ast.FunctionDef, ast.ClassDef)
    nodes = list(ast.walk(parse("\n".join(lines))))
    calls = [node.func for node in nodes if isinstance(node, ast.Call)]
    if named or any(isinstance(node, signs) for node in nodes):
        return True
    if any(isinstance(node, ast.Assign) for node in nodes):
        return bool(calls)
    text = "\n".join(before)
    defining = re.findall(r"\b(?:def|class) \w+|\bimport .*", text)
    defined, known = (set(re.findall(r"\w+", one)) for one in (" ".join(defining), text))
    named_well = all(node.id in known for node in nodes if isinstance(node, ast.Name))
    return named_well and any(not isinstance(one, ast.Name) or one.id in defined for one in calls)


def _without_prompts(lines: list[str]) -> list[str]:
    """In a transcript, a line without a prompt is output."""
    if not any(map(_PROMPT.match, lines)):
        return lines
    code, typing = [], False
    for line in lines:
        prompt = _PROMPT.match(line) or (_CONTINUED.match(line) if typing else None)
        typing = prompt is not None
        code.append(line[prompt.end() :] if prompt else "")
    return code


def _mend(source: Source, typography: bool) -> None:
    """Only where Python stumbles: a string may hold curly quotes, or a line that starts with %."""
    lines = source.lines
    for index, line in enumerate(lines):
        if exported := _EXPORTED.match(line):
            lines[index] = f"{exported[1]}pass"
            source.note("left out a shell line or magic", index + 1)
    while number := _fault(lines):
        line = lines[number - 1]
        plain = (line.translate(str.maketrans(table)) for table in _TYPOGRAPHY if typography)
        if typed := next((one for one in plain if one != line), ""):
            lines[number - 1] = typed
            source.note("read special spaces, quotes or dashes as plain ones", number)
        elif wrapped := _WRAPPED.match(line):
            repeated = "for _ in range(1000): " * (wrapped[2] == "timeit")
            lines[number - 1] = wrapped[1] + repeated + wrapped[3]
            source.note("left out a magic", number)
        elif shell := _SHELL.match(line):
            lines[number - 1] = shell[1] + (f"{shell[2]} []" if shell[2] else "pass")
            source.note("left out a shell line or magic", number)
            while line.endswith("\\") and number < len(lines):
                line, lines[number] = lines[number], ""
                number += 1
        else:
            return
