"""Which package indexes uv or pip is configured for, so that listing and installing agree."""

import configparser
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path


def default_index() -> str | None:
    """The index that stands in for the public one. Variables win over files, and uv over pip."""
    for variable in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"):
        if os.environ.get(variable):
            return _address(os.environ[variable])
    return next(_uv_files(), None) or _pip_files()


def extra_indexes() -> list[str]:
    """Those that uv asks before the default one."""
    variables = ("UV_INDEX", "UV_EXTRA_INDEX_URL")
    return [_address(item) for name in variables for item in os.environ.get(name, "").split()]


def _address(setting: str) -> str:
    name, equals, address = setting.partition("=")  # uv allows NAME=URL
    return address if equals and ":" not in name else setting


def _user_folder() -> str:
    return os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")


def _uv_files() -> Iterator[str]:
    chosen = os.environ.get("UV_CONFIG_FILE")
    for path in [chosen] if chosen else [f"{_user_folder()}/uv/uv.toml", "/etc/uv/uv.toml"]:
        try:
            table = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except (OSError, ValueError):
            continue
        yield from (index["url"] for index in table.get("index", []) if index.get("default"))
        yield from filter(None, (table.get("index-url"), table.get("pip", {}).get("index-url")))


def _pip_files() -> str | None:
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    if chosen == os.devnull:
        return None
    user = [os.path.expanduser("~/.pip/pip.conf"), f"{_user_folder()}/pip/pip.conf"]
    parser = configparser.RawConfigParser()
    try:
        parser.read(["/etc/xdg/pip/pip.conf", "/etc/pip.conf", *user, chosen], encoding="utf-8")
    except (configparser.Error, ValueError):
        return None
    found = (parser.get(section, "index-url", fallback="") for section in ("install", "global"))
    return next(filter(None, found), None)
