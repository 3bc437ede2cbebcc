"""An experiment's perplexities by order and method, and its learning curves."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

import altair as alt

from lmstore.analytics.corpus import Corpus
from lmstore.charts.figure import (
    Figure,
    OpenStore,
    Record,
    base_chart,
    colours,
    corpus_of,
    dashes,
    shapes,
    tooltips,
)
from lmstore.errors import LmstoreError, NoSuchRun
from lmstore.experiments.summary import method_name, summary_rows
from lmstore.pages.rendering import shown_number, shown_text
from lmstore.storage.connection import value

_MEASURES = {"test": "test", "dev": "dev", "folds_mean": "the cross-validation folds"}


def experiment_figures(store: OpenStore | Corpus, run_ids: Sequence[int] = ()) -> list[Figure]:
    """The figures of some runs, or of the latest. Each vocabulary has its own: no two compare."""
    corpus = corpus_of(store)
    if not run_ids:
        run_ids = [value(corpus.connection, "select max(run_id) from runs")]
        if run_ids == [None]:
            raise LmstoreError("the store has no run to draw: `lmstore experiment` records one")
    rows = summary_rows(corpus.connection, run_ids)
    if unknown := set(run_ids) - {row["run_id"] for row in rows}:
        raise NoSuchRun(min(unknown))
    figures = []
    for (run_id, vocabulary), group in groupby(rows, itemgetter("run_id", "vocabulary")):
        subject = f"run {run_id} of {shown_text(corpus.path.stem)}, vocabulary {vocabulary}"
        figures += _figures(list(group), subject)
    if not figures:
        raise NothingFinite
    return figures


class NothingFinite(LmstoreError):
    """No model of the runs has a perplexity that can be drawn."""

    def __str__(self) -> str:
        return "no model has a finite perplexity to draw: add a smoothed method, such as kneser_ney"


def _figures(rows: list[Record], subject: str) -> list[Figure]:
    measure = next((name for name in _MEASURES if any(row[name] for row in rows)), "test")
    points = [_point(row, measure) for row in rows if math.isfinite(row[measure] or math.inf)]
    if not points:
        return []
    caption = f"Perplexity on {_MEASURES[measure]} in {subject}; lower is better."
    if any(point["low"] is not None for point in points):
        caption += " Whiskers are 95% bootstrap intervals."
    if infinite := sorted({row["smoothing"] for row in rows if row[measure] == math.inf}):
        caption += f" Infinite values of {' and '.join(infinite)} are not drawn."

    largest = max(point["share"] for point in points)
    by_order = [
        point | {"series": point["smoothing"]} for point in points if point["share"] == largest
    ]
    order = alt.X("order:O", title="Order", axis=alt.Axis(labelAngle=0))
    figures = [_figure("Perplexity by order and method", caption, by_order, order)]
    if len(shares := sorted({point["share"] for point in points})) > 1:
        curves = [
            point | {"series": "{smoothing}, n = {order}".format(**point)} for point in points
        ]
        sizes = Counter(point["series"] for point in curves)
        share = alt.X(
            "share:Q",
            title="Share of train",
            scale=alt.Scale(type="log", nice=False, padding=16),
            axis=alt.Axis(values=shares, format="~%", labelOverlap="greedy"),
        )
        curves = [point for point in curves if sizes[point["series"]] > 1]
        if len({row["vocabulary_size"] for row in rows}) > 1:
            caption += " A smaller share has a smaller vocabulary, which flatters it."
        figures += [_figure("Learning curves", caption, curves, share)] if curves else []
    return figures


def _point(row: Record, measure: str) -> Record:
    low, high = row["test_low"], row["test_high"]
    if measure != "test" or low is None or not math.isfinite(high):
        low = high = None
    return {
        "smoothing": row["smoothing"],
        "method": method_name(row["smoothing"], json.loads(row["parameters"])),
        "order": row["n"],
        "share": row["train_share"],
        "train": f"{100 * row['train_share']:g}%",
        "y": row[measure],
        "low": low,
        "high": high,
        "perplexity": shown_number(row[measure], 2),
        "interval": "–" if low is None else f"{low:,.2f} to {high:,.2f}",
    }


def _figure(title: str, caption: str, points: list[Record], x: alt.X) -> Figure:
    series = list(dict.fromkeys(point["series"] for point in points))
    lowest, highest = (end(point["y"] for point in points) for end in (min, max))
    y: Record = {
        "title": "Perplexity",
        "scale": alt.Scale(zero=False, nice=False, padding=14),
        "axis": alt.Axis(tickCount=6),
    }
    if highest > 5 * lowest:
        powers = range(int(math.log10(highest)) + 1)
        ticks = [digit * 10**power for power in powers for digit in (1, 2, 5)]
        y = {
            "title": "Perplexity (log scale)",
            "scale": alt.Scale(type="log", nice=False, padding=14),
            "axis": alt.Axis(values=ticks, labelExpr="format(datum.value, ',d')"),
        }
    base = base_chart(points).encode(x=x, y=alt.Y("y:Q", **y), color=colours(series))
    whiskers = base.transform_filter("isValid(datum.low)")
    layers = [
        base.mark_line(strokeWidth=1.5, aria=False).encode(strokeDash=dashes(series)),
        whiskers.mark_rule(aria=False).encode(y=alt.Y("low:Q", **y), y2="high:Q"),
        *(
            whiskers.mark_tick(orient="horizontal", size=9, opacity=1, aria=False).encode(
                y=alt.Y(f"{end}:Q", **y)
            )
            for end in ("low", "high")
        ),
        base.mark_point(filled=True, opacity=1, size=60).encode(
            shape=shapes(series),
            tooltip=tooltips("method", "order", "train", "perplexity", "interval"),
        ),
    ]
    return Figure(title, caption, alt.LayerChart(layer=layers), series)
