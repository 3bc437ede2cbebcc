"""What all of lmstore's flows and tasks have in common."""

import errno
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

from prefect import Flow
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.states import State
from prefect.utilities.annotations import opaque

from lmstore.display import markdown, plain
from lmstore.errors import LmstoreError, StoreBusy, is_interruption
from lmstore.flows.server import prefect_server

Value = TypeVar("Value")

_PASSING = {errno.EAGAIN, errno.EBUSY, errno.EINTR, errno.EIO, errno.ESTALE, errno.ETIMEDOUT}


def _may_pass(_task: object, _run: object, state: State[Any]) -> bool:
    error = state.data
    return isinstance(error, StoreBusy) or (isinstance(error, OSError) and error.errno in _PASSING)


ONCE: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False, "retries": 0}
"""Options for a task. Its result may hold corpus text, and never leaves the process."""
RETRIED: dict[str, Any] = {
    **ONCE,
    "retries": 2,
    "retry_delay_seconds": [1, 5],
    "retry_condition_fn": _may_pass,
}
"""Options for a task that leaves its inputs unchanged when it fails."""


class SelfServingFlow(Flow[..., Any]):
    """A flow that starts the embedded server if none is configured."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if FlowRunContext.get():
            return super().__call__(*arguments, **options)
        with prefect_server():
            return super().__call__(*arguments, **options)

    def with_options(self, **options: Any) -> "SelfServingFlow":
        """A copy with other options, of the same class: Prefect's is always a plain flow."""
        copy = super().with_options(**options)
        copy.__class__ = type(self)
        return cast(SelfServingFlow, copy)


def flow(
    name: str, kind: type[SelfServingFlow] = SelfServingFlow
) -> Callable[[Callable[..., Any]], SelfServingFlow]:
    """Prefect's decorator, for a flow that needs no server to be set up."""
    return lambda function: kind(function, name=name, persist_result=False)


def whole(value: Value) -> Value:
    """For a task's argument. Prefect would search all that is inside it for futures."""
    return cast(Value, opaque(value))


def publish_table(key: str, description: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Attaches a table artifact to the run."""
    # Prefect's UI reads the cells as Markdown.
    cells = [
        {
            name: markdown(value) if isinstance(value, str) else plain(value)
            for name, value in row.items()
        }
        for row in rows
    ]
    create_table_artifact(cells, key=f"lmstore-{key}", description=markdown(description))


def _plainly(record: logging.LogRecord) -> bool:
    """lmstore's own errors, and being stopped, are no surprise and need no traceback."""
    error = record.exc_info[1] if record.exc_info else None
    if not (isinstance(error, LmstoreError) or is_interruption(error)):
        return True
    if str(record.msg).endswith("exited with unexpected exception"):
        return False
    record.msg, record.args, record.exc_info = "%s", (str(error),), None
    return True


for _logger in ("prefect.flow_runs", "prefect.task_runs", "prefect.engine"):
    logging.getLogger(_logger).addFilter(_plainly)
