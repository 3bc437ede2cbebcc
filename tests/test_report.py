"""The report in a real browser, and hostile text in every output."""

import csv
import io
import json
import shutil

import pytest
from playwright.sync_api import sync_playwright
from support import run, write

import lmstore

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
    if not (
        path := shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    ):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def hostile(tmp_path):
    store = tmp_path / "<b>.duckdb"
    write(
        tmp_path / "in/\x1b[31m<i>.txt",
        " / ".join(" ".join([*HOSTILE[i % 3 :], str(i)]) for i in range(60)),
    )
    (tmp_path / "in/<u>\x1b]0;x\x07.txt").write_bytes(b"\xff")
    assert "\x1b" not in run("ingest", store, tmp_path / "in", "--pretokenized", code=1).stderr
    lmstore.experiment(store, {"name": HOSTILE[0], "smoothing": ["mle", "kneser_ney"]})
    return store


@pytest.mark.parametrize("width", [375, 1280])
def test_the_report_draws_offline_and_text_stays_text(browser, hostile, tmp_path, width):
    run("report", hostile, tmp_path / "report.html")
    page, events = browser.new_page(viewport={"width": width, "height": 800}), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: events.append(what))
    page.on("request", lambda request: events.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert events == [page.url]
    assert [line.bounding_box()["width"] > 50 for line in page.locator("polyline").all()] == [
        True
    ] * 5
    assert page.locator("script, img, i, u").count() == 0
    assert all(text in page.inner_text("body") for text in [*HOSTILE[:3], "∞"])
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize(
    "options", [{"order": 1}, {"order": 6, "ratios": "0,0,1"}, {"tokenizer": "characters"}]
)
def test_a_report_on_almost_nothing(store, tmp_path, options):
    lmstore.ingest(store, write(tmp_path / "a.txt", "a"), **options)
    run("report", store, tmp_path / "report.html")
    assert (
        "<polyline" in (page := (tmp_path / "report.html").read_text("utf-8"))
        and ">nan" not in page
    )
    lmstore.remove(store, [tmp_path / "a.txt"])
    run("report", store, tmp_path / "report.html")
    assert "--replace" in run("report", store, tmp_path / "a.txt", code=1).stderr


def test_text_stays_text_in_every_format(hostile):
    def printed(format):
        query = (
            "select w1 as cell, -1 as number from unigrams union all select source || chr(9) || "
            "chr(10), -1 from documents"
        )
        return run("sql", hostile, query, "--format", format).stdout

    exact = [row["cell"] for row in json.loads(printed("json"))]
    assert set(HOSTILE) < set(exact)
    assert [
        row["cell"] for row in csv.DictReader(io.StringIO(printed("tsv")), delimiter="\t")
    ] == exact
    safe = [(row["cell"], row["number"]) for row in csv.DictReader(io.StringIO(printed("csv")))]
    assert safe == [("'" * (cell[0] in "=@-") + cell, "-1") for cell in exact]
    assert "\x1b" not in (table := printed("table")) and all(text in table for text in HOSTILE)
    assert "<script>" not in printed("markdown")
    assert "\\input" not in printed("latex")
    for text in HOSTILE:
        with lmstore.open(hostile) as opened:
            assert (
                opened.concordance(text, limit=1).fetchall()[0][4]
                == opened.top(pattern=text).fetchall()[0][0]
                == text
            )
