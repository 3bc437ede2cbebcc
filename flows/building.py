"""How lmstore's functions become flows and tasks."""

import errno
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from prefect import Flow, Task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.states import State
from prefect.utilities.annotations import quote

from lmstore.display import markdown, plain
from lmstore.errors import LmstoreError, StoreBusy, is_interruption
from lmstore.flows.server import prefect_server

_RETRY_SECONDS = [1.0, 5.0]
_PASSING = {errno.EAGAIN, errno.EBUSY, errno.EINTR, errno.EIO, errno.ESTALE, errno.ETIMEDOUT}


class SelfServingFlow(Flow[..., Any]):
    """A flow that starts the embedded server if none is configured."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if FlowRunContext.get():
            return super().__call__(*arguments, **options)
        with prefect_server():
            return super().__call__(*arguments, **options)


def flow(name: str) -> Callable[[Callable[..., Any]], SelfServingFlow]:
    return lambda function: SelfServingFlow(
        function, name=name, persist_result=False, validate_parameters=False
    )


def run_task(step: Callable[..., Any], *arguments: Any) -> Any:
    """Runs a step as a task named after it. Only a step marked `repeatable` is retried."""
    task = Task(
        # Quoting keeps Prefect from walking through every object in a plan, in search of futures.
        lambda arguments: step(*arguments),
        name=step.__name__.replace("_", "-"),
        description=step.__doc__,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(_RETRY_SECONDS) if getattr(step, "repeatable", False) else 0,
        retry_delay_seconds=_RETRY_SECONDS,
        retry_condition_fn=_may_pass,
    )
    return task(quote(arguments))


def publish_table(key: str, description: str, rows: Sequence[Mapping[str, Any]]) -> None:
    # Prefect's UI reads the cells as Markdown.
    cells = [
        {
            name: markdown(value) if isinstance(value, str) else plain(value)
            for name, value in row.items()
        }
        for row in rows
    ]
    create_table_artifact(cells, key=f"lmstore-{key}", description=markdown(description))


def _may_pass(_task: object, _run: object, state: State[Any]) -> bool:
    error = state.data
    return isinstance(error, StoreBusy) or (isinstance(error, OSError) and error.errno in _PASSING)


def _without_traceback(record: logging.LogRecord) -> bool:
    """lmstore's own errors, and being stopped, already say all that there is to say."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, LmstoreError) or is_interruption(error):
        record.exc_info = None
    return True


for _logger in ("prefect.flow_runs", "prefect.task_runs", "prefect.engine"):
    logging.getLogger(_logger).addFilter(_without_traceback)
