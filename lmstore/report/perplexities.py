"""The report's tables of perplexity by method and order."""

import math
from typing import Any

from duckdb import DuckDBPyConnection

from lmstore.models.estimator import Estimator, has_text
from lmstore.schema import SPLITS
from lmstore.schema.methods import methods
from lmstore.storage.connection import records_of

Table = dict[str, dict[int, dict[str, Any]]]

_SMALL_CORPUS = 2_000_000
_HIGHEST_TUNED_ORDER = 6
"""Each order is fitted by queries of its own, whose planning grows with the store's order."""


def perplexity_tables(session: DuckDBPyConnection, order: int, tokens: int) -> dict[str, Table]:
    """Evaluations by split, method and order, with their `heat` and which is `best`.

    Scoring train and fitting weights are most of the work, so a large corpus goes without.
    """
    if not has_text(session, "train"):
        return {}
    is_small = tokens <= _SMALL_CORPUS
    splits = SPLITS if is_small else SPLITS[1:]
    rows = records_of(session.sql(f"from evaluation where split in {splits}"))
    if is_small and order <= _HIGHEST_TUNED_ORDER and has_text(session, "dev"):
        rows += _tuned_rows(session, order)
    rows.sort(key=lambda row: (row["smoothing"], row["n"]))
    tables: dict[str, Table] = {}
    for split in splits:
        own = [row for row in rows if row["split"] == split]
        # On train the lowest figure is that of the model that has learnt most by heart.
        if split != "train":
            _rank([row for row in own if row["perplexity"] < math.inf])
        for row in own:
            tables.setdefault(split, {}).setdefault(row["smoothing"], {})[row["n"]] = row
    return tables


def _tuned_rows(session: DuckDBPyConnection, order: int) -> list[dict[str, Any]]:
    """The methods that `evaluation` lacks, since their weights are fitted on dev."""
    splits = [split for split in SPLITS if has_text(session, split)]
    return [
        result.row()
        for name, method in methods().items()
        if method.needs_tuning
        for n in range(1, order + 1)
        for result in Estimator(session, order, n, name, {}).evaluate_each(splits)
    ]


def _rank(rows: list[dict[str, Any]]) -> None:
    entropies = [row["cross_entropy"] for row in rows]
    for row in rows:
        row["heat"] = (max(entropies) - row["cross_entropy"]) / (
            max(entropies) - min(entropies) or 1
        )
        row["best"] = row["cross_entropy"] == min(entropies)
