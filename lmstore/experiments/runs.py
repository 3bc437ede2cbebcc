"""Runs an experiment and records it; reruns one and compares."""

import json
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from lmstore.errors import LmstoreError
from lmstore.experiments.design import Design, load_design
from lmstore.experiments.grid import Grid, Row
from lmstore.experiments.provenance import provenance
from lmstore.runtime.budget import Budget
from lmstore.runtime.workspace import temporary_workspace
from lmstore.schema import tables
from lmstore.storage.bookkeeping import add, read
from lmstore.storage.connection import open_for_reading
from lmstore.storage.draft import drafting
from lmstore.storage.runs import (
    RunDocuments,
    has_documents,
    present_documents,
    record_documents,
    recorded_run,
    restore_documents,
)
from lmstore.storage.upkeep import LAST_RUN, next_number

_DUCKDB_SHARE = 0.45
"""Less of the budget than a reader takes, since an experiment counts as well."""
_TOLERANCE = 1e-9
_IDENTITY = ("vocabulary", "train_share", "fold", "split", "n", "smoothing")


@dataclass(frozen=True)
class Run:
    """An experiment's row of `runs` and its rows of `results`."""

    about: Row
    results: list[Row]
    documents: RunDocuments = field(compare=False)

    def __repr__(self) -> str:
        number = f" {self.run_id}" if "run_id" in self.about else ""
        size = f"{len(self.results)} results"
        return f"<lmstore run{number}: {self.about['name']}, {size}, signature {self.signature}>"

    @property
    def run_id(self) -> int:
        return self.about["run_id"]

    @property
    def signature(self) -> str:
        return self.about["signature"]


def experiment(
    store: str | os.PathLike[str],
    config: Any,
    memory: str | int | None = None,
    threads: int | None = None,
) -> Run:
    """Runs and records an experiment, from a TOML file or its [experiment] table as a dict."""
    path, budget = Path(store), Budget.of(memory, threads)
    return record_run(path, score_models(path, load_design(config), budget), budget)


@contextmanager
def experimenting(
    store: Path, design: Design, budget: Budget
) -> Iterator[tuple[Grid, Callable[[list[Row]], Run]]]:
    """A grid on a snapshot, and the function that makes a Run of its rows. It holds no lock."""
    started_at = datetime.now(UTC)
    session, settings = open_for_reading(store, budget, _DUCKDB_SHARE)
    with session, temporary_workspace(budget) as workspace:
        about, documents = provenance(session, settings, design), present_documents(session)

        def finished(results: list[Row]) -> Run:
            seconds = (datetime.now(UTC) - started_at).total_seconds()
            timing = {"started_at": started_at.replace(tzinfo=None), "seconds": seconds}
            return Run(about | timing, results, documents)

        yield Grid(session, settings, design, workspace), finished


def score_models(store: Path, design: Design, budget: Budget) -> Run:
    with experimenting(store, design, budget) as (grid, finished):
        return finished(grid.rows(recount=False))


def record_run(store: Path, run: Run, budget: Budget) -> Run:
    with drafting(store, budget) as draft:
        if draft.published is None:
            raise LmstoreError(f"{store} was deleted during the experiment: build it again")
        draft.begin(draft.published.settings.order)
        # An ingest took text away meanwhile, and this run could never be reproduced without it.
        if not has_documents(draft.connection, run.documents):
            run = score_models(store, load_design(json.loads(run.about["config"])), budget)
        number = {"run_id": next_number(draft.connection, LAST_RUN)}
        run = Run(number | run.about, [number | row for row in run.results], run.documents)
        add(draft.connection, tables.runs, [run.about])
        add(draft.connection, tables.results, run.results)
        record_documents(draft.connection, run.run_id, run.documents)
        draft.publish()
    return run


def reproduce(
    store: str | os.PathLike[str],
    run_id: int,
    memory: str | int | None = None,
    threads: int | None = None,
) -> list[Row]:
    """Recomputes a run from the token stream. Each row says if a result `matches` its record."""
    budget = Budget.of(memory, threads)
    session, settings = open_for_reading(Path(store), budget, _DUCKDB_SHARE)
    with session, temporary_workspace(budget) as workspace:
        config = json.loads(recorded_run(session, run_id)["config"])
        recorded = read(session, tables.results.select().filter_by(run_id=run_id))
        restore_documents(session, run_id)
        fresh = Grid(session, settings, load_design(config), workspace).rows(recount=True)
    by_identity = {_identity(row): row for row in fresh}
    return [_compared(row, by_identity.get(_identity(row), {})) for row in recorded]


def _identity(row: Row) -> tuple[Any, ...]:
    return tuple(row[column] for column in _IDENTITY)


def _compared(recorded: Row, fresh: Row) -> Row:
    # A difference of two perplexities is only as exact as they are.
    slack = _TOLERANCE * recorded["perplexity"] if recorded["perplexity"] < math.inf else 0
    matches = bool(fresh) and all(
        _agree(recorded[column], now, slack if column.startswith("difference") else 0)
        if column != "parameters"
        else _agree(
            list(json.loads(recorded[column]).values()), list(json.loads(now).values()), _TOLERANCE
        )
        for column, now in fresh.items()
    )
    perplexities = {"recorded": recorded["perplexity"], "recomputed": fresh.get("perplexity")}
    return {column: recorded[column] for column in _IDENTITY} | perplexities | {"matches": matches}


def _agree(then: Any, now: Any, slack: float) -> bool:
    if isinstance(then, list) and isinstance(now, list):
        return len(then) == len(now) and all(
            _agree(*pair, slack) for pair in zip(then, now, strict=True)
        )
    if isinstance(then, float) and isinstance(now, float):
        return math.isclose(then, now, rel_tol=_TOLERANCE, abs_tol=slack)
    return bool(then == now)
