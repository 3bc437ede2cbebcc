"""Runs shards as Prefect tasks on Dask. Inputs and results travel as files in a shared folder."""

import logging
import pickle
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture

from lmstore import pipeline
from lmstore.errors import LmstoreError, import_extra
from lmstore.flows.server import LOOPBACK


@task(name="shard", task_run_name="{stage}", cache_policy=NO_CACHE, persist_result=False)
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
    runner: Any
    slots: int
    shared_folder: Path | None
    flow_context: Context = field(default_factory=copy_context)
    """Submitted from inside a task, a shard would carry all that task's arguments along."""

    def submit(self, folder: Path, function: Callable[[Any], Any], shard: Any) -> _PendingShard:
        path = _written(folder, (function, shard))
        stage = getattr(function, "func", function).__name__.replace("_", "-")
        parameters = {"stage": stage, "path": str(path)}
        return _PendingShard(self.flow_context.run(self.runner.submit, run_shard, parameters), path)


@contextmanager
def dask_cluster(config: pipeline.Cluster) -> Iterator[DaskCluster]:
    runner_class = import_extra("prefect_dask", "dask", "[cluster]").DaskTaskRunner
    if config.address:
        runner = runner_class(address=config.address)
    else:
        local = {
            "host": LOOPBACK,
            "dashboard_address": f"{LOOPBACK}:0",
            "worker_dashboard_address": f"{LOOPBACK}:0",
        }
        workers = {
            "n_workers": config.workers,
            "threads_per_worker": 1,
            "processes": True,
            "memory_limit": 0,
        }
        runner = runner_class(cluster_kwargs={**local, **workers, "silence_logs": logging.ERROR})
    with runner:
        try:
            threads = sum(runner.client.nthreads().values())
        except OSError as error:
            raise LmstoreError(
                f"the Dask scheduler at {config.address} does not answer: "
                "start it, or check [cluster] address"
            ) from error
        # Twice as many shards as threads, so that workers need not wait for the next one.
        yield DaskCluster(
            runner, 2 * max(threads, 1), Path(config.folder) if config.folder else None
        )


def _written(folder: Path, content: object) -> Path:
    path = folder / f"{uuid.uuid4().hex}.pickle"
    with path.open("wb") as file:
        pickle.dump(content, file, pickle.HIGHEST_PROTOCOL)
    return path
