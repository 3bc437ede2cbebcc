"""An ingest from start to finish. A flow runs this same function, with tasks around the steps."""

import os
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

from lmstore.ingestion.catalog import Catalog, Locator
from lmstore.ingestion.listing import list_files
from lmstore.ingestion.pathless import spool_pathless
from lmstore.ingestion.planning import Plan, plan_ingest
from lmstore.ingestion.removal import plan_removal
from lmstore.ingestion.request import Request, SourcesRejected, Summary
from lmstore.runtime.budget import Budget
from lmstore.runtime.progress import repeatable
from lmstore.storage.connection import open_for_reading
from lmstore.storage.draft import DEFAULT_WAIT, Draft, drafting, patiently, work_folder

if TYPE_CHECKING:
    from lmstore.runtime.workspace import Cluster

StepRunner = Callable[..., Any]


def call(step: Callable[..., Any], *arguments: Any) -> Any:
    return step(*arguments)


def ingest(store: str | os.PathLike[str], paths: Any = (), **options: Any) -> Summary:
    """Adds files, folders, data frames or Arrow tables to a store, creating it if need be.

    Options are named as those of `lmstore ingest` are. Strings go in `texts`, since a string in
    `paths`, `train`, `dev` or `test` is a path; there, wrap them as `Input(texts=[...])`.
    """
    return run_ingest(Request.of(store, paths, **options))


def run_ingest(
    request: Request, run: StepRunner = call, cluster: "Cluster | None" = None
) -> Summary:
    """Raises SourcesRejected, after storing the rest, if any source could not be read."""
    started_at = datetime.now(UTC)
    with tempfile.TemporaryDirectory(prefix="lmstore-") as folder:
        request = spool_pathless(request, folder)
        store = Path(os.path.realpath(request.store))
        version = _version(store)
        if version is None:
            _load_steps_meanwhile()
        plan = run(find_changes, request)
        # With nothing new, there is no lock to take and no array library to load.
        if plan.arrivals or plan.changes_store or work_folder(store).exists():
            _load_steps_meanwhile()
            with drafting(store, request.budget, request.wait) as draft:
                if _version(store) != version:
                    plan = plan_ingest(request, list_files(request), _published_catalog(draft))
                _carry_out(plan, draft, request.budget, started_at, run, cluster)
    if plan.rejected_now:
        raise SourcesRejected(plan.summary())
    return plan.summary()


@repeatable
def find_changes(request: Request) -> Plan:
    """Compares the inputs with what the store holds."""
    budget, catalog = request.budget, Catalog()
    with ThreadPoolExecutor(1) as beside:
        listing = beside.submit(list_files, request)
        if os.path.exists(request.store):
            connection, settings = patiently(
                lambda: open_for_reading(request.store, budget), request.wait
            )
            with closing(connection):
                catalog = Catalog.read(connection, "store", settings)
    return plan_ingest(request, listing.result(), catalog)


def remove(
    store: str | os.PathLike[str],
    sources: Sequence[str | os.PathLike[str]],
    wait: float = DEFAULT_WAIT,
) -> Summary:
    """Takes out sources, given as files, folders or the names that the `sources` view shows."""
    started_at, budget, path = datetime.now(UTC), Budget.of(), Path(store)
    patiently(lambda: open_for_reading(path, budget), wait)[0].close()
    with drafting(path, budget, wait) as draft:
        plan = plan_removal(
            _published_catalog(draft), Locator(path), [os.fspath(source) for source in sources]
        )
        _carry_out(plan, draft, budget, started_at, call, None)
    return plan.summary()


def _carry_out(
    plan: Plan,
    draft: Draft,
    budget: Budget,
    started_at: datetime,
    run: StepRunner,
    cluster: "Cluster | None",
) -> None:
    from lmstore.ingestion import steps
    from lmstore.runtime.workspace import Workspace

    with Workspace(draft.folder / "shards", budget, cluster) as workspace:
        text = run(steps.read_and_tokenize, draft, plan, workspace)
        nothing_readable = plan.before.settings is None and plan.rejected_now and not plan.sources
        if plan.changes_store and not nothing_readable:
            new = run(steps.start_draft, draft, plan, text)
            patched_tokens = run(steps.count_ngrams, draft, plan, new, workspace)
            run(steps.publish, draft, plan, started_at, patched_tokens)


def _load_steps_meanwhile() -> None:
    """The array libraries can load while files are hashed, or while DuckDB opens the store."""
    Thread(target=import_module, args=["lmstore.ingestion.steps"]).start()


def _published_catalog(draft: Draft) -> Catalog:
    return (
        Catalog.read(draft.connection, "published", draft.settings) if draft.settings else Catalog()
    )


def _version(store: Path) -> tuple[int, int] | None:
    if not store.exists():
        return None
    status = store.stat()
    return status.st_ino, status.st_ctime_ns
