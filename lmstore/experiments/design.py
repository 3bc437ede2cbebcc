"""The [experiment] table: which models to try, and how."""

import os
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, create_model, model_validator

from lmstore.config import Table, checked, read_toml
from lmstore.errors import UsageError, check_choice
from lmstore.models.parameters import DEFAULT_SMOOTHING, checked_parameters
from lmstore.schema.methods import methods, parameter_users
from lmstore.settings import MAX_ORDER


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _distinct(values: list[Any]) -> list[Any]:
    if not values:
        raise UsageError("the list is empty: give at least one value")
    return list(dict.fromkeys(values))


def _method(name: str) -> str:
    check_choice("smoothing", name, methods())
    if methods()[name].scores_only:
        raise UsageError(f"{name} has no perplexity to compare: leave it out")
    return name


_LIST = BeforeValidator(_as_list), AfterValidator(_distinct)
Counts = Annotated[list[Annotated[int, Field(ge=1)]], *_LIST]
Numbers = Annotated[list[float], *_LIST]

_USERS = {
    name: comparable
    for name, users in parameter_users().items()
    if (comparable := [method for method in users if not method.scores_only])
}
_PARAMETER_KEYS: dict[str, Any] = {
    name: (list[float] if users[0].parameters[name].is_list else Numbers, [])
    for name, users in _USERS.items()
}
_Parameters: Any = create_model("Parameters", __base__=Table, **_PARAMETER_KEYS)


class Design(_Parameters):
    """These keys, and one for each parameter that a smoothing method declares."""

    name: str = "experiment"
    orders: Annotated[list[Annotated[int, Field(ge=1, le=MAX_ORDER)]], *_LIST] = []
    """By default, the store's order."""
    smoothing: Annotated[list[Annotated[str, AfterValidator(_method)]], *_LIST] = [
        DEFAULT_SMOOTHING
    ]
    min_count: Counts = []
    vocabulary_size: Counts = []
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    learning_curve: Annotated[list[Annotated[float, Field(gt=0, le=1)]], *_LIST] = []
    bootstrap: Annotated[int, Field(ge=100, le=100_000)] = 1000
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0

    @model_validator(mode="after")
    def _parameters_fit_methods(self) -> Self:
        for name, users in _USERS.items():
            names = [method.name for method in users]
            if getattr(self, name) and not set(names) & set(self.smoothing):
                raise UsageError(
                    f"{name} is a parameter of {' and '.join(names)}: "
                    f"add that to smoothing, or drop {name}"
                )
        for smoothing in self.smoothing:
            for parameters in self.candidates(smoothing):
                # The store's order is not known yet, but a list has a value for each order.
                lengths = [len(each) for each in parameters.values() if isinstance(each, list)]
                for order in self.orders or lengths or [MAX_ORDER]:
                    checked_parameters(smoothing, parameters, order)
        return self

    def candidates(self, smoothing: str) -> Iterator[dict[str, Any]]:
        """Every combination of the method's listed parameter values."""
        grid = {
            name: [values] if parameter.is_list else values
            for name, parameter in methods()[smoothing].parameters.items()
            if (values := getattr(self, name))
        }
        return (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))

    def record(self) -> dict[str, Any]:
        return {name: value for name, value in self.model_dump().items() if value not in (None, [])}


def load_design(config: "str | os.PathLike[str] | Mapping[str, Any] | Design") -> Design:
    """From a TOML file's [experiment] table, or from that table as a dictionary."""
    if isinstance(config, Design):
        return config
    if isinstance(config, Mapping):
        return checked(Design, dict(config), "the config", "experiment")
    tables = read_toml(config)
    if "experiment" not in tables:
        raise UsageError(f"{config} has no [experiment] table: put the keys under that heading")
    return checked(Design, tables["experiment"], config, "experiment")
