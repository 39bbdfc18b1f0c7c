"""Which tests `make quick` leaves out, and in which order `make test` starts them."""

import os
import tempfile
from collections import Counter
from pathlib import Path

import pytest

MARKERS = {
    "network": "network(reason): needs a package registry, unless the cache has its builds",
    "browser": "browser(reason): needs Chromium or Firefox",
    "slow": "slow(reason): takes too long for `make quick`",
    "quick": "quick: is in `make quick`, despite its fixture or its file's marker",
}
# No marker overrides these.
NEEDS = {
    "browser": pytest.mark.browser("drives Chromium"),
    "network": pytest.mark.network("a fixture fetches a build"),
}
# Any marker overrides these.
DEFAULTS = dict.fromkeys(["project", "desk"], pytest.mark.slow("runs the real commands"))


@pytest.fixture(scope="session")
def network():
    """A fixture that fetches something asks for this, which marks each test that uses it."""


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="no network, browser or slow test")


def pytest_configure(config):
    for line in MARKERS.values():
        config.addinivalue_line("markers", line)
    if config.getoption("quick"):
        # So a test that lacks its marker fails for its author too, whose cache is full.
        folder = tempfile.TemporaryDirectory(prefix="leakbench-test-")
        config.add_cleanup(folder.cleanup)
        nowhere = Path(folder.name, "this-test-needs-the-network-marker").as_uri()
        os.environ["LEAKBENCH_CACHE"] = str(Path(folder.name, "cache"))
        os.environ["LEAKBENCH_CONDA_CHANNEL"] = os.environ["UV_DEFAULT_INDEX"] = nowhere


def _kind(item):
    """By the marker that is nearest to the test."""

    def own():
        return next((mark for mark in item.iter_markers() if mark.name in MARKERS), None)

    for fixture, marker in (NEEDS if own() else DEFAULTS | NEEDS).items():
        if fixture in item.fixturenames:
            item.add_marker(marker, append=False)
    mark = own() or pytest.mark.quick.mark
    if mark.name != "quick" and not mark.args:
        raise pytest.UsageError(f"{item.nodeid}: write {mark.name}(reason)")
    return mark.name


@pytest.hookimpl(tryfirst=True)  # before -m is applied
def pytest_collection_modifyitems(config, items):
    kinds = {item: _kind(item) for item in items}
    longer = [item for item in items if kinds[item] != "quick"]
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=longer)
        items[:] = [item for item in items if kinds[item] == "quick"]
    else:  # the files that download or take long go first, so that the workers end together
        fetching = {item.path for item in longer if kinds[item] == "network"}
        counts = Counter(item.path for item in longer)
        items.sort(key=lambda item: (item.path not in fetching, -counts[item.path], item.path))
