"""Small helpers for sentences."""

import re

# Escape sequences whole, then any other control character, and those that reorder a line.
_UNPRINTABLE = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Text from a case, a workload or a tool, without what would steer a terminal or break XML."""
    return _UNPRINTABLE.sub("", text)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def plural(word: str) -> str:
    if re.search(r"[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")


def singular(word: str) -> str:
    """Of a regular plural; any other unit, such as "kept", "ms" or "runs/GB", stays."""
    if not re.fullmatch(r"[A-Za-z ]{2,}[^sui\W]s", word):
        return word
    if re.search(r"\w\w[^aeiou]ies$", word):
        return word[:-3] + "y"
    return word[:-2] if re.search(r"(ss|x|[^a]ch|sh)es$", word) else word[:-1]


def counted(count: float, word: str) -> str:
    return f"{count:,.0f} {word if count == 1 else plural(word)}"
