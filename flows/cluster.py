"""Runs shards as Prefect tasks on Dask. Inputs and results travel as files in a shared folder."""

import logging
import pickle
import uuid
from collections.abc import Callable
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prefect import task
from prefect.context import FlowRunContext
from prefect.futures import PrefectFuture

from lmstore import pipeline
from lmstore.errors import LmstoreError, import_extra
from lmstore.flows.building import ONCE
from lmstore.flows.server import LOOPBACK


@task(name="shard", task_run_name="{stage}", **ONCE)
def run_shard(stage: str, path: str) -> str:
    """Each try writes a file of its own, so Dask may safely run it again when a worker dies."""
    if not Path(path).exists():
        raise LmstoreError(
            f"a worker cannot see {path}: set [cluster] folder to one that all share"
        )
    function, shard = pickle.loads(Path(path).read_bytes())
    return str(_written(Path(path).parent, function(shard)))


@dataclass
class _PendingShard:
    future: PrefectFuture[str]
    path: Path

    def result(self) -> Any:
        output = Path(self.future.result())
        result = pickle.loads(output.read_bytes())
        output.unlink()
        self.path.unlink()
        return result


@dataclass
class DaskCluster:
    """Submits shards to the flow's task runner."""

    slots: int
    shared_folder: Path | None
    flow_context: Context = field(default_factory=copy_context)
    """Submitted from inside a task, a shard would carry all that task's arguments along."""

    def submit(self, folder: Path, function: Callable[[Any], Any], shard: Any) -> _PendingShard:
        path = _written(folder, (function, shard))
        stage = getattr(function, "func", function).__name__.replace("_", "-")
        return _PendingShard(self.flow_context.run(run_shard.submit, stage, str(path)), path)


def dask_runner(config: pipeline.Cluster) -> Any:
    """A task runner on the user's scheduler, or on local workers that listen on loopback only."""
    runner_class = import_extra("prefect_dask", "dask", "[cluster]").DaskTaskRunner
    if config.address:
        return runner_class(address=config.address)
    return runner_class(
        cluster_kwargs={
            "host": LOOPBACK,
            "dashboard_address": f"{LOOPBACK}:0",
            "worker_dashboard_address": f"{LOOPBACK}:0",
            "n_workers": config.workers,
            "threads_per_worker": 1,
            "processes": True,
            "memory_limit": 0,
            "silence_logs": logging.ERROR,
        }
    )


def flow_cluster(config: pipeline.Cluster | None) -> DaskCluster:
    """For the running flow, whose task runner is a `dask_runner`."""
    runner: Any = getattr(FlowRunContext.get(), "task_runner", None)
    try:
        threads = sum(runner.client.nthreads().values())
    except OSError as error:
        raise LmstoreError(
            f"the Dask scheduler at {runner.address} does not answer: "
            "start it, or check [cluster] address"
        ) from error
    # Twice as many shards as threads, so that workers need not wait for the next one.
    return DaskCluster(
        2 * max(threads, 1), Path(config.folder) if config and config.folder else None
    )


def _written(folder: Path, content: object) -> Path:
    path = folder / f"{uuid.uuid4().hex}.pickle"
    with path.open("wb") as file:
        pickle.dump(content, file, pickle.HIGHEST_PROTOCOL)
    return path
