"""Turns the SQL templates into SQL for a store of a given order."""

from functools import cache

import jinja2

from . import END, FOLDER, SPLITS, START, UNKNOWN
from .methods import DEFAULT_SMOOTHING, EVIDENCE, Names, methods, parameter_users


def render(template: str, order: int, **variables: object) -> str:
    orders = list(range(1, order + 1))
    return _environment().get_template(template).render(order=order, orders=orders, **variables)


def _words(first: int, last: int) -> Names:
    """words(1, 3) prints as `w1, w2, w3`, and can be looped over."""
    return Names(f"w{place}" for place in range(first, last + 1))


def _split_count(split: str) -> str:
    """A count row's count in the split that an SQL expression names."""
    cases = " ".join(f"when '{name}' then {name}_count" for name in SPLITS)
    total = "train_count::bigint + dev_count + test_count"
    return f"case {split} {cases} when 'all' then {total} end"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    every = list(methods().values())
    environment.globals.update(
        UNKNOWN=UNKNOWN,
        START=START,
        END=END,
        EVIDENCE=EVIDENCE,
        DEFAULT_SMOOTHING=DEFAULT_SMOOTHING,
        splits=list(SPLITS),
        methods=every,
        untuned_methods=[each for each in every if not (each.needs_tuning or each.scores_only)],
        backoff_methods=[each for each in every if "lower_mass" in each.arguments],
        parameter_users=parameter_users(),
        words=_words,
        split_count=_split_count,
    )
    return environment
