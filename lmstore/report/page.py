"""Writes pages. They hold no script and ask for nothing, and every value in them is escaped."""

import math
import os
from pathlib import Path
from typing import Any

import jinja2

from lmstore.analytics.corpus import Corpus
from lmstore.display import readable
from lmstore.errors import LmstoreError
from lmstore.report import GENERATOR, is_a_page_of_ours
from lmstore.report.charts import Chart, Series, category_axis, compact, linear_axis
from lmstore.report.content import gather
from lmstore.storage.output import new_file
from lmstore.version import __version__

_LONGEST_CELL = 200


def write_report(corpus: Corpus, title: str, path: str | os.PathLike[str], replace: bool) -> None:
    with new_file(path, replace or is_a_page_of_ours(path)) as unfinished:
        _render("report.html", unfinished, title=title, **gather(corpus))


def write_trend(rows: list[dict[str, Any]], field: str, path: Path, replace: bool) -> None:
    values = list(dict.fromkeys(row["value"] for row in rows))
    if not values:
        raise LmstoreError(
            f"no text in this split has the field {field!r}, so there is nothing to draw"
        )
    try:
        places = {value: float(value) for value in values}
        x = linear_axis(field, min(places.values()), max(places.values()), "{:.10g}".format)
    except (ValueError, OverflowError):
        places = {value: place for place, value in enumerate(values)}
        x = category_axis(field, values)
    series = [
        Series(
            phrase,
            [
                (places[row["value"]], 1e6 * row["moving_average"])
                for row in rows
                if row["phrase"] == phrase
            ],
        )
        for phrase in dict.fromkeys(row["phrase"] for row in rows)
    ]
    y = linear_axis(
        "Per million tokens", 0, 1.05e6 * max(row["moving_average"] for row in rows), compact
    )
    with new_file(path, replace or is_a_page_of_ours(path)) as unfinished:
        _render("trend.html", unfinished, title=f"Trend by {field}", trend=Chart(x, y, series))


def _render(template: str, path: Path, **content: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(text=_text, figure=_figure, log=math.log)
    page = environment.get_template(template).render(
        generator=GENERATOR, version=__version__, infinity=math.inf, **content
    )
    path.write_text(page, "utf-8")


def _text(value: object) -> str:
    text = readable(value)
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"


def _figure(number: float | None, digits: int = 0) -> str:
    if number is None or math.isnan(number):
        return "–"
    return "∞" if number == math.inf else f"{number:,.{digits}f}"
