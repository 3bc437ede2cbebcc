"""The pipeline flow: ingest, evaluate, then any experiment and report that the file asks for."""

import os
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lmstore.experiments.runs import Run
from lmstore.flows.building import flow, publish_table, run_task
from lmstore.flows.cluster import dask_cluster
from lmstore.flows.experiment import experiment_flow
from lmstore.flows.ingest import ingest_in_tasks
from lmstore.ingestion.request import Request, SourcesRejected, Summary
from lmstore.models.estimator import has_text
from lmstore.pipeline import load_pipeline
from lmstore.runtime.progress import repeatable
from lmstore.schema import SPLITS
from lmstore.store import Store


@dataclass(frozen=True)
class Outcome:
    summary: Summary
    evaluation: list[dict[str, Any]]
    """The default model on dev and test, where they have text."""
    run: Run | None


@flow("lmstore-pipeline")
def pipeline_flow(path: str | os.PathLike[str]) -> Outcome:
    """Runs a pipeline file once. A rejected source fails the run, after all the rest is done."""
    pipeline = load_pipeline(path)
    request = pipeline.request(Path(path))
    with dask_cluster(pipeline.cluster) if pipeline.cluster else nullcontext() as cluster:
        summary = ingest_in_tasks(request, cluster)
    evaluation, run = [], None
    if request.store.exists():
        evaluation = run_task(evaluate, request)
        publish_table("evaluation", f"Perplexity in {request.store}", evaluation)
        if pipeline.experiment:
            run = experiment_flow(
                pipeline.store, pipeline.experiment.record(), request.memory, request.threads
            )
        if pipeline.report:
            run_task(write_report, request, pipeline.report)
    if summary.rejections:
        raise SourcesRejected(summary)
    return Outcome(summary, evaluation, run)


@repeatable
def evaluate(request: Request) -> list[dict[str, Any]]:
    with Store(request.store, request.memory, request.threads) as store:
        train, dev, test = (has_text(store.connection, split) for split in SPLITS)
        return [result.row() for result in store.evaluate()] if train and (dev or test) else []


@repeatable
def write_report(request: Request, path: str) -> None:
    with Store(request.store, request.memory, request.threads) as store:
        store.report(path)
