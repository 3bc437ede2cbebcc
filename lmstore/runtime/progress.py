"""The library reports progress through a callback, and never prints."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the name of a stage and the share of it that is done."""


def no_progress(stage: str, share: float) -> None:
    """The default: tell nobody."""
