"""The committed cases and their reference results."""

import functools
import json
import re

import pytest
from support import ROOT

from leakbench.catalog import Catalog
from leakbench.results.account import account_of
from leakbench.results.asv_export import export_accounts
from leakbench.results.store import Store

CATALOG = Catalog([ROOT / "cases"])
RESULTS = ROOT / "results"


@functools.cache
def reference(name):
    return account_of(CATALOG.case(name), Store([RESULTS]), "reference")


@pytest.mark.parametrize("name", CATALOG.names)
def test_every_run_is_stored_current_and_as_expected(name):
    case = CATALOG.case(name)
    account = reference(name)
    assert any(variant.role == "control" for variant in case.variants.values())
    assert (case.folder / "README.md").is_file()
    newest = case.pins.index(account.results[-1].pin)
    for cell in (cell for track in account.tracks.values() for cell in track.cells):
        if cell.result is None:  # a scheduled run adds pins, but not to the reference
            assert case.pins.index(cell.pin) > newest, (cell.pin, cell.variant.name)
            continue
        found, run = cell.result.measurement, cell.result.stored.trace.run
        assert not found.stale, found
        if not ((cell.variant.gpu and run.status == "no-hardware") or run.unreachable):
            assert (run.status, found.later_failure) == ("ok", None), found
            assert found.reproduced is not None, found
            assert case.expects(cell.pin, cell.variant) in (None, found.reproduced), found


@pytest.mark.parametrize(
    ("name", "introduced", "fixed"),
    [
        ("gpflow-scipy-minimize", "2.9.0-tf2.14", None),
        ("timeseries-lru-cache", "0.8.0", "1.5.0"),
        ("tfa-cutout-xla", None, "0.20.0"),
    ],
)
def test_the_reports_boundaries(name, introduced, fixed):
    [span] = reference(name).reported.spans
    assert (span.introduced, span.fixed, span.unmeasured) == (introduced, fixed, [])


def test_predict_leaks_in_the_same_releases_as_building_datasets():
    account = reference("timeseries-lru-cache")
    assert account.tracks["predict"].spans == account.reported.spans


def test_asvs_committed_files_follow_from_the_traces(tmp_path):
    export_accounts([reference(name) for name in CATALOG.names], tmp_path)
    for path in tmp_path.glob("reference/*.json"):
        committed = RESULTS / path.relative_to(tmp_path)
        assert committed.read_text() == path.read_text(), "run: python -m tools.export"
    assert len(list(tmp_path.glob("reference/*.json"))) == len(
        list(RESULTS.glob("reference/*.json"))
    )
    listed = json.loads((RESULTS / "benchmarks.json").read_text())
    assert json.loads((tmp_path / "benchmarks.json").read_text()).keys() <= listed.keys()


def test_locks_and_results_hold_no_address_or_local_path():
    files = [*ROOT.glob("cases/*/locks/**/*.toml"), *RESULTS.glob("reference/**/*.json*")]
    assert files
    local = re.compile(r"https?://(?!<server>)|(?<![\w>.~])/(home|root|tmp|work|Users)/")
    assert [str(path) for path in files if local.search(path.read_text())] == []
