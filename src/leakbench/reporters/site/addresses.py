"""Where things are, from the site's root. docs/dashboard.md promises these: add, never change."""

import os
import re
from dataclasses import dataclass

from leakbench.catalog import Case
from leakbench.errors import LeakbenchError
from leakbench.results.account import Result

FRONT = "index.html"
FEED = "feed.xml"
JSON = "leakbench.json"
CHANGES = "changes.html"


@dataclass(frozen=True)
class Urls:
    """What only the publisher knows. Either may be empty."""

    base: str  # of the site, with its last slash
    source: str  # of leakbench's git repository

    @classmethod
    def checked(cls, base: str | None = None, source: str | None = None) -> "Urls":
        base, source = _url(base, "LEAKBENCH_BASE_URL"), _url(source, "LEAKBENCH_SOURCE_URL")
        return cls(base and base.removesuffix(FRONT).rstrip("/") + "/", source)


def _url(given: str | None, variable: str) -> str:
    url = given or os.environ.get(variable, "")
    if url and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w.~%+@/-]*)?", url):
        option = "--" + variable.removeprefix("LEAKBENCH_").lower().replace("_", "-")
        raise LeakbenchError(
            f"{option} or {variable} must be like https://example.org/path, with no password,"
            " query or fragment."
        )
    return url


def case_page(case: Case) -> str:
    return f"cases/{case.name}/index.html"


def graph_page(case: Case) -> str:
    return f"cases/{case.name}/asv.html"


def trace(result: Result) -> str:
    row = result.measurement
    return f"cases/{row.case}/traces/{row.machine}/{row.pin}/{result.stored.path.name}"


def download_name(result: Result) -> str:
    row = result.measurement
    return f"{row.case}_{row.pin}_{row.machine}_{result.stored.path.name}"
