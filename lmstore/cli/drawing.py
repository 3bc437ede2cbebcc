"""The --chart option. The chart libraries are loaded only when it is given."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import click

from lmstore.cli.options import PATH

Draw = Callable[[Callable[[ModuleType], Any]], None]

chart_path = click.option(
    "--chart", type=PATH, metavar="OUT", help="Also draw it, as .html, .svg, .png or .pdf."
)


@contextmanager
def drawing(path: Path | None, replace: bool, made_from: Sequence[Path]) -> Iterator[Draw]:
    """Takes a function from `lmstore.charts` to figures, and draws them if there is a path."""
    if path is None:
        yield lambda _: None
        return
    from lmstore import charts

    with charts.chart_file(path, replace, made_from) as draw:
        yield lambda figures: draw(figures(charts))
