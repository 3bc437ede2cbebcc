"""Turns the SQL templates into SQL for a store of a given order."""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import product

import jinja2

from . import END, FOLDER, SPLITS, START, UNKNOWN
from .methods import methods, takers


def render(template: str, order: int, **variables: object) -> str:
    orders = list(range(1, order + 1))
    return _environment().get_template(template).render(order=order, orders=orders, **variables)


def _words(first: int, last: int, letter: str = "w") -> list[str]:
    return [f"{letter}{place}" for place in range(first, last + 1)]


def _each(items: Iterable[object], pattern: str, separator: str = ", ") -> str:
    return separator.join(pattern.format(item) for item in items)


def _matching(left: str, columns: list[str], right: str) -> str:
    """A join condition: these columns of `left` are the words w1, w2... of `right`."""
    pairs = (f"{left}.{column} = {right}.w{place}" for place, column in enumerate(columns, 1))
    return " and ".join(pairs) or "true"


def _split_count(split: str) -> str:
    """A count row's count in the split that an SQL expression names."""
    cases = _each(SPLITS, "when '{0}' then {0}_count", " ")
    total = "train_count::bigint + dev_count + test_count"
    return f"case {split} {cases} when 'all' then {total} end"


def _declared(parameters: Mapping[str, str]) -> str:
    return "".join(f", {name} := {default}" for name, default in parameters.items())


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER), trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        commas=", ".join,
        each=_each,
        declared=_declared,
        passed=lambda parameters: _each(parameters, ", {0} := {0}", ""),
    )
    every = methods().values()
    environment.globals.update(
        UNKNOWN=UNKNOWN,
        START=START,
        END=END,
        splits=list(SPLITS),
        methods=methods(),
        untuned=[each.name for each in every if not (each.needs_tuning or each.scores_only)],
        all_parameters={name: sql for each in every for name, sql in each.parameters.items()},
        takers=takers,
        words=_words,
        matching=_matching,
        split_count=_split_count,
        product=product,
    )
    return environment
