"""The smoothing methods: one per file in smoothing/, described by that file's first lines."""

import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from . import FOLDER


@dataclass(frozen=True)
class Method:
    name: str
    parameters: dict[str, str] = field(default_factory=dict)
    """Each parameter's default, as SQL."""
    top_order_only: bool = False
    """The lower orders say nothing, so a short context needs a model of lower order."""
    gives_zeros: bool = False
    needs_tuning: bool = False
    scores_only: bool = False
    """Its scores do not sum to 1."""


@cache
def methods() -> dict[str, Method]:
    return {path.stem: _described(path) for path in sorted((FOLDER / "smoothing").glob("*.sql"))}


def takers(parameter: str) -> list[str]:
    return [name for name, method in methods().items() if parameter in method.parameters]


def _described(path: Path) -> Method:
    header = dict(re.findall(r"\{# (parameters|traits): (.*) #\}", path.read_text("utf-8")))
    parameters = dict(re.findall(r"(\w+) = ([^,]+)", header.get("parameters", "")))
    traits = dict.fromkeys(re.findall(r"\w+", header.get("traits", "")), True)
    return Method(path.stem, parameters, **traits)
