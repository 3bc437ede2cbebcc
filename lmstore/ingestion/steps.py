"""The steps that change a store, in the order that they run. A flow makes each a task."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

from duckdb import DuckDBPyConnection

from lmstore.errors import LmstoreError
from lmstore.ingestion.job import Job
from lmstore.ingestion.numbering import numbering
from lmstore.ingestion.plan import Plan
from lmstore.ingestion.reading import Text
from lmstore.ingestion.recounting import (
    forget_unused_words,
    place_documents,
    remember_placements,
    update_counts,
)
from lmstore.ingestion.request import Summary
from lmstore.ingestion.tokenizing import Tokenized, tokenize_text
from lmstore.ingestion.writing import NewSentences, write_catalog, write_documents
from lmstore.schema import HELD_OUT, SPLITS
from lmstore.storage.bulk import insert_records
from lmstore.storage.connection import value
from lmstore.storage.upkeep import run_script

_WITHOUT_TEXT = """
    select any_value(name) from lm_documents join lm_sources using (source_id)
    where document_id >= ?
    group by source_id
    having sum(tokens) = 0 and count(*) > 1
    order by source_id
"""


@dataclass(frozen=True)
class Counted:
    """A draft that is ready to publish.

    Its connection has the temporary tables `placed_before` and `placed_now`, with the
    `document_id`, `splits` and `tokens` of each document that counted before, and that counts now.
    """

    plan: Plan
    """With each source accepted or rejected."""
    is_changed: bool
    """If not, there is no draft, and nothing to publish."""
    first_document_id: int = 0
    """That of the first document that was read. All later ones are new too."""
    patched_tokens: int = 0


def read_sources(job: Job, plan: Plan) -> Text:
    """The text of the new and changed sources. It is read as it is used, or by `read_ahead`."""
    return Text(plan, job.draft.connection, job.workspace)


def segment_and_tokenize(job: Job, plan: Plan, text: Text) -> Tokenized:
    """Finds the sentences and tokens."""
    return tokenize_text(text, plan.settings, job.workspace)


def count_ngrams(job: Job, plan: Plan, tokenized: Tokenized) -> Counted:
    """Writes the text into a draft of the store, and brings the counts into line with it."""
    plan = _with_outcomes(plan, tokenized.text)
    nothing_readable = plan.before.header is None and plan.rejected_now and not plan.sources
    if nothing_readable or not plan.changes_store:
        return Counted(plan, is_changed=False)
    begin_draft(job, plan)
    return fill_draft(job, plan, tokenized)


def no_text(job: Job, plan: Plan) -> Tokenized:
    return Tokenized(read_sources(job, plan), [])


def begin_draft(job: Job, plan: Plan) -> DuckDBPyConnection:
    job.draft.begin(plan.settings.order)
    remember_placements(job.draft.connection)
    return job.draft.connection


def fill_draft(job: Job, plan: Plan, tokenized: Tokenized) -> Counted:
    connection = job.draft.connection
    with numbering(connection, tokenized) as words:
        write_catalog(connection, plan)
        _write_findings(connection, tokenized.text)
        new = write_documents(connection, tokenized, words, plan.settings, job.draft.budget.threads)
        _settle_documents(connection, plan, tokenized.text, new)
        words.store_ids.result()
    patched_tokens = update_counts(connection, new, job.workspace)
    forget_unused_words(connection)
    plan.notes += _notes_on_splits(plan)
    return Counted(plan, True, new.first_id, patched_tokens)


def _settle_documents(
    connection: DuckDBPyConnection, plan: Plan, text: Text, new: NewSentences
) -> None:
    """Decides which documents count, and in which splits."""
    is_new = plan.before.header is None
    if is_new and not value(connection, "select sum(tokens) from lm_documents"):
        raise LmstoreError(
            "the input holds no sentence, so no store was made: name files that have text"
        )
    if empty := connection.execute(_WITHOUT_TEXT, [new.first_id]).fetchall():
        plan.notes.append(
            f"{len(empty)} source(s) have records but no text, such as {empty[0][0]}: "
            "if it is in another field, name that with --text-field"
        )
    connection.execute("create temp table replaced (document_id bigint)")
    if plan.has_ids:
        text.records.replace_stored(connection, set(text.failures), new.first_id)
    if plan.has_ids or not is_new:
        run_script(connection, "retire_documents")
    place_documents(connection, plan, new)


def publish(job: Job, counted: Counted) -> Summary:
    """Puts the draft in the store's place."""
    summary = counted.plan.summary()
    if counted.is_changed:
        record_ingestion(job, counted)
        job.draft.publish()
    return summary


def record_ingestion(job: Job, counted: Counted) -> None:
    row = counted.plan.summary().row() | {
        "ingestion_id": counted.plan.before.next_ingestion,
        "started_at": job.started_at.replace(tzinfo=None),
        "seconds": (datetime.now(UTC) - job.started_at).total_seconds(),
        "patched_tokens": counted.patched_tokens,
    }
    del row["unchanged"]
    insert_records(job.draft.connection, "lm_ingestions", [row])


def _with_outcomes(plan: Plan, text: Text) -> Plan:
    plan = plan.copy()
    for arrival in plan.arrivals:
        if reason := text.failures.get(arrival.source.source_id):
            plan.reject(arrival.source, reason)
        else:
            plan.accept(arrival)
    plan.notes += [f"{note.rstrip('.')} ({count} source(s))" for note, count in text.notes.items()]
    if skipped := Counter(source_id for source_id, *_ in text.bad_records):
        plan.notes.append(
            f"{skipped.total():,} malformed record(s) in {len(skipped)} source(s) were skipped: "
            "the rejections view lists them"
        )
    return plan


def _write_findings(connection: DuckDBPyConnection, text: Text) -> None:
    columns = ("source_id", "line", "reason")
    bad_records = [dict(zip(columns, each, strict=True)) for each in text.bad_records]
    insert_records(connection, "lm_bad_records", bad_records)
    if text.document_count and (names := text.field_names.names):
        connection.execute("delete from lm_field_names")
        insert_records(connection, "lm_field_names", [{"name": name} for name in names])


def _notes_on_splits(plan: Plan) -> list[str]:
    named = plan.named_splits
    return [
        f"{SPLITS[split]} holds only its named files; its share of other text goes to train"
        for split in HELD_OUT
        if None in named and split in named and plan.settings.ratios[split]
    ]
