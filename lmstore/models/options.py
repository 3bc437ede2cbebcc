"""The options that choose a model, typed so that an editor or mypy catches a misspelt one.

The methods' own files declare their parameters, with defaults and bounds. Only names are here.
"""

from collections.abc import Iterable, Sequence
from typing import TypedDict

from lmstore.options import BudgetOptions, TextOptions


class EstimateOptions(TypedDict, total=False):
    """A smoothing method's parameters, and limits on the vocabulary."""

    k: float | None
    discount: float | None
    alpha: float | None
    weights: Sequence[float] | str | None
    min_count: int | None
    vocabulary_size: int | None
    vocabulary: Iterable[str] | None


class ModelOptions(EstimateOptions, total=False):
    """All that chooses one of a store's models."""

    order: int | None
    smoothing: str


class LoadOptions(ModelOptions, TextOptions, BudgetOptions, total=False):
    """The options of `load_model`."""

    partial: bool
