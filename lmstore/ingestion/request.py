"""What an ingest is asked to do, and what it reports."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from lmstore.display import visible
from lmstore.errors import LmstoreError, UsageError, check_choice
from lmstore.options import (
    DEFAULT_WAIT,
    IngestOptions,
    JobOptions,
    SettingOptions,
    SourceOptions,
    chosen,
    options_in,
)
from lmstore.runtime.budget import Budget
from lmstore.schema import SPLITS
from lmstore.settings import given_settings
from lmstore.sources.inputs import Input, inputs_of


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
        for name in options:
            check_choice("option", name, [*options_in(IngestOptions), *SPLITS, "texts"])
        reading = chosen(SourceOptions, options)
        inputs = inputs_of(paths, None, reading)
        for split in SPLITS:
            if options.get(split) is not None:
                inputs += inputs_of(options[split], split, reading)
        if options.get("texts") is not None:
            inputs.append(Input(texts=options["texts"], **reading))
        if not inputs:
            raise UsageError(
                "there is nothing to ingest: name a file, a folder or - for standard input"
            )
        settings = given_settings(chosen(SettingOptions, options))
        return cls(Path(store), inputs, settings, **chosen(JobOptions, options))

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
