"""The report's tables of perplexity by method and order."""

import math
from typing import Any

from duckdb import DuckDBPyConnection

from lmstore.schema import SPLITS
from lmstore.storage.connection import records_of, value

Table = dict[str, dict[int, dict[str, Any]]]

_SMALL_CORPUS = 2_000_000


def perplexity_tables(session: DuckDBPyConnection, tokens: int) -> dict[str, Table]:
    """Rows of `evaluation` by split, method and order, with their `heat` and which is `best`.

    Scoring train is most of the work and says the least, so a large corpus goes without.
    """
    if not value(session, "select sum(train_count) from lm_counts_1"):
        return {}
    splits = SPLITS if tokens <= _SMALL_CORPUS else SPLITS[1:]
    rows = records_of(session.sql(f"from evaluation where split in {splits} order by smoothing, n"))
    tables: dict[str, Table] = {}
    for split in splits:
        own = [row for row in rows if row["split"] == split]
        # On train the lowest figure is that of the model that has learnt most by heart.
        if split != "train":
            _rank([row for row in own if row["perplexity"] < math.inf])
        for row in own:
            tables.setdefault(split, {}).setdefault(row["smoothing"], {})[row["n"]] = row
    return tables


def _rank(rows: list[dict[str, Any]]) -> None:
    entropies = [row["cross_entropy"] for row in rows]
    for row in rows:
        row["heat"] = (max(entropies) - row["cross_entropy"]) / (
            max(entropies) - min(entropies) or 1
        )
        row["best"] = row["cross_entropy"] == min(entropies)
