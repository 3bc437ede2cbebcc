"""A new store from another's token stream: of some of its documents, or with other settings."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from lmstore.display import visible
from lmstore.errors import LmstoreError, check_choice
from lmstore.ingestion import steps
from lmstore.ingestion.job import Job, ingesting
from lmstore.ingestion.plan import Plan
from lmstore.ingestion.request import Request, Summary
from lmstore.ingestion.tokenizing import Tokenized, words_and_sentences
from lmstore.options import BudgetOptions, DeriveOptions, SettingOptions, chosen, options_in
from lmstore.readers.formats import format_named
from lmstore.runtime.arrays import Ints, from_lists
from lmstore.settings import Settings, given_settings
from lmstore.sources.found import parents
from lmstore.storage.bulk import batches, stored_words
from lmstore.storage.catalog import Catalog
from lmstore.storage.connection import Header, another_session, open_for_reading
from lmstore.storage.queries import run_query
from lmstore.storage.upkeep import note, run_script
from lmstore.text.stream import Stream
from lmstore.text.tokenizer import normalized

_READER_SHARE = 0.15
_SENTENCES_PER_BATCH = 100_000

# A source is partial if some of its documents are left out. A digest of the rest tells it apart.
_SOURCES = """
    select source_id,
        case when bool_or(chosen.document_id is null)
            then sum(token_hash) filter (chosen.document_id is not null)::varchar end as part
    from lm_documents
    left join chosen using (document_id)
    where not repeated
    group by source_id
    having count(chosen.document_id) > 0
"""
_DOCUMENTS = """
    select source_id, metadata::varchar as metadata, record_id, record_hash, named_split
    from lm_documents semi join chosen using (document_id)
    order by document_id
"""


def derive(
    store: str | os.PathLike[str],
    new: str | os.PathLike[str],
    where: str | None = None,
    **options: Unpack[DeriveOptions],
) -> Summary:
    """Makes the store that a fresh ingest of some documents would, without reading any source.

    `where` is an SQL condition on the `documents` view. Settings that are not given are inherited.
    """
    for name in options:
        check_choice("option", name, options_in(DeriveOptions))
    request = Request(Path(new), **chosen(BudgetOptions, options))
    session, before = open_for_reading(Path(store), request.budget, _READER_SHARE)
    with session, ingesting(request) as job:
        settings = _changed(before, given_settings(chosen(SettingOptions, options)))
        document_ids = _choose(session, where)
        if os.path.lexists(new) or job.draft.published:
            raise LmstoreError(f"{new} already exists, and was left as it is: name a new store")
        origin = Catalog.read(session, "store", Header(before, {}), Path(store))
        plan = _plan(session, origin, job, settings)
        if settings.normalize == "lemma" != before.normalize:
            _check_none_annotated(plan)
        tokenized = _tokens(session, job, plan, document_ids, before)
        connection = steps.begin_draft(job, plan)
        counted = steps.fill_draft(job, plan, tokenized)
        run_script(connection, "list_fields")
        version = (
            f"{visible(os.path.realpath(store))}, after its ingest {origin.next_ingestion - 1}"
        )
        note(connection, {"derived_from": version, "derived_where": where or "true"})
        steps.record_ingestion(job, counted)
        job.draft.publish(made_from=[Path(store)])
    return plan.summary()


def _changed(before: Settings, given: dict[str, Any]) -> Settings:
    for name, value in given.items():
        if not before.can_derive(name, value):
            raise LmstoreError(
                f"changing {name} needs the original text, of which the store has only tokens: "
                "ingest its sources into a new store"
            )
    return replace(before, **given)


def _choose(session: DuckDBPyConnection, where: str | None) -> Ints:
    """Makes the table `chosen`, and returns its ids in order."""
    condition = f"({where}\n)" if where else "true"
    run_query(
        session, f"create temp table chosen as select document_id from documents where {condition}"
    )
    document_ids = session.sql("from chosen order by all").fetchnumpy()["document_id"]
    if not len(document_ids):
        raise LmstoreError(
            f"no document meets {where}: try the condition on the documents view"
            if where
            else "the store has no document, so there is nothing to derive"
        )
    return document_ids


def _plan(session: DuckDBPyConnection, origin: Catalog, job: Job, settings: Settings) -> Plan:
    plan, parts = Plan.keeping(job.catalog(), settings), dict(session.sql(_SOURCES).fetchall())
    for source in origin.sources:
        if source.source_id in parts:
            name = plan.before.places.name(source.path) if source.path else source.name
            source = source._replace(name=name, ingestion_id=1)
            if part := parts[source.source_id]:
                digest = hashlib.sha256(f"{source.content_hash} {part}".encode()).hexdigest()
                source = source._replace(content_hash=digest, stamp="")
            plan.sources[source.source_id] = source
    around = {folder for each in plan.sources.values() for folder in parents(each.path or "")}
    plan.named_folders = {
        key: split for key, split in origin.named_folders.items() if key.path in around
    }
    plan.tally["added"] = len(plan.sources)
    return plan


def _check_none_annotated(plan: Plan) -> None:
    for source in plan.sources.values():
        if format_named(source.reading.format).annotated:
            raise LmstoreError(
                f"changing normalize needs the original text of {source.name}, which has its own "
                "lemmas: ingest the sources into a new store"
            )


def _tokens(
    session: DuckDBPyConnection, job: Job, plan: Plan, document_ids: Ints, before: Settings
) -> Tokenized:
    text, hold = steps.read_sources(job, plan), job.workspace.hold
    text.documents = [hold(rows) for rows in batches(session, _DOCUMENTS)]
    text.document_count = len(document_ids)
    # Stems and lemmas are taken once only.
    settings = (
        replace(plan.settings, normalize="none") if before.normalize != "none" else plan.settings
    )
    results = job.workspace.map(
        partial(_retokenized, stored_words(session), settings), _sentences(session, document_ids)
    )
    return Tokenized(text, [(hold(words), hold(rows)) for words, rows in results])


def _sentences(session: DuckDBPyConnection, document_ids: Ints) -> Iterator[pa.RecordBatch]:
    """The stream is stored in order, which a plain scan keeps and a join would not."""
    query = "select document_id, word_ids from lm_sentences where document_id between ? and ?"
    bounds = [int(document_ids[0]), int(document_ids[-1])]
    with another_session(session) as reader:
        for rows in batches(reader, query, _SENTENCES_PER_BATCH, bounds):
            stored = rows["document_id"].to_numpy()
            places = document_ids.searchsorted(stored)
            is_chosen = document_ids.take(places) == stored
            if is_chosen.any():
                rows = pa.record_batch(
                    {"document": places.astype(np.int32), "word_ids": rows["word_ids"]}
                )
                yield rows if is_chosen.all() else rows.filter(is_chosen)


def _retokenized(
    words: pa.LargeStringArray, settings: Settings, rows: pa.RecordBatch
) -> tuple[pa.RecordBatch, pa.RecordBatch]:
    ids, offsets = from_lists(rows["word_ids"])
    is_used = np.zeros(len(words), bool)
    is_used[ids] = True
    types = words.filter(is_used).cast(pa.string())
    places = np.cumsum(is_used, dtype=np.int32) - 1
    stream = Stream(types, places.take(ids), offsets, rows["document"].to_numpy())
    return words_and_sentences(normalized(stream, settings), 0)
