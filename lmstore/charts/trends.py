"""A trend as lines over dates or numbers, or as bars over categories."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

import altair as alt

from lmstore.analytics.corpus import Corpus
from lmstore.analytics.fields import Grouping
from lmstore.analytics.trends import Trend, measure_trend
from lmstore.charts.figure import (
    Figure,
    OpenStore,
    Record,
    base_chart,
    colours,
    corpus_of,
    dashes,
    described,
    distinct_labels,
    shapes,
    tooltips,
)
from lmstore.errors import LmstoreError
from lmstore.pages.rendering import shown_number, shown_text

MOST_POINTS = 20_000
MOST_CATEGORIES = 300
_FEW_TICKS = 12
_EPOCH = date(1970, 1, 1)
_FREQUENCY = "Per million tokens"
_DAY = "%-d %b %Y"
_TICK_FORMATS = {"year": "%Y", "quarter": "%b %Y", "month": "%b %Y", "week": _DAY, "date": _DAY}


def trend_figure(
    store: OpenStore | Corpus,
    phrases: str | Sequence[str],
    by: str,
    ignore_case: bool = True,
    smooth: int = 0,
    split: str = "all",
    per: str | None = None,
    date_format: str | None = None,
) -> Figure:
    """Draws what `trend` gives for the same arguments."""
    corpus, grouping = corpus_of(store), Grouping(by, per, date_format)
    trend = measure_trend(
        corpus.connection, corpus.settings, phrases, grouping, ignore_case, smooth, split
    )
    return figure_of_trend(trend, corpus.path.stem)


def figure_of_trend(trend: Trend, corpus: str, most_categories: int = MOST_CATEGORIES) -> Figure:
    """Draws a trend that has been measured. `corpus` names the text in the caption."""
    field, per, kind = shown_text(trend.grouping.field), trend.grouping.per, trend.scale.kind
    if not len(trend.rows):
        raise LmstoreError(
            f"no text in this split has the field {field!r}, so there is nothing to draw"
        )
    series = distinct_labels(trend.phrases)
    rows, left_out = _drawable(trend, most_categories)
    smooth = 0 if kind == "category" else trend.smooth
    points = _points(rows, series, smooth)
    if kind in ("category", "month"):
        chart = _bars(points, series, smooth)
    else:
        chart = _lines(points, series, smooth, _x_axis(points, trend, field))
    smoothing = f"the mean of each value and {smooth} on each side" if smooth else "none"
    if smooth != trend.smooth:
        smoothing += ", as the values have no order"
    caption = [
        f"Occurrences per million tokens in {shown_text(corpus)}, {described(trend.split)}, "
        f"{'in any case' if trend.ignore_case else 'matching case'}.",
        f"Smoothing: {smoothing}.",
        *left_out,
        *map(shown_text, trend.notes()),
    ]
    title = f"Trend by {field}{f', per {per}' if per and per != field else ''}"
    return Figure(title, " ".join(caption), chart, series)


def _drawable(trend: Trend, most_categories: int) -> tuple[list[Record], list[str]]:
    """The rows to draw, and a sentence on any that are left out."""
    values = len(trend.rows) // len(trend.phrases)
    if trend.scale.kind == "category":
        if values <= most_categories:
            return trend.rows.to_pylist(), []
        sums = trend.rows.group_by("value").aggregate([("count", "sum")])
        kept = sums.sort_by([("count_sum", "descending"), ("value", "ascending")])[:most_categories]
        rows = trend.rows.join(kept, "value", join_type="left semi")
        return rows.sort_by([("phrase_id", "ascending"), ("value", "ascending")]).to_pylist(), [
            f"Of {values:,} values, these are the {most_categories} with the most occurrences."
        ]
    if len(trend.rows) > MOST_POINTS:
        raise LmstoreError(
            f"the chart would have {len(trend.rows):,} points, and the limit is {MOST_POINTS:,}: "
            "group dates with --per, or follow fewer phrases"
        )
    every = trend.rows.to_pylist()
    strays = [f"“{shown_text(row['value'], 30)}”" for row in every[:values] if row["place"] is None]
    if len(strays) == values:
        raise LmstoreError(f"no text in this split has a {trend.scale.kind} to draw it at")
    more = f" and {len(strays) - 3:,} more" if len(strays) > 3 else ""
    note = f"Not drawn, for want of a {trend.scale.kind}: {', '.join(strays[:3])}{more}."
    return [row for row in every if row["place"] is not None], [note] if strays else []


def _points(rows: list[Record], series: list[str], smooth: int) -> list[Record]:
    values = list(dict.fromkeys(row["value"] for row in rows))
    labels = dict(zip(values, distinct_labels(values), strict=True))
    return [
        {
            "phrase_id": row["phrase_id"],
            "key": row["value"],
            "series": series[row["phrase_id"] - 1],
            "value": labels[row["value"]],
            "x": row["place"],
            "y": 1e6 * row["moving_average" if smooth else "relative_frequency"],
            "count": shown_number(row["count"]),
            "tokens": shown_number(row["tokens"]),
            "per_million": shown_number(1e6 * row["relative_frequency"], 2),
            "smoothed": shown_number(1e6 * row["moving_average"], 2),
        }
        for row in rows
    ]


def _tooltips(smooth: int) -> list[alt.Tooltip]:
    names = ["value", "count", "tokens", "per_million", *["smoothed"] * bool(smooth)]
    return [alt.Tooltip("series:N", title="phrase"), *tooltips(*names)]


def _frequency_scale(points: list[Record]) -> alt.Scale:
    return alt.Scale(domain=[0, max(point["y"] for point in points) or 1], nice=True)


def _x_axis(points: list[Record], trend: Trend, title: str) -> alt.X:
    """Ticks fall only on whole units: no year 2019.5, and no noon in a field of days."""
    places = sorted({point["x"] for point in points})
    axis: dict[str, Any] = {"title": title, "grid": False, "labelOverlap": "greedy"}
    if trend.scale.kind == "number":
        if all(place.is_integer() for place in places):
            axis["format"] = "d"
            if places[-1] - places[0] <= _FEW_TICKS:
                axis["values"] = list(range(int(places[0]), int(places[-1]) + 1))
            else:
                axis["tickCount"] = alt.ExprRef(f"min({_FEW_TICKS - 2}, ceil(width / 80))")
        scale = alt.Scale(zero=False, nice=False, padding=12)
        return alt.X("x:Q", title="x", scale=scale, axis=alt.Axis(**axis))

    for point in points:
        point["x"] *= 1000
    unit = trend.grouping.per or trend.scale.periods[0]
    unit_days = {"day": 1, "month": 31, "year": 366}[unit]
    if places[-1] - places[0] <= _FEW_TICKS * unit_days * 86400:
        days = sorted({_EPOCH + timedelta(days=place // 86400) for place in places})
        axis["values"] = [
            alt.DateTime(year=day.year, month=day.month, date=day.day, utc=True) for day in days
        ]
        axis["format"] = _TICK_FORMATS["date" if unit == "day" else unit]
    else:
        axis["format"] = _TICK_FORMATS
        axis["tickCount"] = alt.ExprRef("min(8, ceil(width / 80))")
    # The first day's tick is at its midnight, which may come before its first point.
    ends = [1000 * (places[0] - places[0] % 86400), 1000 * places[-1]]
    scale = alt.Scale(type="utc", padding=12, domain=alt.ExprRef(str(ends)))
    return alt.X("x:T", title="x", scale=scale, axis=alt.Axis(**axis))


def _lines(points: list[Record], series: list[str], smooth: int, x: alt.X) -> alt.LayerChart:
    y = alt.Y("y:Q", title=_FREQUENCY, scale=_frequency_scale(points), axis=alt.Axis(tickCount=5))
    base = base_chart(points).encode(x=x, y=y, color=colours(series))
    is_sparse = len(points) <= 60 * len(series)
    return alt.LayerChart(
        layer=[
            base.mark_line(strokeWidth=2, aria=False).encode(strokeDash=dashes(series)),
            base.mark_point(
                filled=True, opacity=1, size=50 if is_sparse else 14, aria=False
            ).encode(shape=shapes(series)),
            # Unseen and larger, so that a point is easy to hit.
            base.mark_circle(opacity=0, size=260, cursor="pointer", aria=False).encode(
                tooltip=_tooltips(smooth)
            ),
        ]
    )


def _bars(points: list[Record], series: list[str], smooth: int) -> alt.LayerChart:
    values = list(dict.fromkeys(point["value"] for point in points))
    # The end of a long path says more than its start.
    label = "length(datum.value) > 44 ? '…' + slice(datum.value, -43) : datum.value"
    base = base_chart(points).encode(
        x=alt.X("y:Q", title=_FREQUENCY, scale=_frequency_scale(points), axis={"tickCount": 5}),
        y=alt.Y(
            "value:N",
            title=None,
            scale=alt.Scale(domain=values, paddingInner=0.25),
            axis=alt.Axis(labelExpr=label, labelOverlap=False, ticks=False, labelPadding=8),
        ),
        yOffset=alt.YOffset("phrase_id:O"),
        color=colours(series),
        tooltip=_tooltips(smooth),
    )
    ends = base.mark_point(filled=True, opacity=1, size=90, cursor="pointer", aria=False)
    return alt.LayerChart(
        layer=[
            base.mark_bar(opacity=0.55, cursor="pointer", aria=False),
            ends.encode(shape=shapes(series)),
        ]
    ).properties(height=len(values) * (10 + 13 * len(series)))
