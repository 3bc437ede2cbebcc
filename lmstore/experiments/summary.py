"""An experiment's results as the table that a paper would print."""

import json
from collections.abc import Sequence
from typing import Any

from duckdb import DuckDBPyConnection

from lmstore.display import readable
from lmstore.storage.connection import records_of


def summary_rows(session: DuckDBPyConnection, run_ids: Sequence[int]) -> list[dict[str, Any]]:
    """The rows of `result_summary` for these runs."""
    query = "from result_summary where list_contains(?::integer[], run_id)"
    return records_of(session.sql(query, params=[list(run_ids)]))


def method_name(smoothing: str, parameters: dict[str, Any]) -> str:
    """A method with its parameters, such as `laplace (k=0.5)`."""
    listed = ", ".join(f"{name}={_short(value)}" for name, value in parameters.items())
    return f"{smoothing} ({listed})" if listed else smoothing


def paper_rows(session: DuckDBPyConnection, run_ids: Sequence[int]) -> list[dict[str, Any]]:
    """One row per model, with each interval beside its figure, and no column that says nothing."""
    rows = list(map(_paper_row, summary_rows(session, run_ids)))
    dull: dict[str, set[Any]] = {
        "run": {run_ids[0]},
        "vocabulary": {"full"},
        "train": {"100%"},
        "difference [95%]": {None, "0.00"},
    }
    shown = [
        name
        for name in (rows[0] if rows else ())
        if {row[name] for row in rows} - dull.get(name, {None})
    ]
    return [{name: row[name] for name in shown} for row in rows]


def _paper_row(row: dict[str, Any]) -> dict[str, Any]:
    def with_interval(name: str) -> str | None:
        if row[name] in (None, 0, float("inf")) or row[f"{name}_low"] is None:
            return None if row[name] is None else _figure(row[name])
        return (
            f"{_figure(row[name])} [{_figure(row[f'{name}_low'])}, {_figure(row[f'{name}_high'])}]"
        )

    spread = f" ± {_figure(row['folds_sd'])}" if row["folds_sd"] is not None else ""
    return {
        "run": row["run_id"],
        "vocabulary": row["vocabulary"],
        "train": f"{100 * row['train_share']:g}%",
        "size": row["vocabulary_size"],
        "oov": f"{row['oov_rate']:.1%}",
        "n": row["n"],
        "smoothing": method_name(row["smoothing"], json.loads(row["parameters"])),
        "chosen": "yes" if row["chosen"] else None,
        "dev": row["dev"] and _figure(row["dev"]),
        "test [95%]": with_interval("test"),
        "difference [95%]": with_interval("difference"),
        "folds": row["folds_mean"] and _figure(row["folds_mean"]) + spread,
        "seen in train": f"{row['seen_in_train']:.1%}",
    }


def _figure(number: float) -> str:
    return f"{number:.2f}"


def _short(value: float | list[float]) -> str:
    return "/".join(f"{each:.2f}" for each in value) if isinstance(value, list) else readable(value)
