"""Fills the HTML templates. Every value in them is escaped."""

import base64
import hashlib
import math
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from lmstore.display import readable
from lmstore.errors import LmstoreError
from lmstore.pages import CHART_MARK, GENERATOR
from lmstore.runtime.scratch import cache_folder
from lmstore.storage.output import new_file
from lmstore.version import __version__

_PACKAGE = Path(__file__).parent.parent
_LONGEST_TEXT = 200
POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
"""What every page's content security policy starts with."""


def render(template: str, **content: Any) -> str:
    """A template of the pages, the report or the explorer."""
    return _environment().get_template(template).render(content)


def write_page(template: str, path: Path, **content: Any) -> None:
    """Writes a page that holds its own scripts, may run no others, and can make no request."""
    script = chart_script()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{POLICY}; script-src 'sha256-{digest}'"
    path.write_text(render(template, script=script, policy=policy, **content), "utf-8", newline="")


@cache
def chart_script() -> str:
    """Vega's libraries, and the code that draws a page's charts with them."""
    return f"(() => {{{_vega()}\n}})();\n{(_PACKAGE / 'pages' / 'charts.js').read_text('utf-8')}"


def shown_text(value: object, longest: int = _LONGEST_TEXT) -> str:
    """On one line, with control characters spelled out, and cut short if it is very long."""
    text = readable(value)
    return text if len(text) <= longest else f"{text[:longest]}…"


def shown_number(number: float | None, digits: int = 0) -> str:
    """Rounded, with commas between the thousands."""
    if number is None or math.isnan(number):
        return "–"
    if math.isinf(number):
        return "∞"
    return f"{number:,.{digits}f}" if abs(number) < 1e15 else f"{number:.2e}"


def direction(texts: Iterable[str]) -> str:
    """`rtl` if most of the letters are written from right to left, and otherwise `ltr`."""
    kinds = Counter(unicodedata.bidirectional(character) for text in texts for character in text)
    return "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "ltr"


def _vega() -> str:
    """Bundling takes over a second, so the result is kept in the user's cache folder."""
    folder = cache_folder()
    cached = folder / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return cached.read_text("utf-8")
    import vl_convert

    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(OSError, LmstoreError):
        folder.mkdir(parents=True, exist_ok=True)
        with new_file(cached, replace=True) as unfinished:
            unfinished.write_text(bundle, "utf-8")
    return bundle


@cache
def _environment() -> jinja2.Environment:
    folders = [_PACKAGE / name / "templates" for name in ("pages", "report", "explorer")]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(text=shown_text, figure=shown_number)
    environment.globals.update(
        generator=GENERATOR, chart_mark=CHART_MARK, version=__version__, infinity=math.inf
    )
    return environment
