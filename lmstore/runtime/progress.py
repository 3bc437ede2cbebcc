"""What a step tells whoever runs it. The library itself never prints."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str, float], None] | None] = ContextVar("listener", default=None)


def progress(stage: str, share_done: float) -> None:
    if listen := listener.get():
        listen(stage, share_done)
