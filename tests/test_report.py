"""The report in a real browser, and hostile text in every output."""

import csv
import io
import json

import duckdb
import pytest
from browsing import HOSTILE, browser, overflowing, visit  # noqa: F401
from playwright.sync_api import expect
from support import SAM, run, write

import lmstore
from lmstore import charts

# ruff: noqa: F811


def report_of(store):
    with lmstore.open(store) as opened:
        opened.report(store.with_suffix(".html"))
    return store.with_suffix(".html")


@pytest.fixture
def hostile(tmp_path):
    store = tmp_path / "<b>.duckdb"
    write(
        tmp_path / "in/\x1b[31m<i>.txt",
        " / ".join(" ".join([*HOSTILE[i % 3 :], str(i)]) for i in range(60)),
    )
    (tmp_path / "in/<u>\x1b]0;x\x07.txt").write_bytes(b"\xff")
    assert "\x1b" not in run("ingest", store, tmp_path / "in", "--pretokenized", code=1).stderr
    lmstore.experiment(store, {"name": HOSTILE[0], "smoothing": ["mle", "laplace", "kneser_ney"]})
    return store


def test_the_report_draws_offline_and_text_stays_text(visit, hostile, tmp_path):
    run("report", hostile, tmp_path / "report.html")
    for width, scheme in [(375, "dark"), (1280, "light")]:
        page = visit((tmp_path / "report.html").as_uri(), width, color_scheme=scheme)
        expect(page.locator(".chart svg")).to_have_count(3)
        assert page.locator("img, i, u").count() == 0
        assert all(text in page.inner_text("body") for text in [*HOSTILE[:2], "∞"])
        assert not overflowing(page)
    page.locator(".chart .mark-symbol.role-mark path").first.hover(force=True)
    expect(page.locator("#vg-tooltip-element")).to_contain_text("rank")


def test_a_chart_page_has_tooltips_and_text_stays_text(visit, store, tmp_path):
    field, names = "a.b['\"\\<i>", [*HOSTILE, "__proto__", "constructor", "\x1b[0m"]
    texts = [{"text": " ".join(names), field: name, f"{field}2": 7} for name in names]
    lmstore.ingest(store, texts=texts, pretokenized=True)
    with lmstore.open(store) as opened:
        figures = [charts.trend_figure(opened, names[:11], by) for by in (field, f"{field}2")]
    for name in ("t.html", "t.pdf"):
        charts.save(figures, tmp_path / name)
    page = visit((tmp_path / "t.html").as_uri())
    expect(page.locator(".chart svg")).to_have_count(2)
    legend, axes = (
        [text.strip("\N{WORD JOINER}") for text in page.locator(labels).all_text_contents()]
        for labels in (".role-legend-label", ".role-axis-label text")
    )
    assert legend == names[:11] * 2 and set(legend) < set(axes)
    page.locator(".mark-rect.role-mark path").first.hover(force=True)
    expect(page.locator("#vg-tooltip-element")).to_contain_text(HOSTILE[0])
    assert page.locator("img, i").count() == 0


def test_every_model_is_shown_and_none_wins_on_train(visit, make_store):
    store = make_store(SAM, test="Sam I am", dev="I am", order=10)
    expected = store.sql("select count(*) from evaluation where split = 'test'").fetchall()[0][0]
    address = report_of(store.path).as_uri()
    page = visit(address)
    for width in (375, 800, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        expect(page.locator(".chart svg")).to_have_count(2)
        assert page.locator("[data-split=test] td.number").count() == expected >= 60
        assert not overflowing(page)
    assert page.locator("[data-split=train] .best").count() == 0
    assert page.locator("[data-split=test] .best").count() >= 1


def test_the_methods_that_the_evaluation_view_lacks(visit, make_store):
    store = make_store(SAM, test="Sam I am", dev="I am", order=2)
    page = visit(report_of(store.path).as_uri())
    [fitted] = store.evaluate("test", [2], "jelinek_mercer")
    row = page.locator("[data-split=test] tr", has_text="jelinek_mercer")
    assert row.locator("[data-label='n = 2']").inner_text() == f"{fitted.perplexity:.1f}"
    assert "stupid_backoff has no perplexity" in page.inner_text("body")


def test_a_law_is_claimed_only_where_it_fits(make_store, alice):
    words = make_store(" / ".join(f"word{number}" for number in range(500)), order=1)
    page = report_of(words.path).read_text("utf-8")
    assert "no Zipf law is fitted" in page and "Zipf-Mandelbrot" not in page
    assert "Collocations need bigrams" in page
    assert charts.zipf_figure(alice).series == ["alice", "Zipf-Mandelbrot", "Zipf"]


def test_an_experiment_on_earlier_text_is_said_to_be(store, tmp_path):
    lines = (f"w{number % 7} w{number % 11} w{number}" for number in range(100))
    lmstore.ingest(store, write(tmp_path / "a.txt", " / ".join(lines)), pretokenized=True)
    lmstore.experiment(store, {"name": "first", "smoothing": ["mle"]})
    assert "predates" not in report_of(store).read_text("utf-8")
    lmstore.ingest(store, write(tmp_path / "b.txt", "More text"))
    assert "predates the present text" in report_of(store).read_text("utf-8")


def test_batches_are_shown_over_time(visit, store):
    for text in ("One day.", "Another day.", "A third day."):
        lmstore.ingest(store, texts=[text])
    with duckdb.connect(store) as connection:
        connection.execute(
            "insert into lm_batches (ingestion_id, tokens, perplexity, expected_perplexity) "
            "values (2, 3, 93.5, null), (3, 4, 307.25, 93.5)"
        )
    batches = visit(report_of(store).as_uri()).locator(".card", has_text="Batches")
    expect(batches.locator(".mark-symbol.role-mark path")).to_have_count(3)
    assert batches.locator("[data-label=Perplexity]").all_inner_texts() == ["307.2", "93.5"]


@pytest.mark.parametrize(
    "options", [{"order": 1}, {"order": 2, "ratios": "0,0,1"}, {"tokenizer": "characters"}]
)
def test_a_report_on_almost_nothing(visit, store, tmp_path, options):
    lmstore.ingest(store, write(tmp_path / "a.txt", "a"), **options)
    page = visit(report_of(store).as_uri())
    expect(page.locator(".chart svg")).to_have_count(2)
    assert "nan" not in page.inner_text("body").lower()
    lmstore.remove(store, [tmp_path / "a.txt"])
    assert "Rank and frequency" not in report_of(store).read_text("utf-8")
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
