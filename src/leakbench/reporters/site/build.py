"""Writes every file of the site into an empty folder."""

import shutil
from pathlib import Path

from leakbench.reporters import json_output
from leakbench.reporters.site import addresses, asv_data, asv_view, changes
from leakbench.reporters.site.overview import Overview
from leakbench.reporters.site.sections import machine_section
from leakbench.reporters.site.templating import render
from leakbench.results.account import Account
from leakbench.results.store import Store


def write_site(store: Store, accounts: list[Account], site: Path) -> None:
    asv_data.write(accounts, site)
    shutil.copytree(Path(__file__).with_name("static"), site / "static")
    viewer = asv_view.install(site)
    published = asv_view.AsvData(site)
    cases = list(map(Overview, accounts))
    for overview in cases:
        _write_case(overview, store, site)
        if overview.account.results:
            data = published.of(overview.account)
            address = addresses.graph_page(overview.case)
            render("asv.html", site, address, case=overview.case, viewer=viewer, data=data)
    shared = {
        "cases": cases,
        "changes": changes.newest_first(change for one in cases for change in one.changes),
        "updated": max(result.measurement.date for one in accounts for result in one.results),
    }
    render("front.html", site, addresses.FRONT, **shared)
    render("feed.xml", site, addresses.FEED, **shared)
    (site / addresses.JSON).write_bytes(json_output.encode(json_output.show(accounts)))


def _write_case(overview: Overview, store: Store, site: Path) -> None:
    sections = [machine_section(own, store) for own in overview.account.machines]
    address = addresses.case_page(overview.case)
    render("case.html", site, address, overview=overview, case=overview.case, sections=sections)
    at_commits = (r for t in overview.account.boundaries for cell in t.cells for r in cell.results)
    for result in (*overview.account.results, *at_commits):
        copy = site / addresses.trace(result)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(result.stored.path, copy)
