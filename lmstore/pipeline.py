"""The pipeline file: a store, its sources, and what to do after each ingest."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field, create_model, model_validator

from lmstore.config import Table, checked, read_toml, with_environment
from lmstore.errors import UsageError
from lmstore.experiments.design import Design
from lmstore.ingestion.request import Request
from lmstore.monitoring.alerts import Alerts
from lmstore.monitoring.checks import Checks
from lmstore.options import IngestOptions, SourceOptions, options_in
from lmstore.report import check_report_name, is_a_page_of_ours
from lmstore.runtime.budget import Budget
from lmstore.sources.addresses import is_url
from lmstore.sources.inputs import Input

_MOST_INTERVAL_SECONDS = 10 * 366 * 86400
_DATABASE_FILE = re.compile(r"(?P<scheme>(?:sqlite|duckdb)(?:\+\w+)?:///)(?P<path>.+)")


def _not_a_url(path: str) -> str:
    if is_url(path):
        raise UsageError("only a source may be a URL: give a local path")
    return path


LocalPath = Annotated[str, AfterValidator(_not_a_url)]


def _table_of(group: type) -> Any:
    """A table with a key for each option of a group."""
    keys: dict[str, Any] = {name: (each.type, None) for name, each in options_in(group).items()}
    return create_model(group.__name__, __base__=Table, **keys)


class Source(_table_of(SourceOptions)):  # type: ignore[misc]
    """One of [[sources]]. Its path may be a URL with a password, so it is never shown."""

    path: Annotated[str, Field(min_length=1, repr=False)]
    split: str | None = None

    @model_validator(mode="after")
    def _is_valid(self) -> Self:
        Input(**self.model_dump())
        return self


class Options(_table_of(IngestOptions)):  # type: ignore[misc]
    """The [settings] table."""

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
    """Where Dask runs the shards."""

    workers: Annotated[int, Field(ge=1)] | None = None
    address: str | None = None
    folder: LocalPath | None = None
    """Where the workers exchange files. By default, beside the store."""

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if (self.workers is None) == (self.address is None):
            raise UsageError("give either workers or address")
        return self


class _Watched(Table):
    store: Annotated[LocalPath, Field(min_length=1)]
    notify: Annotated[list[str], Field(repr=False, default_factory=list)]


class Pipeline(_Watched):
    """A pipeline file. It holds secrets, so flows are given its path and not this."""

    report: LocalPath | None = None
    checks: Checks = Checks()
    settings: Options = Options()
    sources: Annotated[list[Source], Field(min_length=1)]
    experiment: Design | None = None
    schedule: Schedule | None = None
    cluster: Cluster | None = None

    def request(self, file: Path) -> Request:
        """The ingest that the file asks for."""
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
        check_report_name(self.report)


def load_pipeline(file: str | os.PathLike[str]) -> Pipeline:
    """With each ${NAME} read, and every path made absolute from the file's folder."""
    pipeline = checked(Pipeline, with_environment(read_toml(file), file), file)

    def located(table: Any, *keys: str) -> Any:
        paths = {key: _located(path, file) for key in keys if (path := getattr(table, key))}
        return table.model_copy(update=paths)

    sources = [located(source, "path") for source in pipeline.sources]
    cluster = pipeline.cluster and located(pipeline.cluster, "folder")
    pipeline = located(pipeline, "store", "report").model_copy(
        update={"sources": sources, "cluster": cluster}
    )
    pipeline.check_report(file)
    return pipeline


def load_alerts(file: str | os.PathLike[str], warn: Callable[[str], None]) -> Alerts:
    """Reads only `store` and `notify`, so that a fault in the rest of the file can be reported."""
    given = {key: each for key, each in read_toml(file).items() if key in _Watched.model_fields}
    if "store" not in given:
        load_pipeline(file)
    watched = checked(_Watched, with_environment(given, file), file)
    store = os.path.realpath(_located(watched.store, file))
    return Alerts(Path(os.path.realpath(file)), Path(store), [*filter(None, watched.notify)], warn)


def _located(path: str, file: str | os.PathLike[str]) -> str:
    if database := _DATABASE_FILE.fullmatch(path):
        return database["scheme"] + _located(database["path"], file)
    if is_url(path):
        return path
    return os.path.join(os.path.dirname(os.path.abspath(file)), os.path.expanduser(path))
