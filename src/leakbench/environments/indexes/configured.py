"""Which package indexes uv or pip is configured for, so that listing and installing agree."""

import configparser
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import tomli

from leakbench.inputs import decode

PUBLIC = "https://pypi.org/simple/"


class Index(NamedTuple):
    url: str
    name: str = ""  # which selects the variables with its password

    def __str__(self) -> str:
        """As uv reads it from a variable."""
        return f"{self.name}={self.url}" if self.name else self.url


def default_index() -> Index | None:
    """The index that stands in for the public one. Variables win over files, and uv over pip."""
    for variable in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"):
        if os.environ.get(variable):
            return _parse(os.environ[variable])
    in_files = (index for index, default in _uv_files() if default)
    return next(in_files, None) or (Index(url) if (url := _pip_files()) else None)


def extra_indexes() -> list[Index]:
    """Those that uv asks before the default one."""
    variables = ("UV_INDEX", "UV_EXTRA_INDEX_URL")
    found = [_parse(item) for name in variables for item in os.environ.get(name, "").split()]
    names = {index.name for index in found} - {""}
    return found + [one for one, default in _uv_files() if not default and one.name not in names]


def all_indexes() -> list[Index]:
    """In the order in which they are asked."""
    return [*extra_indexes(), default_index() or Index(PUBLIC)]


def conda_channel() -> str:
    return _without_login(os.environ.get("LEAKBENCH_CONDA_CHANNEL") or "conda-forge")


def origins() -> list[str]:
    """Where packages come from. Part of the key of whatever is kept by name and not by hash."""
    urls = [_without_login(index.url) for index in all_indexes()]
    return [*urls, os.environ.get("UV_INDEX_STRATEGY", ""), conda_channel()]


def _without_login(url: str) -> str:
    return re.sub("//[^/]*@", "//", url)


def _parse(setting: str) -> Index:
    name, equals, url = setting.partition("=")
    return Index(url, name) if equals and ":" not in name else Index(setting)


def _user_folder() -> str:
    return os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")


def _text(path: str) -> str:
    return decode(Path(path).read_bytes(), errors="replace")


def _uv_files() -> Iterator[tuple[Index, bool]]:
    """Each index, and whether it is a default one."""
    chosen = os.environ.get("UV_CONFIG_FILE")
    for path in [chosen] if chosen else [f"{_user_folder()}/uv/uv.toml", "/etc/uv/uv.toml"]:
        try:
            table = tomli.loads(_text(path))
            for index in table.get("index", []):
                default = bool(index.get("default"))
                if default or not (index.get("explicit") or index.get("format") == "flat"):
                    yield Index(index["url"], index.get("name", "")), default
            for url in filter(
                None, (table.get("index-url"), table.get("pip", {}).get("index-url"))
            ):
                yield Index(url), True
        except (OSError, ValueError, AttributeError, KeyError, TypeError):
            continue


def _pip_files() -> str | None:
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    if chosen == os.devnull:
        return None
    user = [os.path.expanduser("~/.pip/pip.conf"), f"{_user_folder()}/pip/pip.conf"]
    parser = configparser.RawConfigParser()
    try:
        for path in ["/etc/xdg/pip/pip.conf", "/etc/pip.conf", *user, chosen]:
            with suppress(OSError):
                parser.read_string(_text(path))
    except configparser.Error:
        return None
    found = (parser.get(section, "index-url", fallback="") for section in ("install", "global"))
    return next(filter(None, found), None)
