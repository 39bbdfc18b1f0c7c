"""The dashboard in headless Chromium."""

import functools
import http.server
import shutil
import threading
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from planted import PINS, add_variant, plant, plant_all, published
from playwright.sync_api import expect, sync_playwright
from support import Project

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
expect.set_options(timeout=30_000)

MARKUP = '<img src=x onerror="window.ran=1">'
# The graph is a canvas, so its labels can only be read as they are drawn.
RECORD_LABELS = """
window.drawn = [];
const { fillText } = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
  window.drawn.push(text);
  fillText.call(this, text, ...rest);
};
"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("dashboard"))
    other = project.case.with_name("other")
    shutil.copytree(project.case, other)
    settings = other / "case.toml"
    settings.write_text(
        settings.read_text().replace("python-dateutil", "six").replace("real", "2nd")
    )
    plant_all(project)
    plant(project, "2.7.0", 0, variant="same-name")
    plant(project, "2.8.0", 2000, case=other, machine="laptop")
    return published(project)


@pytest.fixture(scope="module")
def served(site):
    """The site's address, under a sub-path."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    handler = functools.partial(Handler, directory=site.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        server.shutdown()


@pytest.fixture
def visit(browser):
    """Opens a page. Any console error, or request for anything outside `root`, fails the test."""
    problems, contexts = [], []

    def open_page(root, address="index.html", **options):
        def guard(route):
            if route.request.url.startswith(root):
                return route.continue_()
            problems.append(route.request.url)
            return route.abort()

        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.route("**/*", guard)
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", problems.append)
        page.add_init_script(RECORD_LABELS)
        page.goto(root + address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.mark.parametrize("how", ["served", "file"])
def test_from_the_front_page_to_a_case_and_on_to_asvs_graph(visit, site, served, how):
    page = visit(served if how == "served" else f"{site.as_uri()}/")
    page.get_by_role("link", name="A real leak in a small library").click()
    expect(page.locator("#versions")).to_contain_text("Introduced in 2.6.1, fixed in 2.7.5.")
    expect(page.get_by_role("img", name="Live memory, over 4,000 steps")).to_be_visible()

    page.get_by_role("link", name="asv graphs").click()
    page.wait_for_function("window.drawn.includes('2.8.0')")
    labels = set(page.evaluate("window.drawn"))
    assert {label for label in labels if not label.endswith("B")} == set(PINS)
    assert "2.5 kB" in labels  # the reported run's own rate, not a mean with its control's
    expect(page.locator("h1")).to_have_text("toy.track_retained_bytes")
    expect(page.get_by_role("button", name="Heatmap")).to_be_hidden()
    page.get_by_role("button", name="Overview").click()
    expect(page.get_by_text("toy.track_peakmem").first).to_be_visible()
    page.get_by_role("link", name="leakbench", exact=True).click()
    expect(page.locator("h1")).to_have_text("Which versions leak?")


def test_a_trace_downloads(visit, site, served):
    page = visit(served, "cases/toy/index.html")
    with page.expect_download() as download:
        page.get_by_role("link", name="trace of reported at 2.7.0").click()
    stored = site.parent / "results/tester/traces/toy/2.7.0/reported.jsonl"
    assert download.value.path().read_bytes() == stored.read_bytes()


def test_filters_work_by_keyboard_and_survive_a_reload(visit, site):
    page = visit(f"{site.as_uri()}/")
    rows = page.locator(".case:visible")
    expect(rows).to_have_count(2)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")  # the link that skips the header
    page.keyboard.press("Tab")
    page.keyboard.type("six")
    expect(rows).to_contain_text("2nd leak")
    expect(page.locator(".changes li:visible")).to_have_count(1)
    page.reload()
    expect(page.locator("output")).to_have_text("1 of 2 cases")
    page.get_by_label("State").select_option(label="Fixed")
    expect(rows).to_have_count(0)


def test_without_scripts_every_case_shows(visit, served):
    page = visit(served, java_script_enabled=False)
    expect(page.locator(".case:visible")).to_have_count(2)
    expect(page.locator(".filters")).to_be_hidden()


@pytest.mark.parametrize("address", ["index.html", "cases/toy/index.html"])
def test_a_page_fits_a_phone_and_follows_its_colours(visit, served, address):
    page = visit(served, address, viewport={"width": 340, "height": 700}, color_scheme="light")
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    red = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    light = page.evaluate(red)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(red) < 64 < 192 < light


def test_text_from_cases_errors_and_machines_stays_text(visit, project):
    closing = f"</script></svg></title>{MARKUP}"
    project.edit("case.toml", '"A real leak in a small library, for tests"', f"'title {closing}'")
    project.edit("case.toml", '"python-dateutil"', f"'package {closing}'")
    project.edit("case.toml", "steps = 4000", f"steps = 4000\ncause = 'cause {closing}'")
    project.edit("case.toml", "steps = 4000", f"steps = 4000\nstep_name = 'step {closing}'")
    add_variant(project, "cure", "workaround", about=f"about {closing}")
    machine = f"{MARKUP}&#?%"
    plant_all(project, [0, 2000, 2000, 0, None], machine=machine)
    plant(project, "2.7.0", variant="cure", machine=machine)
    plant(project, "2.8.0", machine=machine, status="crashed", reason=f"error {closing}")
    site = published(project)
    titles = ElementTree.parse(site / "feed.xml").findall("{*}entry/{*}title")
    assert titles[0].text == f"package {closing}: leak fixed in 2.7.5"

    wanted = {
        "index.html": [f"title {closing}", f"package {closing}", machine],
        "cases/toy/index.html": [f"{w} {closing}" for w in ("cause", "about", "error", "step")],
        "cases/toy/asv.html": [f"machine: {machine}", "2.00kB"],
    }
    for address, texts in wanted.items():
        page = visit(f"{site.as_uri()}/", address)
        for text in texts:
            expect(page.locator("body")).to_contain_text(text)
        assert page.locator("img[src=x]").count() == 0
        assert page.evaluate("window.ran") is None
        for link in page.locator("a[download]").evaluate_all("all => all.map(a => a.pathname)"):
            assert Path(unquote(link)).is_file()
