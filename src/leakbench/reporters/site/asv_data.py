"""asv's data files (index.json, graphs/ and so on), made by stock asv from an export."""

import contextlib
import io
import shutil
import tempfile
from multiprocessing.pool import ThreadPool
from pathlib import Path
from unittest import mock

from asv import util
from asv.commands.publish import Publish
from asv.config import Config

from leakbench.asvplugin.repo import PinRepo
from leakbench.catalog import Catalog
from leakbench.results.account import CaseReport
from leakbench.results.asv_export import export_reports

_DATA = ("graphs", "index.json", "info.json", "regressions.json", "regressions.xml")


def write(catalog: Catalog, reports: list[CaseReport], site: Path) -> None:
    """asv's own pages are left out: they load their scripts from the internet."""
    with tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
        results, html = Path(folder, "results"), Path(folder, "html")
        export_reports(reports, results)
        conf = Config()
        conf.project, conf.dvcs, conf.repo = "leakbench", PinRepo.dvcs, catalog
        conf.results_dir, conf.html_dir = str(results), str(html)
        # asv has no setting for either: it prints as it goes, and forks a process per host core.
        with (
            contextlib.redirect_stdout(io.StringIO()),
            mock.patch.object(util, "get_multiprocessing_pool", lambda _: ThreadPool(1)),
        ):
            Publish.run(conf)
        for name in _DATA:
            shutil.move(html / name, site / name)
