"""The dashboard."""

import shutil
import tempfile
from pathlib import Path

from leakbench.catalog import Catalog
from leakbench.errors import LeakbenchError, NoAnswer
from leakbench.results.report import report_case
from leakbench.results.store import Store
from leakbench.site.asv_graphs import write_graphs

_MARKER = ".leakbench-site"


def publish(catalog: Catalog, store: Store, out: Path) -> list[str]:
    """Write the site to `out`. Returns a message for each damaged file that was left out."""
    if out.is_dir() and any(out.iterdir()) and not (out / _MARKER).exists():
        raise LeakbenchError(f"{out} holds something other than a dashboard; choose another --out.")
    reports = [report_case(case, store) for case in catalog.cases()]
    if not any(report.machines for report in reports):
        raise NoAnswer(f"there are no results in {store.root}; get some with: leakbench run CASE")
    with tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
        site = Path(folder, "site")
        write_graphs(catalog, reports, site)
        (site / _MARKER).touch()
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(site, out, dirs_exist_ok=True)
    return list(store.damaged.values())
