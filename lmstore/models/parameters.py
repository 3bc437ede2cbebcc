"""Checks a choice of smoothing method and parameters against what the method's file declares."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

from lmstore.errors import UsageError, check_choice
from lmstore.schema.methods import DEFAULT_SMOOTHING as DEFAULT_SMOOTHING
from lmstore.schema.methods import Parameter, methods
from lmstore.settings import listed


def checked_parameters(smoothing: str, given: Mapping[str, Any], order: int) -> dict[str, Any]:
    """The parameters that have a value, as floats or lists of them."""
    check_choice("smoothing", smoothing, methods())
    declared = methods()[smoothing].parameters
    parameters = {}
    for name, value in given.items():
        if value is None:
            continue
        if name not in declared:
            takes = ", ".join(declared) or "none"
            raise UsageError(f"{smoothing} has no parameter {name!r}; it takes {takes}")
        parameters[name] = _checked(declared[name], value, order)
    return parameters


def parameters_by_method(
    given: Mapping[str, Any], smoothings: Sequence[str]
) -> dict[str, dict[str, Any]]:
    """Each method's part of the parameters. One that no method takes goes to all, to be refused."""
    for smoothing in smoothings:
        check_choice("smoothing", smoothing, methods())
    taken = {name for smoothing in smoothings for name in methods()[smoothing].parameters}
    return {
        smoothing: {
            name: value
            for name, value in given.items()
            if name in methods()[smoothing].parameters or name not in taken
        }
        for smoothing in smoothings
    }


def numbers(name: str, values: Any) -> list[float]:
    try:
        return [float(value) for value in listed(values)]
    except (TypeError, ValueError):
        raise UsageError(f"{name} must be numbers such as 0.2,0.8, not {values!r}") from None


def _checked(parameter: Parameter, value: Any, order: int) -> float | list[float]:
    number: float | list[float] | None = None
    if parameter.is_list:
        number = numbers(parameter.name, value)
    elif isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
    if number is None or not _within_bounds(parameter, parameter.literal(number), order):
        raise UsageError(f"{parameter.name} must be {parameter.must_be}, not {value!r}")
    return number


@lru_cache(1000)
def _within_bounds(parameter: Parameter, literal: str, order: int) -> bool:
    """The bounds are SQL, so that the macros and Python cannot disagree."""
    import duckdb

    values = f'select {literal} as "{parameter.name}", {order} as model_order'
    with duckdb.connect(config={"threads": 1}) as connection:
        return bool(
            connection.execute(f"select {parameter.valid} from ({values})").fetchall()[0][0]
        )
