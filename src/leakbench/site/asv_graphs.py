"""asv's own graph data, made by stock asv from an export of the traces."""

import tempfile
from pathlib import Path

from asv.commands.publish import Publish
from asv.config import Config

from leakbench.asvplugin.repo import PinRepo
from leakbench.catalog import Catalog
from leakbench.results.asv_export import export_reports
from leakbench.results.report import CaseReport


def write_graphs(catalog: Catalog, reports: list[CaseReport], site: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="leakbench-") as results:
        export_reports(reports, Path(results))
        conf = Config()
        conf.project, conf.dvcs, conf.repo = "leakbench", PinRepo.dvcs, catalog
        conf.results_dir, conf.html_dir = results, str(site)
        Publish.run(conf)
