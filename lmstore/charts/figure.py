"""A chart with its title and caption, and the look that all charts share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any, Protocol

import altair as alt

from lmstore.analytics.corpus import Corpus
from lmstore.pages.rendering import direction, shown_text

Record = dict[str, Any]

HEIGHT = 280
_DASHES = ([1, 0], [7, 4], [2, 3], [10, 3, 2, 3], [14, 5], [5, 2, 5, 7], [2, 7])
_JAVASCRIPT_NAME = re.compile(
    r"constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable"
    r"|__(proto|(define|lookup)[GS]etter)__"
)
"""Vega-Lite takes these words for the methods that every JavaScript object has, and fails."""
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down")


def _theme(ink: str, soft: str, rule: str, colours: str) -> Record:
    return {
        "background": "transparent",
        "font": "Inter, Helvetica, Arial, sans-serif",
        "view": {"stroke": None},
        "range": {"category": colours.split()},
        "mark": {"color": colours.split()[0]},
        "title": {"color": ink, "subtitleColor": soft, "anchor": "start", "fontSize": 15},
        "axis": {
            "domainColor": soft,
            "gridColor": rule,
            "tickColor": soft,
            "labelColor": soft,
            "labelFontSize": 12,
            "labelLimit": 320,
            "labelSeparation": 8,
            "titleColor": soft,
            "titleFontSize": 12,
            "titleFontWeight": "normal",
            "titlePadding": 8,
        },
        "legend": {
            "orient": "top",
            "labelColor": ink,
            "labelFontSize": 13,
            "labelLimit": 560,
            "columnPadding": 16,
        },
    }


THEMES = {
    "light": _theme(
        "#1d232b",
        "#5f6873",
        "#ebe8e2",
        "#16607a #d9642c #8a6bbf #3d9662 #c2407c #a08414 #4a7fe0 #6b5b4e",
    ),
    "dark": _theme(
        "#e8eaed",
        "#9aa4b0",
        "#303842",
        "#5cbcdc #f2935f #b49be6 #6cc892 #ec7fb0 #d8bd4e #8fb0ff #c4b2a2",
    ),
}


class OpenStore(Protocol):
    """What the charts need of a `Store`, which is built on them and cannot be imported here."""

    @property
    def corpus(self) -> Corpus:
        """Its analytics."""


def corpus_of(store: OpenStore | Corpus) -> Corpus:
    """The analytics of what a figure is asked to draw."""
    return store if isinstance(store, Corpus) else store.corpus


@dataclass(frozen=True, repr=False)
class Figure:
    """`chart` is an Altair chart, which can be changed before it is saved."""

    title: str
    caption: str
    chart: alt.LayerChart
    series: Sequence[str] = ()
    """The names in its legend."""

    def __repr__(self) -> str:
        return f"<Figure {self.title!r}: {self.caption}>"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.chart.properties(title=self.title, width=640)._repr_mimebundle_(**options)

    @property
    def legend_widths(self) -> list[int]:
        """About how many pixels the legend takes in one column, in two, and so on."""
        entries = [45 + 7 * len(name) for name in self.series]
        counts = range(1, len(entries) + 1)
        return [sum(max(entries[column::count]) for column in range(count)) for count in counts]

    def embedded(self) -> Record:
        """What a page's script needs to draw it, as wide as its place on the page."""
        spec = self.chart.to_dict(validate=False)
        del spec["config"]
        spec |= {
            "width": "container",
            "autosize": {"type": "fit-x", "contains": "padding"},
            "description": self.title,
            "usermeta": {"legendWidths": self.legend_widths},
        }
        return {"spec": spec, "themes": THEMES}


def base_chart(rows: Sequence[Record]) -> alt.Chart:
    """A chart of rows whose field names are ours: users' text goes only into values and titles."""
    return alt.Chart({"values": rows}).properties(height=HEIGHT)


def colours(series: Sequence[str], symbol: str | None = None) -> alt.Color:
    """A colour for each value of the field `series`, with a legend of lines or of marks."""
    legend = alt.Legend(title=None, symbolOpacity=1, symbolStrokeWidth=0, symbolSize=130)
    if symbol:
        legend = alt.Legend(title=None, symbolType=symbol, symbolSize=500, symbolStrokeWidth=2)
    return alt.Color("series:N", scale=alt.Scale(domain=series), legend=legend)


def dashes(series: Sequence[str]) -> alt.StrokeDash:
    """A dash for each series, so that lines differ in print and to every eye."""
    scale = alt.Scale(domain=series, range=list(islice(cycle(_DASHES), len(series))))
    return alt.StrokeDash("series:N", scale=scale, title=None)


def shapes(series: Sequence[str]) -> alt.Shape:
    """A shape for each series' points."""
    scale = alt.Scale(domain=series, range=list(islice(cycle(_SHAPES), len(series))))
    return alt.Shape("series:N", scale=scale, title=None)


def tooltips(*names: str) -> list[alt.Tooltip]:
    """A line of the tooltip for each of these fields, which hold text that is ready to show."""
    return [alt.Tooltip(f"{name}:N", title=name.replace("_", " ")) for name in names]


def distinct_labels(texts: Sequence[str]) -> list[str]:
    """The texts made safe to show, with a number after any that would look like an earlier one."""
    labels: dict[str, None] = {}
    for number, text in enumerate(texts, 1):
        label = shown_text(text) if text.strip() else "(blank)"
        if direction([label]) == "rtl":
            # A chart's text runs left to right, which would move a * to the wrong end.
            label = f"\N{RIGHT-TO-LEFT MARK}{label}\N{RIGHT-TO-LEFT MARK}"
        if _JAVASCRIPT_NAME.fullmatch(label):
            label += "\N{WORD JOINER}"
        labels[f"{label} ({number})" if label in labels else label] = None
    return list(labels)


def described(split: str) -> str:
    """A split, as a caption names it."""
    return "all splits" if split == "all" else f"the {split} split"
