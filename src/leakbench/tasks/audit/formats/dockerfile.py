"""What a Dockerfile's pip and conda commands name. Nothing is run, and no image is opened."""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from leakbench.tasks.audit import conda
from leakbench.tasks.audit.document import Document
from leakbench.tasks.audit.formats.requirements import Requirements
from leakbench.tasks.audit.inventory import NOT_READABLE, Inventory

_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^}$]*))?\})")
_HEREDOC = re.compile(r"<<-?[\"']?([A-Za-z_]\w*)")
_PYTHON_IMAGE = re.compile(r"python[:-]?(3\.\d+(\.\d+)?)")
_LIBRARY_IMAGE = re.compile(r"\b(tensorflow/tensorflow|pytorch/pytorch):(\d+\.\d+\.\d+)(-|$)")
_PIP = re.compile(r"pip[\d.]*")
_CONDA = {"conda", "mamba", "micromamba"}
# These install what a lock or a manifest holds.
_MANAGERS = {"poetry", "pipenv", "pdm", "pixi", "uv", "pip-sync", "conda-lock", "pipx"}
_OPTIONS_WITH_VALUE = re.compile(
    r"-[iftpnC]|--((extra-)?index(-url|-strategy)?|find-links|target|prefix|root(-\S+)?|name"
    r"|trusted-host|(no|only)-binary|(default-)?timeout|retries|python(-\S+)?|cache-dir|platform"
    r"|upgrade-strategy|progress-bar|proxy|cert|config-settings|use-\S+|channel|solver|link-mode)"
)


def matches(document: Document) -> bool:
    return document.syntax == "Dockerfile"


def read(document: Document, inventory: Inventory) -> None:
    build = _Build(document, inventory)
    for source, word, rest in _instructions(document):
        document.reader.count(source)
        build.instruction(source, word, rest)


class _Build:
    def __init__(self, document: Document, inventory: Inventory) -> None:
        self._document = document
        self._inventory = inventory
        self._variables: dict[str, str] = {}
        self._stages = {"scratch"}
        self._copied: dict[str, str] = {}  # by its name in the image, a file's path outside

    def instruction(self, source: str, word: str, rest: str) -> None:
        if word not in ("FROM", "ARG", "ENV", "COPY", "ADD", "RUN"):
            return
        try:
            commands = _commands(_VARIABLE.sub(self._value, rest))
        except ValueError:
            return self._inventory.skip(source, f"{word} {rest}", NOT_READABLE)
        for words in commands:
            plain = [item for item in words if not item.startswith("--")]
            if word == "RUN":
                self._run(source, words)
            elif word == "FROM" and plain:
                self._from(source, plain)
            elif word in ("COPY", "ADD"):
                self._copied |= {PurePosixPath(file).name: file for file in plain[:-1]}
                if len(plain) == 2:
                    self._copied[PurePosixPath(plain[1]).name] = plain[0]
            elif word == "ENV" and "=" not in words[0]:
                self._set(words[0], " ".join(words[1:]))
            else:
                for name, equals, value in (item.partition("=") for item in words):
                    if equals:
                        self._set(name, value)

    def _set(self, name: str, value: str) -> None:
        self._variables[name] = value[:500]  # each ENV could double the last

    def _value(self, found: re.Match[str]) -> str:
        return self._variables.get(found[1] or found[2]) or found[3] or found[0]

    def _from(self, source: str, words: Sequence[str]) -> None:
        image = words[0]
        if python := _PYTHON_IMAGE.search(image):
            self._inventory.run_on(python[1], source)
        if library := _LIBRARY_IMAGE.search(image):
            conda.add_release(self._inventory, library[1].partition("/")[2], library[2], "", source)
        if image not in self._stages:
            self._inventory.skip(source, image, "is an image; audit the output of `pip list` in it")
        self._stages.update(words[2:])

    def _run(self, source: str, words: list[str]) -> None:
        programs = [PurePosixPath(word).name for word in words]
        if {"sh", "bash"} & {*programs[:-2]} and re.fullmatch(r"-\w*c", words[-2]):
            return self.instruction(source, "RUN", words[-1])
        verbs = (
            i
            for i, word in enumerate(words)
            if word in ("install", "create", "update", "sync", "add")
        )
        verb = next(verbs, 0)
        before, own = programs[:verb], Inventory(source)
        if any(map(_PIP.fullmatch, before)) and words[verb] != "sync":
            self._pip(source, words[verb + 1 :], own)
        elif not _CONDA.isdisjoint(before):
            self._conda(source, words[verb + 1 :], own)
        managed = not _MANAGERS.isdisjoint(before or programs[:1]) or "env" in before[-1:]
        if managed and not own.entries and not own.unchecked:
            own.skip(source, " ".join(words), "may install from another file; audit that one")
        self._inventory.extend(own)

    def _pip(self, source: str, words: Sequence[str], inventory: Inventory) -> None:
        pip = Requirements(inventory, self._document.reader)
        for option, value in _arguments(
            words, "-r", "-c", "-e", "--requirement", "--constraint", "--editable"
        ):
            if option in ("-r", "-c", "--requirement", "--constraint"):
                value = self._outside(value)
            pip.line(f"{option} {value}".strip(), source, self._document.path)
        pip.finish()

    def _conda(self, source: str, words: Sequence[str], inventory: Inventory) -> None:
        for option, value in _arguments(words, "-f", "--file", "-c"):
            if not option:
                conda.add_spec(inventory, value, source)
            elif option != "-c":
                inventory.skip(source, value, "is another file; audit that one")

    def _outside(self, file: str) -> str:
        """Where a file of the image is in the build's folder, taken to be the Dockerfile's."""
        path = PurePosixPath(file)
        if "://" in file:
            return file
        copied = self._copied.get(path.name)
        if copied and (path.is_absolute() or len(path.parts) == 1):
            return copied.lstrip("/")
        return path.name if path.is_absolute() else file


def _arguments(words: Sequence[str], *wanted: str) -> Iterator[tuple[str, str]]:
    """Each `wanted` option with its value, and each plain argument after an empty option."""
    rest = iter(words)
    for word in rest:
        if not word.startswith("-"):
            yield "", word
            continue
        option, _, value = word.partition("=")
        if not word.startswith("--") and len(word) > 2:  # -rFILE, or -Ur FILE
            joined = word[:2] in wanted
            option, value = (word[:2], word[2:]) if joined else (f"-{word[-1]}", "")
        if option in wanted:
            yield option, value or next(rest, "")
        elif not value and _OPTIONS_WITH_VALUE.fullmatch(option):
            next(rest, "")


def _commands(text: str) -> list[list[str]]:
    """The words of each simple command, without redirections. Raises ValueError."""
    if re.match(r'\[\s*"', text):
        with contextlib.suppress(ValueError, RecursionError):
            return [list(map(str, json.loads(text)))]
    lexer = shlex.shlex(re.sub(r"\s\d(?=>)", " ", text), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    for word in lexer:
        if word.strip("();|&<>"):
            commands[-1].append(word)
        elif {"<", ">"} & set(word):  # so an unquoted numpy>=2 asks for any numpy, as in a shell
            next(lexer, "")
        else:
            commands.append([])
    return list(filter(None, commands))


def _instructions(document: Document) -> Iterator[tuple[str, str, str]]:
    """The source, keyword and arguments of each. Every line of a RUN's here-document is a RUN."""
    start, until, inside = "", "", ""
    parts: list[str] = []
    for source, line in document.lines:
        if line == until:
            until = ""
        elif not line.startswith("#"):
            start = start if parts else source
            parts.append(line.removesuffix("\\"))
            if line.endswith("\\") and source != document.lines[-1][0]:
                continue
            text, parts = " ".join(parts), []
            if until:
                yield start, inside, text
            elif len(words := text.split(None, 1)) == 2:
                if heredoc := _HEREDOC.search(text):
                    until, inside = heredoc[1], "RUN" if words[0].upper() == "RUN" else ""
                yield start, words[0].upper(), words[1]
