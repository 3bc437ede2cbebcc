"""The ingest flow."""

import os
from functools import partial
from typing import Any

from prefect import get_run_logger

from lmstore.display import visible
from lmstore.flows.building import SelfServingFlow, publish_table, run_task
from lmstore.ingestion.job import run_ingest
from lmstore.ingestion.request import Request, SourcesRejected, Summary
from lmstore.runtime.workspace import Cluster


class _Prepared:
    """A request that Prefect neither looks into nor sends to its server."""

    __slots__ = ("request",)

    def __init__(self, request: Request) -> None:
        self.request = request


class _IngestFlow(SelfServingFlow):
    """Prefect uses up iterators among a flow's parameters, and sends the rest to its server."""

    def __call__(self, store: Any, paths: Any = (), **options: Any) -> Any:  # type: ignore[override]
        calling = {key: options.pop(key) for key in ("return_state", "wait_for") if key in options}
        return super().__call__(store, _Prepared(Request.of(store, paths, **options)), **calling)


@partial(_IngestFlow, name="lmstore-ingest", persist_result=False, validate_parameters=False)
def ingest_flow(store: str | os.PathLike[str], paths: Any = (), **options: Any) -> Summary:
    """Ingests files and folders. It takes the arguments of `lmstore.ingest`."""
    prepared = isinstance(paths, _Prepared)
    summary = ingest_in_tasks(paths.request if prepared else Request.of(store, paths, **options))
    if summary.rejections:
        raise SourcesRejected(summary)
    return summary


def ingest_in_tasks(request: Request, cluster: Cluster | None = None) -> Summary:
    try:
        summary = run_ingest(request, run_task, cluster)
    except SourcesRejected as error:
        summary = error.summary
    logger = get_run_logger()
    logger.info(
        "Sources: %s", ", ".join(f"{count} {name}" for name, count in summary.row().items())
    )
    for note in summary.notes:
        logger.info("%s", visible(note))
    publish_table("ingest", f"Ingest into {request.store}", [summary.row()])
    if summary.rejections:
        rows = [{"source": name, "reason": reason} for name, reason in summary.rejections.items()]
        publish_table("rejections", "Sources that could not be read", rows[:1000])
    return summary
