"""Errors whose message is written for the user: the input, the problem and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class LmstoreError(Exception):
    """Something that the user can put right."""

    def lines(self) -> list[str]:
        return [str(self)]


class UsageError(LmstoreError, ValueError):
    """An option or argument that can never be valid."""


class EmptyTrain(LmstoreError):
    def __str__(self) -> str:
        return (
            "the train split is empty, so there is no model: "
            "ingest more text, or name some with --train"
        )


class NoSuchRun(LmstoreError):
    def __str__(self) -> str:
        return f"the store has no run {self.args[0]}: `lmstore runs` lists those that it has"


class NotAStore(LmstoreError):
    """The file exists, and is something else."""


class StoreBusy(LmstoreError):
    """Another process holds the store. It may let go, so this is worth a retry."""


class UnreadableSource(LmstoreError):
    """One source is bad. The message leaves out its name, which the caller knows."""


def is_interruption(error: BaseException | None) -> bool:
    """DuckDB reports a signal that arrives during a query as an error of its own."""
    return isinstance(error, RuntimeError) and str(error) == "Query interrupted"


def choices_hint(value: object, valid: Iterable[str]) -> str:
    names = list(valid)
    nearest = get_close_matches(str(value), names, n=1, cutoff=0.3)
    guess = f"did you mean {nearest[0]!r}? " if nearest else ""
    return f"{guess}Choose from {', '.join(names)}"


def check_choice(name: str, value: object, valid: Iterable[str]) -> None:
    names = list(valid)
    if value not in names:
        raise UsageError(f"unknown {name} {value!r}: {choices_hint(value, names)}")


def check_range(name: str, value: object, lowest: int, highest: int | None = None) -> None:
    if type(value) is not int or value < lowest or (highest is not None and value > highest):
        bounds = f"of at least {lowest}" if highest is None else f"from {lowest} to {highest}"
        raise UsageError(f"{name} must be a whole number {bounds}, not {value!r}")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        remedy = f"run `pip install '.[{extra}]'` in lmstore's source folder"
        raise LmstoreError(f"{purpose} needs the {extra!r} extra: {remedy}") from error
