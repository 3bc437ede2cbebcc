"""The pipeline file: a store, its sources, and what to do after each ingest."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from lmstore.config import Table, checked, read_toml
from lmstore.errors import UsageError
from lmstore.experiments.design import Design
from lmstore.ingestion.request import Input, Request
from lmstore.runtime.budget import Budget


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
    cron: str | None = None
    interval: Annotated[float, Field(ge=1)] | None = None
    timezone: str | None = None

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if (self.cron is None) == (self.interval is None):
            raise UsageError("give either cron or interval")
        return self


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
    return located(pipeline, "store", "report").model_copy(
        update={"sources": sources, "cluster": cluster}
    )
