"""Whether a store is being kept up to date, for a person and for a monitor."""

import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from lmstore.errors import UsageError
from lmstore.monitoring.alerts import last_failures
from lmstore.runtime.budget import Budget
from lmstore.storage.connection import open_for_reading, records_of, value

_LATEST_BATCHES = 7
_UNIT_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = re.compile(r"(\d{1,9}(?:\.\d+)?) *([wdhms]) *")
# The `rejections` view also has the malformed records that the user allowed to be skipped.
_REJECTIONS = "select name as source, reason from lm_rejections order by source"
# An ingest that only noted a rejection brought no text up to date.
_LAST_CHANGE = """
    select max(started_at + to_seconds(seconds)) from ingestions
    where added + replaced + removed > 0
"""


@dataclass(frozen=True)
class Status:
    """A store's last change, rejections and latest batches."""

    store: Path
    last_change: datetime | None
    """In UTC."""
    age: timedelta | None
    rejections: list[dict[str, Any]]
    batches: list[dict[str, Any]]
    """The latest rows of the `batches` view, oldest first."""
    failures: list[dict[str, Any]]
    """For each pipeline whose last run failed: its file, when, and why."""
    problems: list[str]
    """What a monitor should raise an alarm for."""

    @property
    def ok(self) -> bool:
        """Whether no source is rejected, and the last change is recent enough."""
        return not self.problems

    def row(self) -> dict[str, Any]:
        """The figures, without the lists."""
        return {
            "store": str(self.store),
            "ok": self.ok,
            "last_change": self.last_change,
            "age_seconds": None if self.age is None else int(self.age.total_seconds()),
            "rejected": len(self.rejections),
            "failing_pipelines": len(self.failures),
        }


def status(store: str | os.PathLike[str], max_age: str | timedelta | None = None) -> Status:
    """A store's state. A rejection is a problem, as is no change for `max_age`, such as "26h"."""
    path, most_seconds = Path(store), None if max_age is None else _seconds(max_age)
    connection, _ = open_for_reading(path, Budget.of())
    with connection:
        last_change = value(connection, _LAST_CHANGE)
        rejections = records_of(connection.sql(_REJECTIONS))
        latest = connection.sql(f"from batches order by ingestion_id desc limit {_LATEST_BATCHES}")
        batches = records_of(latest)[::-1]
    age = last_change and datetime.now(UTC).replace(tzinfo=None) - last_change
    problems = []
    if rejections:
        problems.append(
            f"{len(rejections)} source(s) could not be read: mend them, or `lmstore remove` them"
        )
    if most_seconds is not None and (age is None or age.total_seconds() > most_seconds):
        problems.append(
            f"{path} has not changed for more than {max_age}: check its sources and its schedule"
        )
    failures = [
        {"pipeline": each.pipeline, "failed_at": each.at, "reason": each.failure}
        for each in last_failures(path)
    ]
    return Status(path, last_change, age, rejections, batches, failures, problems)


def _seconds(age: str | timedelta) -> float:
    if isinstance(age, timedelta):
        return age.total_seconds()
    if not (isinstance(age, str) and age and not _AMOUNT.sub("", age.lower())):
        raise UsageError(f"the greatest age must be like 90m, 26h or 1d12h, not {age!r}")
    return sum(float(count) * _UNIT_SECONDS[unit] for count, unit in _AMOUNT.findall(age.lower()))
