"""The smoothing methods: one per file in smoothing/. docs/smoothing.md describes those files."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from . import FOLDER

DEFAULT_SMOOTHING = "kneser_ney"
EVIDENCE = (
    "count",
    "total",
    "followers",
    *(f"followers_{count}" for count in range(1, 6)),
    "followers_3_plus",
    "pruned",
)
"""The columns of model/evidence.sql, which has each for plain and for adjusted counts."""
_OF_THE_ORDER = ("length", "vocabulary_size")
_OF_THE_ORDER_BELOW = ("lower", "lower_mass")


class Names(list[str]):
    """Prints as a list does in SQL: `w1, w2`."""

    def __str__(self) -> str:
        return ", ".join(self)


@dataclass(frozen=True)
class Parameter:
    name: str
    help: str
    bounds: str
    """An SQL condition on the parameter, which may use `model_order`."""
    must_be: str
    """The bounds in words."""
    default: float | list[float] | None = field(default=None, hash=False)
    is_list: bool = False

    @property
    def sql_type(self) -> str:
        return "double[]" if self.is_list else "double"

    @property
    def valid(self) -> str:
        """An SQL condition that holds the bounds."""
        numbers = f'"{self.name}"' if self.is_list else f'["{self.name}"]'
        finite = f"list_bool_and([coalesce(isfinite(x), false) for x in {numbers}])"
        return f"coalesce({finite} and ({self.bounds}), false)"

    @property
    def sql_default(self) -> str:
        return self.literal(self.default)

    def literal(self, value: float | list[float] | None) -> str:
        # In quotes, DuckDB does not take a number for a decimal.
        return f"{'null' if value is None else repr(str(value))}::{self.sql_type}"


@dataclass(frozen=True)
class Method:
    name: str
    arguments: tuple[str, ...]
    """Those of its formula, the macro lm_NAME."""
    parameters: dict[str, Parameter] = field(default_factory=dict)
    adjusted_counts: bool = False
    """Below the top order, it reads Kneser-Ney's adjusted counts."""
    top_order_only: bool = False
    """The lower orders say nothing, so a short context needs a model of lower order."""
    gives_zeros: bool = False
    needs_tuning: bool = False
    scores_only: bool = False
    """Its scores do not sum to 1."""

    @property
    def estimates(self) -> list[str]:
        """The arguments that are columns of the macro lm_NAME_estimates."""
        others = {*EVIDENCE, *_OF_THE_ORDER, *_OF_THE_ORDER_BELOW, *self.parameters}
        return [name for name in self.arguments if name not in others]

    @property
    def as_top(self) -> "Formula":
        return Formula(self, adjusted=False)

    @property
    def as_lower(self) -> "Formula":
        return Formula(self, self.adjusted_counts)

    @property
    def formulas(self) -> list["Formula"]:
        return [self.as_top, self.as_lower] if self.adjusted_counts else [self.as_top]


@dataclass(frozen=True)
class Formula:
    """A method's formula, applied to one kind of count."""

    method: Method
    adjusted: bool

    @property
    def kind(self) -> str:
        return "adjusted_" if self.adjusted else ""

    @property
    def name(self) -> str:
        return self.kind + self.method.name

    @property
    def columns(self) -> Names:
        """The columns of lm_models that are its arguments."""
        return Names(map(self._column, self.method.arguments))

    @property
    def columns_if_unseen(self) -> Names:
        """The same for a word that has count 0, and the uniform probability at the order below."""
        fixed = {"count": "0", "lower": "1 / vocabulary_size"}
        return Names(fixed.get(name, self._column(name)) for name in self.method.arguments)

    def _column(self, argument: str) -> str:
        if argument in _OF_THE_ORDER:
            return argument
        if argument in EVIDENCE:
            return self.kind + argument
        return f"{self.name if argument in self.method.estimates else self.method.name}_{argument}"


@cache
def methods() -> dict[str, Method]:
    return {path.stem: _described(path) for path in sorted((FOLDER / "smoothing").glob("*.sql"))}


def parameter_users() -> dict[str, list[Method]]:
    """For each name of a parameter, the methods that have one of that name."""
    users: dict[str, list[Method]] = {}
    for method in methods().values():
        for name in method.parameters:
            users.setdefault(name, []).append(method)
    return users


def without_comments(sql: str) -> str:
    return re.sub(r"('[^']*')|--[^\n]*|/\*.*?\*/", r"\1", sql, flags=re.S)


def _described(path: Path) -> Method:
    sql = path.read_text("utf-8")
    formula = re.search(
        rf"\bmacro\s+lm_{path.stem}\s*\((.*?)\)", without_comments(sql), re.I | re.S
    )
    if not formula:
        raise ValueError(f"{path} has no formula: create the macro lm_{path.stem} in it")
    header = re.search(r"/\* *declare\b(.*?)\*/", sql, re.I | re.S)
    try:
        traits = tomllib.loads(header[1] if header else "")
        parameters = {
            name: Parameter(name, **keys) for name, keys in traits.pop("parameters", {}).items()
        }
        arguments = tuple(re.findall(r"\w+", formula[1].lower()))
        return Method(path.stem, arguments, parameters, **traits)
    except (tomllib.TOMLDecodeError, TypeError) as error:
        raise ValueError(f"{path} has a faulty declaration: {error}") from error
