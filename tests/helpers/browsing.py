"""Fixtures for the tests that drive the dashboard in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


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
        page.goto(root + address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []
