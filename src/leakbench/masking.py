"""Keeps secrets and private paths out of all text that is shown, stored or posted."""

import os
import platform
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

MASK = "***"
Record = TypeVar("Record")

# By whole words, as models are full of `tokenizer`, `max_tokens` and `keys`.
_SECRET_NAME = re.compile(
    r"(?i)(^|[^a-z])(key|pass|pw|pat|auth|sig|signature|dsn|jwt|bearer|cookie|webhook)($|[^a-z])"
    r"|(api|access|auth|private|secret|license)key|token($|[^a-z])|secret|passw|passphrase|cred"
    r"|authorization|(?<=[a-z][_-])pwd$|^-+pwd$|(?-i:[a-z]Key$)"
)
# Such a name says where a secret is, or how it is used.
_ABOUT_A_SECRET = re.compile(
    r"(?i)[_-](file|path|dir|sock|type|name|column|col|field|length|size)$"
    r"|(^|[_-])(eos|bos|pad|unk|sep|cls|mask|sort|group|text|label|cache|no)[_-](token|key)"
)
_TRIVIAL = re.compile(r"(?i)true|false|none|null|yes|no|on|off|\d{1,5}")
# Under any name: one word with a long run of letters and digits, unless it is a commit's hash.
_RANDOM = re.compile(r"(?![0-9a-f]{40}$)[\w+=-]*?(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[^\W_]{20}[\w+=-]*")
_SHORTEST = 4  # a shorter value would be found all over the text
_LONGEST = 500  # of a word that is tested for being random
_ASSIGNED = r"[\w-]*(?:passw(?:or)?d|secret|(?:api|access|secret|private)[_-]?key|[^\W_]?token)"
_SECRETS = re.compile(
    r"(?<=/t/)[\w-]{16,}(?=/)"  # conda's token
    r"|\b(?:gh[pousr]_|github_pat_|glpat-|hf_|sk-|[sr]k_live_|xox[abps]-|pypi-|AKIA|ASIA|AIza)"
    r"(?=[\w-]*[A-Z0-9])[\w-]{16,}"
    r"|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r"|(?:(?<=Bearer )|(?<=Basic ))(?=[a-z]*[A-Z0-9=_])[\w.~+/=-]{8,}"
    r"|(?:(?<=hooks.slack.com/services/)|(?<=/api/webhooks/))[\w/-]+"
)
# A password may have a slash in it, but what follows a port is a path.
_USER_AND_PASSWORD = re.compile(r"(?<=://)(?!git@)[^\s/@:]*(?::(?!\d*/)[^\s'\"]*)?@")
_PARAMETER = re.compile(r"(?<=[?&])([\w.-]+)=([^\s&#'\"<>)`]+)")
_QUOTED = re.compile(
    rf"(?i)(?<![\w-])({_ASSIGNED})(['\"]?\]?\s?[=:]\s?['\"])(?![<\[])[^'\"\s]{{6,}}"
)
_BARE = re.compile(r"(?i)(?<![\w-])([\w-]*password=)[^\s'\",;)&]+(?=$|[\s'\";])")
_FOLDERS = re.compile(r"(?<![\w:/.>)*\]-])~?/(?!(?:dev|proc|sys)/)(?:[^\s/'\"`:,;]+/)+(?=[^\s/])")

_given: set[str] = set()  # on the command line


def names_a_secret(name: str) -> bool:
    """Of a variable, an option or a parameter."""
    return bool(_SECRET_NAME.search(name)) and not _ABOUT_A_SECRET.search(name)


def mask(text: str) -> str:
    """Without the values of secret variables and arguments, or what has a secret's form."""
    if known := _known(len(os.environ), len(_given)):
        text = known.sub(MASK, text)
    text = _SECRETS.sub(MASK, text)
    if "=" in text or ":" in text:
        text = _USER_AND_PASSWORD.sub("", text)
        text = _PARAMETER.sub(lambda m: f"{m[1]}={MASK}" if names_a_secret(m[1]) else m[0], text)
        text = _QUOTED.sub(lambda m: m[1] + m[2] + MASK if names_a_secret(m[1]) else m[0], text)
        text = _BARE.sub(rf"\1{MASK}", text)
    return text


def mask_arguments(words: Sequence[str]) -> list[str]:
    """A command line. From now on its secrets are masked wherever else they turn up."""
    masked = []
    for before, word in zip(["", *words], words, strict=False):
        follows = re.fullmatch(r"-+[\w.-]+", before) and not word.startswith("--")
        value = word if follows and names_a_secret(before) else ""
        for named in re.finditer(r"([\w.-]+)(?:=|: )", word if not value else ""):
            if names_a_secret(named[1]) and "://" not in word[: named.start()]:
                value = word[named.end() :]
                break
        if not value and _is_random(word):
            value = word.partition("=")[2] if word.startswith("--") else word
        if value and not _TRIVIAL.fullmatch(value):
            _given.add(value)
            word = word.removesuffix(value) + MASK
        masked.append(word)
    return list(map(mask, masked))


def refresh() -> None:
    """Variables may have changed, in a program that calls leakbench more than once."""
    _known.cache_clear()


def shorten_paths(text: str, places: Mapping[Path, str] | None = None) -> str:
    """Masked, and with a short name for the home folder and for each of `places`."""
    text = mask(text)
    named = {Path(os.path.expanduser("~")): "~", **(places or {})}
    for path in sorted(named, key=lambda path: -len(str(path))):
        if len(path.parts) > 1:
            inside = re.escape(os.sep) if not named[path] else r"(?![\w-])"
            text = re.sub(rf"(?<![\w>.~]){re.escape(str(path))}{inside}", named[path], text)
    return text


def anonymize(text: str, places: Mapping[Path, str] | None = None) -> str:
    """For what gets published: masked, and without a folder or a name of this machine."""
    named = {Path(sys.prefix): "<python>", Path(__file__).parent: "<leakbench>", **(places or {})}
    text = without_folders(shorten_paths(text, named))
    text = re.sub(r"\b(https?://)[^\s/'\")]+", r"\1<server>", text)
    return re.sub(rf"(?<![\w<-]){re.escape(platform.node())}(?![\w>-])", "<host>", text)


def without_folders(text: str) -> str:
    """Masked, and with only the last part of each absolute path."""
    return _FOLDERS.sub(lambda found: found[0] * (not _is_local(found[0])), mask(text))


def _is_local(path: str) -> bool:
    """A route, such as /api/items, is written like a path."""
    return path.startswith("~") or os.path.isdir(f"/{path.split('/')[1]}")


def throughout(record: Record, change: Callable[[str], str] = mask) -> Record:
    """With every string in it changed: in records, lists and the values of dicts."""
    import dataclasses  # every command loads this module, `--help` too

    import msgspec

    changed: Any = record
    if isinstance(record, str):
        # A weak password may be one of our own words, such as "memory", which programs read.
        changed = record if re.fullmatch(r"[a-z_-]{,16}", record) else change(record)
    elif isinstance(record, list):
        changed = [throughout(one, change) for one in record]
    elif isinstance(record, dict):
        changed = {key: throughout(one, change) for key, one in record.items()}
    elif isinstance(record, msgspec.Struct):
        fields = throughout(msgspec.structs.asdict(record), change)
        changed = msgspec.structs.replace(record, **fields)
    elif dataclasses.is_dataclass(record):
        changed = dataclasses.replace(changed, **throughout(vars(record), change))
    result: Record = changed
    return result


def _is_random(value: str) -> bool:
    return len(value) < _LONGEST and bool(_RANDOM.fullmatch(value))


@lru_cache(maxsize=1)
def _known(*_: int) -> re.Pattern[str] | None:
    values = {v for name, v in os.environ.items() if names_a_secret(name) or _is_random(v)} | _given
    addresses = (re.search(r"://[^\s/@:]*:(?!\d*/)(\S+)@", value) for value in os.environ.values())
    values |= {found[1] for found in addresses if found}
    values |= {line.strip() for value in values for line in value.splitlines()}
    long = [one for one in values if len(one) >= _SHORTEST and not _TRIVIAL.fullmatch(one)]
    # A short one, such as "test", is a part of other words too.
    forms = (
        re.escape(one) if len(one) >= 12 else rf"(?<!\w){re.escape(one)}(?!\w)" for one in long
    )
    return re.compile("|".join(sorted(forms, key=len, reverse=True))) if long else None
