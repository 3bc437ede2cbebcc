"""The experiment flow."""

import os
from pathlib import Path
from typing import Any

from prefect import get_run_logger

from lmstore.experiments.design import load_design
from lmstore.experiments.runs import Run, record_run, score_models
from lmstore.experiments.summary import paper_rows
from lmstore.flows.building import flow, publish_table, run_task
from lmstore.runtime.budget import Budget
from lmstore.store import Store


@flow("lmstore-experiment")
def experiment_flow(
    store: str | os.PathLike[str],
    config: Any,
    memory: str | int | None = None,
    threads: int | None = None,
) -> Run:
    """Runs and records an experiment, from a TOML file or its [experiment] table as a dict."""
    path, budget = Path(store), Budget.of(memory, threads)
    scores = run_task(score_models, path, load_design(config), budget)
    run: Run = run_task(record_run, path, scores, budget)
    get_run_logger().info("Recorded run %d, signature %s", run.run_id, run.signature)
    with Store(path) as opened:
        title = f"{run.about['name']}: run {run.run_id}, signature {run.signature}"
        publish_table("experiment", title, paper_rows(opened.connection, [run.run_id]))
    return run
