"""The experiment flow."""

from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, cast

from prefect import get_run_logger, task
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from lmstore.experiments import runs
from lmstore.experiments.design import Design, load_design
from lmstore.experiments.folds import FoldGroup
from lmstore.experiments.grid import Grid, Row, Tuned
from lmstore.experiments.runs import Run
from lmstore.experiments.summary import paper_rows
from lmstore.flows.building import ONCE, RETRIED, flow, publish_table, whole
from lmstore.models.vocabulary import VocabularyLimit
from lmstore.runtime.budget import Budget
from lmstore.store import Store

# A dict that is no Design gets through, for `load_design` to say what is wrong with it.
Config = Annotated[
    Path | Design | SkipJsonSchema[dict[str, Any]],
    Field(description="A TOML file, or its [experiment] table."),
]


@task(name="score-vocabulary", task_run_name="score-vocabulary-{limit}", **RETRIED)
def score_vocabulary(grid: Grid, limit: VocabularyLimit) -> Tuned:
    """Tunes one vocabulary's models on dev, and scores them on dev and test."""
    return grid.tune(limit)


@task(name="score-fold", task_run_name="score-fold-{fold}", **ONCE)
def score_fold(folds: Iterator[list[Row]], fold: int) -> list[Row]:
    """Scores the next fold of a group. The first also counts the text for all of them."""
    return next(folds)


@task(name="score-share", task_run_name="score-share-{share}", **RETRIED)
def score_share(grid: Grid, tuned: Tuned, share: float) -> list[Row]:
    """Scores one point of the learning curve."""
    return grid.variant_rows(tuned, share)


@task(name="record-run", **RETRIED)
def record_run(store: Path, run: Run, budget: Budget) -> Run:
    """Writes the run and its results into the store."""
    return runs.record_run(store, run, budget)


@flow("lmstore-experiment")
def experiment_flow(
    store: Path, config: Config, memory: str | int | None = None, threads: int | None = None
) -> Run:
    """Runs and records an experiment, from a TOML file or its [experiment] table as a dict."""
    budget, rows = Budget.of(memory, threads), []
    with runs.experimenting(store, load_design(config), budget) as (grid, finished):
        for limit in grid.vocabularies():
            tuned = score_vocabulary(grid, limit)
            rows += tuned.rows
            for variant in grid.variants(limit):
                if isinstance(variant, FoldGroup):
                    with closing(cast(Generator, grid.fold_rows(tuned, variant))) as folds:
                        for fold in variant.folds:
                            rows += score_fold(whole(folds), fold)
                else:
                    rows += score_share(grid, whole(tuned), variant)
        run = finished(rows)
    run = record_run(store, whole(run), budget)
    get_run_logger().info("Recorded run %d, signature %s", run.run_id, run.signature)
    with Store(store) as opened:
        title = f"{run.about['name']}: run {run.run_id}, signature {run.signature}"
        publish_table("experiment", title, paper_rows(opened.connection, [run.run_id]))
    return run
