"""Ingesting, removing and upgrading, each from start to finish."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Unpack

from lmstore.errors import LmstoreError, UsageError
from lmstore.ingestion.job import Job, find_changes, ingesting
from lmstore.ingestion.plan import Plan
from lmstore.ingestion.removal import drop_sources, erase_documents
from lmstore.ingestion.request import Request, SourcesRejected, Summary
from lmstore.options import DEFAULT_WAIT, IngestOptions
from lmstore.storage.upkeep import WITHHOLDS, run_script

Name = str | os.PathLike[str]


def ingest(
    store: Name,
    paths: Any = (),
    *,
    texts: Any = None,
    train: Any = None,
    dev: Any = None,
    test: Any = None,
    **options: Unpack[IngestOptions],
) -> Summary:
    """Adds files, folders, URLs, records, data frames or Arrow tables to a store, or creates it.

    Options are named as those of `lmstore ingest` are. Strings go in `texts`, since a string in
    `paths`, `train`, `dev` or `test` is a path; there, wrap them as `Input(texts=[...])`.
    Raises SourcesRejected, after storing the rest, if any source could not be read.
    """
    return run_ingest(
        Request.of(store, paths, texts=texts, train=train, dev=dev, test=test, **options)
    )


def run_ingest(request: Request) -> Summary:
    with ingesting(request) as job:
        plan = find_changes(job)
        summary = plan.summary()
        if plan.has_work:
            from lmstore.ingestion import steps

            tokenized = steps.segment_and_tokenize(job, plan, steps.read_sources(job, plan))
            summary = steps.publish(job, steps.count_ngrams(job, plan, tokenized))
    if summary.rejections:
        raise SourcesRejected(summary)
    return summary


def remove(
    store: Name,
    sources: Name | Iterable[Name] = (),
    wait: float = DEFAULT_WAIT,
    *,
    ids: str | int | Iterable[str | int] = (),
    runs: int | Iterable[int] = (),
) -> Summary:
    """Takes text out of a store and erases it, also from the runs that used it.

    `sources` are files, folders or the names that the `sources` view shows, and `ids` are those of
    records. Removing `runs` also erases the text that was kept only for them.
    """
    from lmstore.ingestion import steps

    names, record_ids = list(map(os.fspath, _listed(sources))), list(map(str, _listed(ids)))
    run_ids = _listed(runs)
    if not (names or record_ids or run_ids):
        raise UsageError("there is nothing to remove: name a source, an --id or a --run")
    with _revising(store, wait) as (job, plan):
        drop_sources(plan, names)
        connection = steps.begin_draft(job, plan)
        for run_id in dict.fromkeys(run_ids):
            from lmstore.storage.runs import drop_run

            drop_run(connection, run_id)
        erase_documents(connection, plan, record_ids)
        counted = steps.fill_draft(job, plan, steps.no_text(job, plan))
        run_script(connection, "list_fields")
        steps.record_ingestion(job, counted)
        job.draft.rewrite()
        job.draft.publish()
    return plan.summary()


def upgrade(store: Name) -> bool:
    """Gives a store the present tables, views and macros. Returns whether it lacked any."""
    from lmstore.ingestion import steps

    with _revising(store, DEFAULT_WAIT) as (job, plan):
        header = plan.before.header
        if header and header.is_current and WITHHOLDS in header.rows:
            return False
        steps.begin_draft(job, plan)
        steps.fill_draft(job, plan, steps.no_text(job, plan))
        job.draft.publish()
    return True


@contextmanager
def _revising(store: Name, wait: float) -> Iterator[tuple[Job, Plan]]:
    """The turn to change a store that exists, and a plan that so far changes nothing."""
    with ingesting(Request(Path(store), wait=wait)) as job:
        # Looking first leaves no lock file beside what is no store.
        if not (job.catalog().header and (header := job.draft.published)):
            raise LmstoreError(f"there is no store at {store}: check the path")
        yield job, Plan.keeping(job.catalog(), header.settings)


def _listed(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | int | os.PathLike) else list(given)
