"""Writes charts as HTML, SVG, PNG or PDF."""

import os
import struct
import textwrap
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import altair as alt

from lmstore.charts.figure import THEMES, Figure
from lmstore.errors import UsageError
from lmstore.pages import SVG_GENERATOR, page_kind
from lmstore.pages.rendering import write_page
from lmstore.storage.output import new_file

EXTENSIONS = (".html", ".svg", ".png", ".pdf")
_WIDTH = 640
_CAPTION_COLUMNS = 110
_PNG_HEADER_BYTES = 33


def save(
    figures: Figure | Sequence[Figure], path: str | os.PathLike[str], replace: bool = False
) -> None:
    """Writes figures one above another, in the format that the file's extension names."""
    with chart_file(path, replace) as draw:
        draw([figures] if isinstance(figures, Figure) else figures)


@contextmanager
def chart_file(
    path: str | os.PathLike[str], replace: bool, made_from: Iterable[str | os.PathLike[str]] = ()
) -> Iterator[Callable[[Sequence[Figure]], None]]:
    """A function that draws into the file. A bad path is refused at once, before any long work.

    An HTML chart takes the place of an earlier one. Any other file needs `replace`.
    """
    extension = Path(path).suffix.lower()
    with new_file(path, replace or page_kind(path) == "chart", made_from) as unfinished:
        if extension not in EXTENSIONS:
            raise UsageError(
                f"cannot draw a chart as {path}: end its name with one of {', '.join(EXTENSIONS)}"
            )
        yield lambda figures: _write(figures, unfinished, extension)


def _write(figures: Sequence[Figure], path: Path, extension: str) -> None:
    if extension == ".html":
        write_page("figures.html", path, title=figures[0].title, figures=figures)
        return
    import vl_convert

    stacked = alt.vconcat(*map(_captioned, figures), spacing=36)
    spec = stacked.resolve_scale(
        color="independent", shape="independent", strokeDash="independent"
    ).to_dict(validate=False)
    theme = THEMES["light"]
    widths = max((figure.legend_widths for figure in figures), key=lambda each: each[-1:])
    columns = max(1, sum(width <= _WIDTH for width in widths))
    legend = theme["legend"] | {"columns": columns}
    spec["config"] = theme | {"background": "white", "padding": 16, "legend": legend}
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    if extension == ".svg":
        path.write_text(svg.replace(">", f">{SVG_GENERATOR}", 1), "utf-8")
    elif extension == ".png":
        path.write_bytes(_marked_png(vl_convert.svg_to_png(svg, ppi=200)))
    else:
        path.write_bytes(_marked_pdf(vl_convert.svg_to_pdf(svg)))


def _marked_png(png: bytes) -> bytes:
    """With a text chunk after the header, by which an ingest knows to pass the file over."""
    kind, text = b"tEXt", b"generator\0lmstore"
    chunk = struct.pack(">I", len(text)) + kind + text + struct.pack(">I", zlib.crc32(kind + text))
    return png[:_PNG_HEADER_BYTES] + chunk + png[_PNG_HEADER_BYTES:]


def _marked_pdf(pdf: bytes) -> bytes:
    """With a comment to the same end, after the last object so that no offset moves."""
    body, keyword, offset = pdf.rpartition(b"startxref")
    return body + b"% generator: lmstore\n" + keyword + offset


def _captioned(figure: Figure) -> alt.LayerChart:
    caption = textwrap.wrap(figure.caption, _CAPTION_COLUMNS)
    title = alt.Title(figure.title, subtitle=caption, subtitlePadding=6, offset=12)
    return figure.chart.properties(title=title, width=_WIDTH)
