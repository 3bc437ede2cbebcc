"""Trends: dates are dates, and a chart says what it shows."""

from xml.etree import ElementTree

import duckdb
import pytest
from pytest import approx
from support import rows, run, write

import lmstore
from lmstore import charts

SVG = "{http://www.w3.org/2000/svg}"
FIELDS = {
    "iso": ["2019-12-31", "2020-01-05", "2020-01-20", "2020-02-01", "2020-10-13"],
    "stamp": [
        "2019-12-31T23:30:00-05:00",
        "2020-01-05 09:00",
        "2020-01-05T10:00:00.250Z",
        "2020-02-01T00:00:00+0100",
        "2020-10-13 08:00:00 UTC",
    ],
    "named": [
        "Dec 31, 2019",
        "5th January 2020",
        "Mon, 20 Jan 2020 10:00:00 GMT",
        "Sat Feb 01 10:00:00 +0000 2020",
        "October 13, 2020 at 3:05 PM",
    ],
    "day_first": ["31/12/2019", "05/01/2020", "20.1.2020", "01/02/2020", "13-10-2020"],
    "month_first": ["12/31/2019", "1/5/2020", "1/20/2020", "2/1/2020 3:00 PM", "10/13/2020"],
    "zoned": [
        "2019-12-31T10:00:00+01:00[Europe/Paris]",
        "2020-01-05T10",
        "2020-01-20 10:00:00 GMT+2",
        "2020-02-01 10:00:00 America/New_York",
        "2020-10-13 1:05:03PM",
    ],
    "asian": [
        "2019年12月31日",
        "2020年1月5日",
        "2020년 1월 20일",
        "2020年2月1日",
        "2020年10月13日",
    ],
    "compact": ["20191231", "20200105", "20200120", "20200201", "20201013"],
    "months": ["December 2019", "2020-01", "Jan 2020", "02/2020", "Oct. 2020"],
}
OTHERS = {
    "unclear": ["01/12/2019", "05/01/2020", "06/01/2020", "01/02/2020", "03/10/2020"],
    "short": ["31/12/19", "05/01/20", "20/01/20", "01/02/20", "13/10/20"],
    "excel": ["Dec-19", "Jan-20", "Jan-20", "Feb-20", "Oct-20"],
    "month": ["Jan", "Feb", "Apr", "Sept", "December"],
    "year": ["2018", "2019", "2020", "NaN", "unknown"],
    "number": ["-1.5", "2", "9", "10", "1e3"],
    "far": ["1990-01-01", "1990-01-02", "2020-01-02", "2020-01-03", ""],
    "topic": ["art", "law", "sport", "science", "2020"],
}
TEXTS = ["War and war.", "Peace, not WAR today.", "Peace and peace.", "Wars end.", "No war."]


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    path = tmp_path_factory.mktemp("dated") / "speeches.duckdb"
    texts = [
        {"text": text} | {name: values[at] for name, values in (FIELDS | OTHERS).items()}
        for at, text in enumerate(TEXTS)
    ]
    lmstore.ingest(path, texts=texts[::-1], no_punctuation=True)
    with lmstore.open(path) as opened:
        yield opened


def values(trend):
    return [row[1] for row in trend.fetchall()]


def drawn(tmp_path, *arguments, **options):
    charts.save(charts.trend_figure(*arguments, **options), tmp_path / "t.svg", replace=True)
    return ElementTree.parse(tmp_path / "t.svg")


def texts(svg, role):
    groups = (each for each in svg.iter(f"{SVG}g") if role in each.get("class", "").split())
    shown = (text for each in groups for text in each.iter(f"{SVG}text"))
    return [" ".join(text.itertext()) for text in shown if text.get("opacity") != "0"]


def lines(svg):
    groups = (each for each in svg.iter(f"{SVG}g") if "mark-line" in each.get("class", ""))
    return [path for each in groups for path in each.iter(f"{SVG}path")]


def test_counts_and_moving_averages(dated):
    found = dated.trend(["war", "peace and", "war*"], "number", smooth=1).fetchall()
    assert [row[:4] for row in found[:3]] == [
        ("war", "-1.5", 2, 3),
        ("war", "2", 1, 4),
        ("war", "9", 0, 3),
    ]
    assert [row[5] for row in found[:3]] == approx([11 / 24, 11 / 36, 1 / 12])
    assert [row[2] for row in found[5:]] == [0, 0, 1, 0, 0, 2, 1, 0, 1, 1]
    found = rows("trend", dated.path, "war", "--by", "iso", "--match-case", "--per", "year")
    assert [(row["value"], row["count"]) for row in found] == [("2019", 1), ("2020", 1)]


@pytest.mark.parametrize("field", FIELDS)
def test_every_spelling_gives_the_same_months(dated, field):
    assert [row[1:4] for row in dated.trend("war", field, per="month").fetchall()] == [
        ("2019-12", 2, 3),
        ("2020-01", 1, 7),
        ("2020-02", 0, 2),
        ("2020-10", 1, 2),
    ]
    assert values(dated.trend("war", field)) == FIELDS[field]


def test_month_names_come_in_their_order_and_strays_come_last(dated):
    assert values(dated.trend("war", "month")) == OTHERS["month"]
    assert values(dated.trend("war", "year", per="year")) == OTHERS["year"]
    found = dated.trend("war", "year", smooth=1).fetchall()
    assert (found[2][1], found[2][5]) == ("2020", approx(1 / 8))


def test_an_ambiguous_field_needs_a_format(dated):
    for field in ("unclear", "short", "excel"):
        with pytest.raises(lmstore.LmstoreError, match="--date-format"):
            dated.trend("war", field)
    for field, date_format, months in [
        ("unclear", "%d/%m/%Y", ["2019-12", "2020-01", "2020-02", "2020-10"]),
        ("unclear", "%m/%d/%Y", ["2019-01", "2020-01", "2020-03", "2020-05", "2020-06"]),
        ("excel", "%b-%y", ["2019-12", "2020-01", "2020-02", "2020-10"]),
        ("short", "%d/%m/%y", ["2019-12", "2020-01", "2020-02", "2020-10"]),
    ]:
        assert values(dated.trend("war", field, per="month", date_format=date_format)) == months


@pytest.mark.parametrize(
    ("field", "options", "message"),
    [
        ("yaer", {}, "did you mean 'year'"),
        ("iso", {"per": "week"}, "day, month, year"),
        ("year", {"per": "month"}, "tell no month"),
        ("months", {"per": "day"}, "tell no day"),
        ("topic", {"per": "year"}, "tell no year"),
        ("number", {"per": "year"}, "tell no year"),
        ("iso", {"date_format": "%d/%m/%Y"}, "no value"),
        ("iso", {"date_format": "%Q"}, "must be like"),
    ],
)
def test_what_cannot_be_grouped_is_refused(dated, field, options, message):
    with pytest.raises(lmstore.LmstoreError, match=message):
        dated.trend("war", field, **options)


def test_the_same_in_plain_sql(dated):
    by_year = dated.sql("from trend([['war*']], 'named', per := 'year', wildcards := true)")
    assert by_year.fetchall() == dated.trend("war*", "named", per="year").fetchall()
    assert not dated.sql("from concordance(['war*'])").fetchall()
    for call, message in [
        ("trend([['war']], 'yaer')", "did you mean 'year'"),
        ("trend([['absent']], 'yaer', split := 'dev')", "did you mean 'year'"),
        ("keywords('yaer', '20*')", "did you mean 'year'"),
        ("trend([['war']], 'unclear', per := 'year')", "date_format"),
    ]:
        with pytest.raises(duckdb.Error, match=message):
            dated.sql(f"from {call}").fetchall()


def test_time_is_drawn_to_scale(dated, tmp_path):
    svg = drawn(tmp_path, dated, "war", "far")
    [line] = lines(svg)
    a, b, c, d = (float(point.split(",")[0]) for point in line.get("d")[1:].split("L"))
    assert b - a < 0.1 and d - c < 0.1 and c - b > 500
    assert "2000" in texts(svg, "role-axis-label")


@pytest.mark.parametrize(
    ("field", "per", "labels"),
    [
        ("year", None, ["2018", "2019", "2020"]),
        ("iso", "year", ["2019", "2020"]),
        ("named", "month", ["Dec 2019", "Jan 2020", "Feb 2020", "Oct 2020"]),
    ],
)
def test_ticks_fall_on_whole_units(dated, tmp_path, field, per, labels):
    ticks = texts(drawn(tmp_path, dated, "war", field, per=per), "role-axis-label")
    assert ticks[: len(labels) + 1] == [*labels, "0"]


def test_the_caption_and_legend_tell_all(dated, tmp_path):
    svg = drawn(tmp_path, dated, ["War!", "war", "zebra"], "year", smooth=2)
    assert texts(svg, "role-legend-label") == ["War!", "war", "zebra"]
    assert [line.get("d").count("L") for line in lines(svg)] == [2, 2, 2]
    assert len({line.get("stroke-dasharray") for line in lines(svg)}) == 3
    [caption] = texts(svg, "role-title-subtitle")
    for part in ("speeches", "all splits", "2 on each side", "“NaN”", "“zebra” is absent", "both"):
        assert part in caption
    assert "absent" in run("trend", dated.path, "zebra", "--by", "year").stderr


@pytest.mark.parametrize("field", ["topic", "month"])
def test_categories_are_labelled_bars(dated, tmp_path, field):
    svg = drawn(tmp_path, dated, ["war", "peace"], field)
    assert not lines(svg)
    expected = sorted(OTHERS[field]) if field == "topic" else OTHERS[field]
    assert texts(svg, "role-axis-label")[-5:] == expected


def test_the_extension_chooses_the_format(dated, tmp_path):
    figure = charts.trend_figure(dated, "war", "year")
    for extension, start in [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<svg")]:
        charts.save(figure, tmp_path / f"t.{extension}")
        assert (tmp_path / f"t.{extension}").read_bytes().startswith(start)
    assert b"<!-- generator: lmstore -->" in (tmp_path / "t.svg").read_bytes()[:500]
    with pytest.raises(lmstore.LmstoreError, match="--replace"):
        charts.save(figure, tmp_path / "t.svg")
    refused = run("trend", dated.path, "war", "--by", "year", "--chart", tmp_path / "t.jpg", code=2)
    assert ".svg" in refused.stderr and not refused.stdout
    assert ".html" in run("report", dated.path, tmp_path / "r.pdf", code=2).stderr
    assert {path.name for path in tmp_path.iterdir()} == {"t.png", "t.pdf", "t.svg"}


def test_a_page_replaces_only_its_own_kind(dated, tmp_path):
    figure = charts.trend_figure(dated, "war", "year")
    chart, report, text = (tmp_path / f"{name}.html" for name in ("chart", "report", "text"))
    write(text, "Mine.")
    for _ in range(2):
        charts.save(figure, chart)
        dated.report(report)
    for path in (report, text):
        with pytest.raises(lmstore.LmstoreError, match="--replace"):
            charts.save(figure, path)
    for path in (chart, text):
        with pytest.raises(lmstore.LmstoreError, match="--replace"):
            dated.report(path)
    charts.save(figure, report, replace=True)
    assert report.read_bytes() == chart.read_bytes()


def test_zipf_draws_one_store_or_several(dated, make_store, tmp_path):
    run("zipf", dated.path, make_store("a b a").path, "--growth", "--chart", tmp_path / "z.svg")
    svg = ElementTree.parse(tmp_path / "z.svg")
    assert texts(svg, "role-legend-label") == ["speeches", "store"]
    assert texts(svg, "role-title-text") == ["Vocabulary growth"]


def test_experiments_are_drawn_with_intervals_and_learning_curves(store, tmp_path):
    sentences = (f"w{n % 7} w{n % 11} w{n % 5} w{n % 13}" for n in range(400))
    lmstore.ingest(store, write(tmp_path / "a.txt", " / ".join(sentences)), pretokenized=True)
    assert "no run" in run("runs", store, "--chart", tmp_path / "r.svg", code=1).stderr
    config = write(
        tmp_path / "e.toml",
        '[experiment] / orders = [1, 2] / smoothing = ["laplace", "kneser_ney"] / '
        "learning_curve = [0.5, 1]",
    )
    run("experiment", store, config, "--chart", tmp_path / "e.gif", code=2)
    run("experiment", store, config, "--chart", tmp_path / "e.svg")
    assert len(rows("runs", store, "--chart", tmp_path / "r.svg")) == 1
    svg = ElementTree.parse(tmp_path / "r.svg")
    assert texts(svg, "role-title-text") == ["Perplexity by order and method", "Learning curves"]
    assert texts(svg, "role-legend-label")[:2] == ["kneser_ney", "laplace"]
    whiskers = [
        each for each in svg.iter(f"{SVG}g") if "mark-rule role-mark" in each.get("class", "")
    ]
    assert len(whiskers[0]) == 4
    assert (tmp_path / "r.svg").read_bytes() == (tmp_path / "e.svg").read_bytes()


def test_an_ingest_passes_over_charts(dated, store, tmp_path):
    text = write(tmp_path / "in/a.txt", "Some text.")
    for extension in ("html", "svg", "png", "pdf"):
        charts.save(charts.zipf_figure(dated), text.with_suffix(f".{extension}"))
    assert "4 report(s), chart(s)" in run("ingest", store, text.parent).stderr


def test_the_macro_uses_the_calendar_only_for_dates(dated):
    def averages(arguments):
        query = f"select value, moving_average from trend([['war']], {arguments}, smooth := 1)"
        return dict(dated.sql(query).fetchall())

    assert list(averages("'month'")) == OTHERS["month"]
    assert list(averages("'named'")) == FIELDS["named"]
    assert averages("'year'")["2020"] == approx(1 / 12)
    assert averages("'year', per := 'year'")["2020"] == approx(1 / 8)
