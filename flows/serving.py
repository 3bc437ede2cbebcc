"""Serves a pipeline file as a Prefect deployment."""

import asyncio
import hashlib
import os
import re
import signal
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.runner import Runner
from prefect.schedules import Cron, Interval, Schedule
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from lmstore import pipeline
from lmstore.errors import UsageError
from lmstore.flows.pipeline import pipeline_flow
from lmstore.flows.server import prefect_server

_MOST_POLL_SECONDS = 10


def serve(file: Path, announce: Callable[[str], None]) -> None:
    """Runs until Ctrl-C or SIGTERM. A run that falls due while another is going is cancelled."""
    path = os.path.abspath(file)
    timing = pipeline.load_pipeline(file).schedule
    if timing is None:
        raise UsageError(
            f"{file} has no [schedule]: add one with cron or interval, or use `lmstore run`"
        )
    schedule = _schedule(timing, file)
    # Two files of the same name must not take over each other's deployment.
    digest = hashlib.sha256(os.fsencode(path)).hexdigest()
    name = f"{re.sub(r'[^A-Za-z0-9_.-]', '-', file.stem)}-{digest[:6]}"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with prefect_server(scheduling=True) as embedded:
        deployment = pipeline_flow.to_deployment(
            name,
            schedule=schedule,
            parameters={"path": path},
            concurrency_limit=ConcurrencyLimitConfig(
                limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
            ),
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        poll = min(_MOST_POLL_SECONDS, (timing.interval or 60) / 2)
        runner = Runner(name=name, query_seconds=poll, prefetch_seconds=0)
        runner.add_deployment(deployment)  # type: ignore[arg-type]
        announce(
            f"Serving {file}. Prefect's UI: "
            f"{embedded.url if embedded else get_current_settings().ui_url}"
        )
        if embedded:
            announce(f"Its password: {embedded.credentials}")
        asyncio.run(_until_stopped(runner))


async def _until_stopped(runner: Runner) -> None:
    signal.signal(signal.SIGINT, runner.handle_sigterm)
    await runner.start()


def _schedule(timing: pipeline.Schedule, file: Path) -> Schedule:
    timezone = timing.timezone or get_localzone_name() or "UTC"
    try:
        ZoneInfo(timezone)
        if timing.cron is not None:
            return Cron(timing.cron, timezone=timezone)
        return Interval(timedelta(seconds=timing.interval or 0), timezone=timezone)
    except (ValueError, KeyError) as error:
        raise UsageError(f"{file}: schedule: {error}") from error
