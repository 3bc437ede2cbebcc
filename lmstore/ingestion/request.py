"""What an ingest is asked to do, and what it reports."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from lmstore.display import visible
from lmstore.errors import LmstoreError, UsageError, check_choice
from lmstore.readers.decoding import checked_encoding
from lmstore.readers.formats import FORMATS
from lmstore.runtime.budget import Budget
from lmstore.schema import SPLITS
from lmstore.settings import given_settings
from lmstore.storage.draft import DEFAULT_WAIT


@dataclass(frozen=True)
class Input:
    """A file, a folder, `-` for standard input, or text held in Python; and how to read it."""

    path: str = ""
    texts: Any = None
    """Strings, records, a data frame or an Arrow table."""
    split: str | None = None
    glob: str | None = None
    input_format: str | None = None
    encoding: str | None = None
    text_field: str | None = None
    path_pattern: str | None = None

    def __post_init__(self) -> None:
        if self.split is not None:
            check_choice("split", self.split, SPLITS)
        if self.input_format is not None:
            check_choice("input format", self.input_format, dict.fromkeys(FORMATS.values()))
        if self.encoding is not None:
            object.__setattr__(self, "encoding", checked_encoding(self.encoding))
        try:
            if self.path_pattern and not re.compile(self.path_pattern).groupindex:
                raise re.error("it has no named group")
        except re.error as error:
            example = r"(?P<year>\d{4})"
            raise UsageError(f"the path pattern must be like {example}, but {error}") from error

    @cached_property
    def asks_nothing(self) -> bool:
        """Whether it leaves a stored source's split and reading as they are."""
        return not any(
            [self.split, self.input_format, self.encoding, self.text_field, self.path_pattern]
        )


READ_OPTIONS = ("glob", "input_format", "encoding", "text_field", "path_pattern")
_JOB_OPTIONS = ("sync", "append", "dedupe", "memory", "threads", "wait")


@dataclass(frozen=True)
class Request:
    store: Path
    inputs: Sequence[Input] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    sync: bool = False
    append: bool = False
    dedupe: bool = False
    memory: str | int | None = None
    threads: int | None = None
    wait: float = DEFAULT_WAIT
    own_files: Sequence[Path] = ()
    """Files of the job itself, which a folder never offers as text."""

    @classmethod
    def of(cls, store: str | os.PathLike[str], paths: Any = (), **options: Any) -> Self:
        """From the arguments of `lmstore.ingest`."""
        options = {name: value for name, value in options.items() if value is not None}
        reading = {name: options.pop(name) for name in READ_OPTIONS if name in options}
        inputs = _inputs(paths, None, reading)
        for split in SPLITS:
            inputs += _inputs(options.pop(split, ()), split, reading)
        if "texts" in options:
            inputs.append(Input(texts=options.pop("texts"), **reading))
        if not inputs:
            raise UsageError(
                "there is nothing to ingest: name a file, a folder or - for standard input"
            )
        job = {name: options.pop(name) for name in _JOB_OPTIONS if name in options}
        return cls(Path(store), inputs, given_settings(options), **job)

    @property
    def budget(self) -> Budget:
        return Budget.of(self.memory, self.threads)


@dataclass(frozen=True)
class Summary:
    """Counts of sources."""

    added: int = 0
    replaced: int = 0
    unchanged: int = 0
    removed: int = 0
    rejections: Mapping[str, str] = field(default_factory=dict)
    """The reason for each source that was not taken in."""
    notes: Sequence[str] = ()

    @property
    def rejected(self) -> int:
        return len(self.rejections)

    def row(self) -> dict[str, int]:
        names = ("added", "replaced", "unchanged", "removed", "rejected")
        return {name: getattr(self, name) for name in names}


class SourcesRejected(LmstoreError):
    """Some sources could not be read. The others were stored, as `summary` tells."""

    def __init__(self, summary: Summary) -> None:
        super().__init__(summary)
        self.summary = summary

    def __str__(self) -> str:
        return "\n".join(map(visible, self.lines()))

    def lines(self) -> list[str]:
        lines = [f"{name}: {reason}" for name, reason in self.summary.rejections.items()]
        if len(lines) > 20:
            lines[20:] = [f"and {len(lines) - 20} more, which the rejections view lists"]
        return lines


def _inputs(given: Any, split: str | None, reading: Mapping[str, Any]) -> list[Input]:
    is_one = isinstance(given, str | os.PathLike | Input) or hasattr(given, "__arrow_c_stream__")
    items: Iterable[Any] = [given] if is_one else given
    inputs = []
    for item in items:
        if isinstance(item, Input):
            chosen = {
                each.name: value
                for each in fields(item)
                if (value := getattr(item, each.name)) is not None
            }
            inputs.append(Input(**{**reading, "split": split, **chosen}))
        elif isinstance(item, str | os.PathLike):
            inputs.append(Input(os.fspath(item), split=split, **reading))
        else:
            inputs.append(Input(texts=item, split=split, **reading))
    return inputs
