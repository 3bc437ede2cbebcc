"""The pipeline flow: ingest, check and publish, then evaluate, and any experiment and report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from prefect import get_run_logger, task
from pydantic import Field

from lmstore.experiments.runs import Run
from lmstore.flows import tasks
from lmstore.flows.building import RETRIED, flow, publish_table, whole
from lmstore.flows.cluster import dask_runner, flow_cluster
from lmstore.flows.experiment import experiment_flow
from lmstore.ingestion.job import ingesting
from lmstore.ingestion.request import Request, SourcesRejected, Summary
from lmstore.models.estimator import has_text
from lmstore.monitoring.digest import Digest
from lmstore.pipeline import load_alerts, load_pipeline
from lmstore.schema import SPLITS
from lmstore.store import Store


@dataclass(frozen=True)
class Outcome:
    """What one run of a pipeline did."""

    store: Path
    summary: Summary
    digest: Digest | None
    """None unless the run changed the text of an existing store."""
    evaluation: list[dict[str, Any]]
    """The default model on dev and test, where they have text."""
    run: Run | None


@task(name="evaluate", **RETRIED)
def evaluate(request: Request) -> list[dict[str, Any]]:
    """Scores the default model on dev and test."""
    with Store(request.store, request.memory, request.threads) as store:
        train, dev, test = (has_text(store.connection, split) for split in SPLITS)
        rows = [result.row() for result in store.evaluate()] if train and (dev or test) else []
    publish_table("evaluation", f"Perplexity in {request.store}", rows)
    return rows


@task(name="write-report", **RETRIED)
def write_report(request: Request, path: str) -> None:
    """Writes the HTML report, in the place of the last one."""
    with Store(request.store, request.memory, request.threads) as store:
        store.report(path)


@flow("lmstore-pipeline")
def pipeline_flow(
    path: Annotated[Path, Field(description="The pipeline's TOML file.")],
    force: Annotated[bool, Field(description="Publish the batch although a check fails.")] = False,
) -> Outcome:
    """Runs a pipeline file once. A rejected source fails the run, after all the rest is done."""
    alerts = load_alerts(path, get_run_logger().warning)
    with alerts.on_failure():
        pipeline = load_pipeline(path)
        request = pipeline.request(path)
        if pipeline.cluster:
            on_dask = cluster_flow.with_options(task_runner=dask_runner(pipeline.cluster))
            summary, digest = on_dask(path, force)
        else:
            with ingesting(request) as job:
                summary, digest = tasks.ingest(job, pipeline.checks, force)
        evaluation, run = [], None
        if request.store.exists():
            evaluation = evaluate(whole(request))
            if design := pipeline.experiment:
                run = experiment_flow(request.store, design, request.memory, request.threads)
            if pipeline.report:
                write_report(whole(request), pipeline.report)
        if summary.rejections:
            raise SourcesRejected(summary)
    alerts.succeeded()
    return Outcome(request.store, summary, digest, evaluation, run)


@flow("lmstore-cluster")
def cluster_flow(path: Path, force: bool) -> tuple[Summary, Digest | None]:
    """A pipeline's ingest, with its shards on this flow's task runner.

    A flow's parameters travel to the workers, so it is given the file's path and not its content.
    """
    pipeline = load_pipeline(path)
    with ingesting(pipeline.request(path), flow_cluster(pipeline.cluster)) as job:
        return tasks.ingest(job, pipeline.checks, force)
