"""Serves a pipeline file as a Prefect deployment."""

import asyncio
import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from uuid import UUID

import httpx
from filelock import FileLock, Timeout
from prefect.client.orchestration import get_client
from prefect.logging import get_logger
from prefect.schedules import Cron, Interval, Schedule
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, get_current_settings, temporary_settings
from prefect.states import Cancelled
from prefect.types.entrypoint import EntrypointType

from lmstore import pipeline
from lmstore.errors import LmstoreError, UsageError
from lmstore.flows.pipeline import pipeline_flow
from lmstore.flows.runner import Runner
from lmstore.flows.server import EmbeddedServer, child_environment, prefect_home, prefect_server

_MOST_POLL_SECONDS = 3
_REQUEST_SECONDS = 5
_SILENT_SECONDS = 12
# Our own server is seen to die, so its silence only means that the machine is busy.
_EMBEDDED_SILENT_SECONDS = 300


def serve(file: Path, announce: Callable[[str], None]) -> None:
    """Runs a pipeline file on its schedule, until it is interrupted or its server is lost."""
    timing = pipeline.load_pipeline(file).schedule
    if timing is None:
        raise UsageError(
            f"{file} has no [schedule]: add one with cron or interval, or use `lmstore run`"
        )
    schedule, name = _schedule(timing, file), _deployment_name(file)
    alerts = _LatestAlerts(file)
    with _only_server_of(file, name), prefect_server(scheduling=True) as embedded:
        deployment_id = _deploy(file, name, schedule)
        announce(
            f"Serving {file}. Prefect's UI: "
            f"{embedded.url if embedded else get_current_settings().ui_url}"
        )
        if embedded:
            announce(f"Its password: {embedded.credentials}")
        environment = child_environment()
        with (
            temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}),
            get_client({"timeout": _REQUEST_SECONDS}, sync_client=True) as client,
        ):
            runner = Runner(client, deployment_id, environment, alerts.after_run)
            seconds = min(_MOST_POLL_SECONDS, (timing.interval or 60) / 2)
            try:
                _keep_polling(runner, seconds, embedded)
            except KeyboardInterrupt:
                runner.stop()
                with suppress(httpx.HTTPError):
                    client.pause_deployment(deployment_id)
                    for run in runner.under_way():
                        runner.settle(run.id, Cancelled(message="`lmstore serve` was stopped"))
                raise
            except Exception as error:
                runner.stop()
                alerts.latest.failed(error)
                raise


class _LatestAlerts:
    """Reports what a run cannot: that it was killed, or that its file is too broken to read."""

    def __init__(self, file: Path) -> None:
        self._file, self._warn = file, get_logger("lmstore").warning
        self.latest = pipeline.load_alerts(file, self._warn)

    def after_run(self, crash: str | None) -> None:
        try:
            self.latest = pipeline.load_alerts(self._file, self._warn)
        except LmstoreError as error:
            self.latest.failed(error)
        else:
            if crash:
                self.latest.failed(LmstoreError(crash))


def _keep_polling(runner: Runner, seconds: float, embedded: EmbeddedServer | None) -> None:
    patience = _EMBEDDED_SILENT_SECONDS if embedded else _SILENT_SECONDS
    answered_at = time.monotonic()
    while True:
        try:
            runner.poll()
            answered_at = time.monotonic()
        except httpx.HTTPError as error:
            if time.monotonic() - answered_at > patience:
                raise LmstoreError(
                    f"the Prefect server stopped answering ({type(error).__name__}), so nothing "
                    "is scheduled: start it, and then `lmstore serve` again"
                ) from error
        if not embedded:
            time.sleep(seconds)
        elif embedded.ends_within(seconds):
            raise LmstoreError(
                "the embedded Prefect server died, so nothing is scheduled: "
                f"start `lmstore serve` again ({embedded.log} may say why)"
            )


def _deployment_name(file: Path) -> str:
    """Two files of the same name must not take over each other's deployment."""
    digest = hashlib.sha256(os.fsencode(os.path.abspath(file))).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9_.-]', '-', file.stem)}-{digest[:6]}"


@contextmanager
def _only_server_of(file: Path, name: str) -> Iterator[None]:
    """With this lock, a run of the deployment that is not our child's is a dead one."""
    try:
        held = FileLock(prefect_home() / f"lmstore-{name}.lock").acquire(blocking=False)
    except Timeout:
        raise LmstoreError(f"{file} is being served already: stop that process first") from None
    with held:
        yield


def _deploy(file: Path, name: str, schedule: Schedule) -> UUID:
    deployment: Any = pipeline_flow.to_deployment(
        name,
        schedule=schedule,
        paused=False,
        parameters={"path": os.path.abspath(file)},
        concurrency_limit=None,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    return deployment.apply()


def _schedule(timing: pipeline.Schedule, file: Path) -> Schedule:
    try:
        timezone = timing.zone()
        if timing.cron is None:
            return Interval(timedelta(seconds=timing.interval or 0), timezone=timezone)
        schedule = Cron(timing.cron, timezone=timezone)
        _check_fires(timing.cron)
        return schedule
    except ValueError as error:
        raise UsageError(f"{file}: schedule: {error}") from error


def _check_fires(cron: str) -> None:
    """Asks the code that the server will ask, since readers of cron lines differ on odd days."""
    from prefect.server.schemas.schedules import CronSchedule

    try:
        asyncio.run(CronSchedule(cron=cron, timezone="UTC").get_dates())
    except ValueError:
        raise UsageError(f"the cron line {cron!r} can never fire: name a day that exists") from None
