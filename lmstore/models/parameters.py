"""Checks a choice of smoothing method and parameters."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from lmstore.errors import UsageError, check_choice
from lmstore.schema.methods import methods
from lmstore.settings import listed

DEFAULT_SMOOTHING = "kneser_ney"
_UPPER_BOUNDS = {"discount": 1.0, "alpha": 1.0}


def checked_parameters(smoothing: str, given: Mapping[str, Any], order: int) -> dict[str, Any]:
    check_choice("smoothing", smoothing, methods())
    parameters = {}
    for name, value in given.items():
        if value is None:
            continue
        if name not in methods()[smoothing].parameters:
            takes = ", ".join(methods()[smoothing].parameters) or "none"
            raise UsageError(f"{smoothing} has no parameter {name!r}; it takes {takes}")
        parameters[name] = (
            checked_weights(value, order) if name == "weights" else _positive(name, value)
        )
    return parameters


def shared_out(given: Mapping[str, Any], smoothings: Sequence[str]) -> dict[str, dict[str, Any]]:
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


def checked_weights(values: Any, order: int) -> list[float]:
    weights = numbers("weights", values)
    if len(weights) != order or not (
        min(weights) >= 0 and sum(weights) <= 1 + 1e-9 and sum(weights[1:]) < 1
    ):
        raise UsageError(
            f"weights must be {order} shares, unigrams first, that sum to at most 1 and leave "
            f"something for the unigrams or the uniform distribution, not {values!r}"
        )
    return weights


def _positive(name: str, value: Any) -> float:
    highest = _UPPER_BOUNDS.get(name, math.inf)
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or not (0 < value <= highest and math.isfinite(value))
    ):
        bound = f" and at most {highest:g}" if highest < math.inf else ""
        raise UsageError(f"{name} must be a number above 0{bound}, not {value!r}")
    return float(value)
