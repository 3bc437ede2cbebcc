"""What one change to a store holds while it runs, and the first step: finding what has changed."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lmstore.errors import UsageError
from lmstore.ingestion.plan import Plan
from lmstore.ingestion.planning import plan_ingest
from lmstore.ingestion.request import Request
from lmstore.runtime.scratch import scratch_folder
from lmstore.sources.found import Listing
from lmstore.sources.listing import list_sources, open_archives
from lmstore.sources.memory import spooled
from lmstore.storage.catalog import Catalog
from lmstore.storage.draft import Draft, drafting, patiently, work_folder
from lmstore.storage.places import Places

if TYPE_CHECKING:
    from lmstore.runtime.workspace import Cluster, Workspace


@dataclass
class Job:
    request: Request
    scratch: Path
    cleanup: ExitStack
    cluster: "Cluster | None" = None
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    _draft: Draft | None = None

    @cached_property
    def store(self) -> Path:
        return Path(os.path.realpath(self.request.store))

    def take_turn(self) -> Draft:
        """Waits until no other writer has the store."""
        if self._draft is None:
            request = self.request
            self._draft = self.cleanup.enter_context(
                drafting(self.store, request.budget, request.wait)
            )
        return self._draft

    @property
    def draft(self) -> Draft:
        return self.take_turn()

    @cached_property
    def workspace(self) -> "Workspace":
        from lmstore.runtime.workspace import Workspace

        folder = self.draft.folder / "shards"
        return self.cleanup.enter_context(Workspace(folder, self.request.budget, self.cluster))

    def catalog(self) -> Catalog:
        """Until this job has its turn, another may change it."""
        if self._draft and self.draft.published:
            return Catalog.read(
                self.draft.connection, "published", self.draft.published, self.store
            )
        if not self.store.exists():
            return Catalog(Places(self.store))
        return patiently(
            lambda: Catalog.of(self.request.store, self.request.budget), self.request.wait
        )


@contextmanager
def ingesting(request: Request, cluster: "Cluster | None" = None) -> Iterator[Job]:
    """Text without a path is copied at once, so that any step can be tried again."""
    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(scratch_folder())
        inputs = [spooled(input, scratch) for input in request.inputs]
        yield Job(replace(request, inputs=inputs), scratch, cleanup, cluster)


def find_changes(job: Job) -> Plan:
    """Compares the inputs with what the store holds. If there is work, waits for the job's turn."""
    version = _version(job.store)
    plan = _planned(job)
    # With nothing new, there is no lock to take and no array library to load.
    if plan.has_work or work_folder(job.store).exists():
        job.take_turn()
        if _version(job.store) != version:
            return _planned(job)
    return plan


def _planned(job: Job) -> Plan:
    listing, catalog = _listing(job), job.catalog()
    stamps = {
        each.path: each.stamp for each in catalog.sources if each.path and not each.superseded
    }
    return plan_ingest(job.request, open_archives(listing, job.scratch, stamps), catalog)


def _listing(job: Job) -> Listing:
    own = {str(job.store), f"{job.store}.wal", *map(os.path.realpath, job.request.own_files)}
    listing = list_sources(job.request.inputs, job.scratch, own)
    for file in listing.files:
        if file.is_named and file.real_path == str(job.store):
            raise UsageError(
                f"{file.input.path} is the store itself: name the store first, then the text"
            )
    return listing


def _version(store: Path) -> tuple[int, int] | None:
    if not store.exists():
        return None
    status = store.stat()
    return status.st_ino, status.st_ctime_ns
