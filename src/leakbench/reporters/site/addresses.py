"""Where things are, from the site's root. docs/dashboard.md promises these: add, never change."""

from leakbench.catalog import Case
from leakbench.results.account import Result

FRONT = "index.html"
FEED = "feed.xml"
JSON = "leakbench.json"


def case_page(case: Case) -> str:
    return f"cases/{case.name}/index.html"


def graph_page(case: Case) -> str:
    return f"cases/{case.name}/asv.html"


def trace(result: Result) -> str:
    row = result.measurement
    return f"cases/{row.case}/traces/{row.machine}/{row.pin}/{result.stored.path.name}"
