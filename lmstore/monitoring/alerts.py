"""Tells people when a pipeline starts to fail, and when it recovers.

A failed run must leave the store as it was, so what has been told is kept in a file beside it.
"""

import glob
import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from lmstore.display import visible
from lmstore.errors import LmstoreError, is_interruption
from lmstore.ingestion.request import SourcesRejected
from lmstore.storage.output import new_file


class LastRun(BaseModel):
    """How a pipeline's last run ended. It is kept only while there is something to say."""

    pipeline: str = ""
    failure: str | None = None
    at: datetime | None = None
    """In UTC."""
    told: dict[int, str] = {}
    """For each URL, by its place in the list, the failure that it last heard of."""


@dataclass(frozen=True)
class Alerts:
    """The Apprise URLs of one pipeline file. `warn` is given what goes wrong with them."""

    pipeline: Path
    store: Path
    urls: Sequence[str] = field(repr=False)
    warn: Callable[[str], None] = field(repr=False)

    @contextmanager
    def on_failure(self) -> Iterator[None]:
        """Reports an error that leaves the block. Being stopped is no failure."""
        try:
            yield
        except Exception as error:
            if not is_interruption(error):
                self.failed(error)
            raise

    def failed(self, error: Exception) -> None:
        """Sends the reason to each URL that has not heard of this failure."""
        lines = [f"{type(error).__name__}: {error}"]
        if isinstance(error, LmstoreError):
            lines = error.lines()
        reason = "\n".join(map(visible, lines))
        self._tell(reason, _digest(_identity(error, reason)))

    def succeeded(self) -> None:
        """Sends word of the recovery to each URL that heard of a failure."""
        self._tell(None, None)

    def _tell(self, failure: str | None, identity: str | None) -> None:
        path = self.store.with_name(f".{self.store.name}.{_digest(str(self.pipeline))}.failure")
        before, told = _read(path).told, {}
        for number, url in enumerate(self.urls, 1):
            heard = before.get(number)
            if self._send(number, url, failure, is_news=heard != identity):
                heard = identity
            if heard:
                told[number] = heard
        now = datetime.now(UTC).replace(tzinfo=None)
        last = LastRun(pipeline=visible(str(self.pipeline)), failure=failure, at=now, told=told)
        try:
            if failure or told:
                path.parent.mkdir(parents=True, exist_ok=True)
                with new_file(path, replace=True, made_from=[self.store]) as unfinished:
                    unfinished.write_text(last.model_dump_json(), "utf-8")
            else:
                path.unlink(missing_ok=True)
        except (OSError, LmstoreError) as error:
            self.warn(f"could not note how this run ended, so an alert may come twice: {error}")

    def _send(self, number: int, url: str, failure: str | None, is_news: bool) -> bool:
        """Whether it was sent. A URL is checked on every run, since its first use is too late."""
        import apprise

        title = f"lmstore: {self.pipeline.name} {'failed' if failure else 'recovered'}"
        sent = False
        # No fault in a service's plugin may take the place of the run's own outcome.
        with _unlogged("apprise"), suppress(Exception):
            service = apprise.Apprise()
            if not service.add(url):
                self.warn(f"notify URL {number} is not one that Apprise knows: correct it")
                return False
            if not is_news:
                return False
            sent = bool(
                service.notify(
                    title=visible(title),
                    body=failure or visible(f"The run succeeded, and {self.store} is up to date."),
                    notify_type=apprise.NotifyType("failure" if failure else "success"),
                    body_format=apprise.NotifyFormat.TEXT,
                )
            )
        if not sent:
            self.warn(f"could not notify URL {number}; the next run will try again")
        return sent


def last_failures(store: Path) -> list[LastRun]:
    """The last run of each pipeline of this store, where it failed and the file still exists."""
    store = Path(os.path.realpath(store))
    paths = sorted(store.parent.glob(f".{glob.escape(store.name)}.{'?' * 12}.failure"))
    return [last for last in map(_read, paths) if last.failure and os.path.exists(last.pipeline)]


def _identity(error: Exception, reason: str) -> str:
    """What stays the same for as long as one failure lasts."""
    if isinstance(error, SourcesRejected):
        # Daily files often differ only in the digits of their names.
        return repr(sorted(error.summary.rejections))
    # Process ids, times and figures change from one try to the next.
    return getattr(error, "identity", None) or re.sub(r"\b\d[\d.,]*\b", "", reason)


def _read(path: Path) -> LastRun:
    with suppress(OSError, ValueError):
        return LastRun.model_validate_json(path.read_bytes())
    return LastRun()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:12]


@contextmanager
def _unlogged(name: str) -> Iterator[None]:
    """Apprise's own messages quote parts of URLs."""

    def drop(_: logging.LogRecord) -> bool:
        return False

    logging.getLogger(name).addFilter(drop)
    try:
        yield
    finally:
        logging.getLogger(name).removeFilter(drop)
