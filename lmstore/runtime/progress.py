"""What a step tells whoever runs it. The library itself never prints or retries."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

Step = TypeVar("Step", bound=Callable[..., Any])

listener: ContextVar[Callable[[str, float], None] | None] = ContextVar("listener", default=None)


def progress(stage: str, share_done: float) -> None:
    if listen := listener.get():
        listen(stage, share_done)


def repeatable(step: Step) -> Step:
    """Marks a step that leaves nothing changed when it fails, so that a flow may try it again."""
    vars(step)["repeatable"] = True
    return step
