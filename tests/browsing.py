"""A real Chromium for the tests of pages, and text that a page might mistake for its own."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)

HOSTILE = [
    "<script>alert(1)</script>",
    "<img/src=x/onerror=alert(1)>",
    "=cmd|'/c_calc'!A1",
    "@SUM(1)",
    "-1+1",
    "[red]x[/red]",
    "\"q'",
    "{{7*7}}",
    "\\input{x}",
]


@pytest.fixture(scope="module")
def browser():
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if not (path := next(filter(None, found), None)):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if it logs anything, opens a dialog or asks another place."""
    faults, pages = [], []

    def open_page(url, width=1280, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        pages.append(page)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: faults.append(str(what)))
        own = url.partition("?")[0]
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults, faults


def overflowing(page):
    """The page itself if it scrolls sideways, and each table or chart that passes its card."""
    return page.evaluate(
        """() => [...document.querySelectorAll('.card table, .card svg')]
            .filter(e => e.getBoundingClientRect().right
                > e.closest('.card').getBoundingClientRect().right)
            .concat(document.documentElement.scrollWidth > innerWidth ? [document.body] : [])
            .map(e => e.textContent.slice(0, 80))"""
    )
