"""Writes every file of the site into an empty folder."""

import shutil
from pathlib import Path

import msgspec

from leakbench.catalog import Catalog
from leakbench.reporters.site import addresses, asv_data, asv_view, changes
from leakbench.reporters.site.overview import Overview, overviews
from leakbench.reporters.site.sections import machine_section
from leakbench.reporters.site.templating import render
from leakbench.results.account import CaseReport, show_json
from leakbench.results.store import Store


def write_site(catalog: Catalog, store: Store, reports: list[CaseReport], site: Path) -> None:
    asv_data.write(catalog, reports, site)
    shutil.copytree(Path(__file__).with_name("static"), site / "static")
    viewer = asv_view.install(site)
    published = asv_view.AsvData(site)
    cases = overviews(reports, store)
    for overview in cases:
        _write_case(overview, store, site)
        if overview.report.machines:
            data = published.of(overview.report)
            address = addresses.graph_page(overview.case)
            render("asv.html", site, address, case=overview.case, viewer=viewer, data=data)
    shared = {
        "cases": cases,
        "changes": changes.newest_first(change for one in cases for change in one.changes),
        "updated": max(r.measurement.date for c in reports for m in c.machines for r in m.results),
    }
    render("front.html", site, addresses.FRONT, **shared)
    render("feed.xml", site, addresses.FEED, **shared)
    encoded = msgspec.json.format(msgspec.json.encode(show_json(reports)))
    (site / addresses.JSON).write_bytes(encoded + b"\n")


def _write_case(overview: Overview, store: Store, site: Path) -> None:
    sections = [machine_section(tracks, store) for tracks in overview.machines]
    address = addresses.case_page(overview.case)
    render("case.html", site, address, overview=overview, case=overview.case, sections=sections)
    for machine in overview.report.machines:
        for result in machine.results:
            copy = site / addresses.trace(result)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(result.stored.path, copy)
