"""The pipeline file: a store, its sources, and what to do after each ingest."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import available_timezones

from pydantic import Field, model_validator

from lmstore.config import Table, checked, read_toml
from lmstore.errors import UsageError
from lmstore.experiments.design import Design
from lmstore.ingestion.request import Input, Request
from lmstore.report import is_a_page_of_ours
from lmstore.runtime.budget import Budget

_MOST_INTERVAL_SECONDS = 10 * 366 * 86400


class _ReadOptions(Table):
    glob: str | None = None
    input_format: str | None = None
    encoding: str | None = None
    text_field: str | None = None
    path_pattern: str | None = None


class Source(_ReadOptions):
    path: Annotated[str, Field(min_length=1)]
    split: str | None = None

    @model_validator(mode="after")
    def _is_valid(self) -> Self:
        Input(**self.model_dump())
        return self


class Options(_ReadOptions):
    order: int | None = None
    pretokenized: bool | None = None
    segment: str | None = None
    tokenizer: str | None = None
    language: str | None = None
    abbreviations: Any = None
    lowercase: bool | None = None
    no_punctuation: bool | None = None
    normalize: str | None = None
    ratios: Any = None
    split_by: str | None = None
    seed: int | None = None
    sync: bool | None = None
    append: bool | None = None
    dedupe: bool | None = None
    memory: Any = None
    threads: int | None = None
    wait: float | None = None

    @model_validator(mode="after")
    def _is_valid(self) -> Self:
        Request.of("store", "source", **self.model_dump())
        Budget.of(self.memory, self.threads)
        return self


class Schedule(Table):
    """When `serve` runs the pipeline."""

    cron: str | None = None
    interval: Annotated[float, Field(ge=1, le=_MOST_INTERVAL_SECONDS)] | None = None
    timezone: str | None = None

    @model_validator(mode="after")
    def _is_valid(self) -> Self:
        if (self.cron is None) == (self.interval is None):
            raise UsageError("give either cron or interval")
        if self.cron is not None and len(self.cron.split()) != 5 and self.cron[:1] != "@":
            raise UsageError(
                f"the cron line {self.cron!r} must have five fields: "
                "minute, hour, day, month and weekday, as in '0 2 * * *'"
            )
        if self.timezone is not None:
            self.zone()
        return self

    def zone(self) -> str:
        """The name of the time zone, which is by default the machine's."""
        from tzlocal import get_localzone_name

        name = self.timezone
        if name is None:
            with suppress(LookupError, ValueError, OSError):
                # POSIX lets TZ hold a rule that has no name, and tzlocal passes over it in silence.
                name = os.environ.get("TZ", "").lstrip(":")
                if not name or os.path.isabs(name):
                    name = get_localzone_name() or ("" if time.timezone else "UTC")
        if name not in available_timezones():
            whose = "the machine's time zone" if self.timezone is None else "the time zone"
            raise UsageError(
                f"{whose} {name!r} is not known: set timezone to a name such as 'Europe/Paris'"
            )
        return str(name)


class Cluster(Table):
    workers: Annotated[int, Field(ge=1)] | None = None
    address: str | None = None
    folder: str | None = None
    """Where the workers exchange files. By default, beside the store."""

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if (self.workers is None) == (self.address is None):
            raise UsageError("give either workers or address")
        return self


class Pipeline(Table):
    store: Annotated[str, Field(min_length=1)]
    report: str | None = None
    settings: Options = Options()
    sources: Annotated[list[Source], Field(min_length=1)]
    experiment: Design | None = None
    schedule: Schedule | None = None
    cluster: Cluster | None = None

    def request(self, file: Path) -> Request:
        inputs = [Input(**source.model_dump()) for source in self.sources]
        request = Request.of(self.store, inputs, **self.settings.model_dump())
        return replace(request, own_files=[file, *([Path(self.report)] if self.report else [])])

    def check_report(self, file: object) -> None:
        """The report is written without asking, so it may take the place only of an earlier one."""
        if self.report is None:
            return
        taken = {os.path.realpath(each) for each in [self.store, *(s.path for s in self.sources)]}
        if os.path.realpath(self.report) in taken or (
            os.path.exists(self.report) and not is_a_page_of_ours(self.report)
        ):
            raise UsageError(
                f"{file}: report: it would overwrite {self.report}, which is not an lmstore "
                "report: name another file"
            )


def load_pipeline(file: str | os.PathLike[str]) -> Pipeline:
    """With every path made absolute, from the file's folder."""
    pipeline = checked(Pipeline, read_toml(file), file)

    def located(table: Any, *keys: str) -> Any:
        folder = os.path.dirname(os.path.abspath(file))
        paths = {
            key: os.path.join(folder, os.path.expanduser(path))
            for key in keys
            if (path := getattr(table, key))
        }
        return table.model_copy(update=paths)

    sources = [located(source, "path") for source in pipeline.sources]
    cluster = pipeline.cluster and located(pipeline.cluster, "folder")
    pipeline = located(pipeline, "store", "report").model_copy(
        update={"sources": sources, "cluster": cluster}
    )
    pipeline.check_report(file)
    return pipeline
