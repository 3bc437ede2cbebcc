"""How surprising each pipeline run's new text was."""

import math
from collections.abc import Sequence

import altair as alt

from lmstore.charts.figure import Figure, Record, base_chart, colours, dashes, shapes, tooltips
from lmstore.pages.rendering import shown_number

_SERIES = {"perplexity": "New text", "expected_perplexity": "Expected"}
_TICK_FORMATS = {
    **dict.fromkeys(["milliseconds", "seconds"], "%H:%M:%S"),
    **dict.fromkeys(["minutes", "hours"], "%H:%M"),
    **dict.fromkeys(["date", "week", "month", "quarter", "year"], "%-d %b %Y"),
}


def batch_figure(batches: Sequence[Record]) -> Figure | None:
    """For rows of `batches`. None if no batch has a perplexity."""
    points = [
        {
            "series": name,
            "x": f"{batch['started_at'].isoformat(timespec='milliseconds')}Z",
            "y": batch[column],
            "started": f"{batch['started_at']:%Y-%m-%d %H:%M} UTC",
            "tokens": shown_number(batch["tokens"]),
            "perplexity": shown_number(batch["perplexity"], 1),
            "expected": shown_number(batch["expected_perplexity"], 1),
        }
        for column, name in _SERIES.items()
        for batch in batches
        if math.isfinite(batch[column] or math.inf)
    ]
    if not points:
        return None
    series = list(_SERIES.values())
    axis = alt.Axis(grid=False, tickCount=5, labelOverlap="greedy", format=_TICK_FORMATS)
    base = base_chart(points).encode(
        x=alt.X("x:T", title="Started (UTC)", scale=alt.Scale(type="utc", padding=12), axis=axis),
        y=alt.Y("y:Q", title="Perplexity", axis=alt.Axis(tickCount=5)),
        color=colours(series),
    )
    layers = [
        base.mark_line(strokeWidth=2, aria=False).encode(strokeDash=dashes(series)),
        base.mark_point(filled=True, opacity=1, size=50).encode(
            shape=shapes(series), tooltip=tooltips("started", "tokens", "perplexity", "expected")
        ),
    ]
    caption = (
        "The perplexity of each pipeline run's new text under the model as it stood before: "
        "a batch far above the expected figure is unlike the text that came earlier."
    )
    return Figure("Batches", caption, alt.LayerChart(layer=layers), series)
