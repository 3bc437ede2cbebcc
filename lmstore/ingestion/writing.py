"""Writes the sources, documents, words and sentences of a plan into the draft."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from lmstore.errors import LmstoreError
from lmstore.ingestion.planning import Plan
from lmstore.ingestion.tokenizing import Tokenized
from lmstore.runtime.arrays import Flags, Ints, Keys, as_lists, from_lists, places_in_runs
from lmstore.runtime.workspace import Held
from lmstore.schema import FORMAT_VERSION
from lmstore.settings import Settings
from lmstore.storage.bulk import Appender, insert, insert_records, stored_words
from lmstore.storage.connection import value
from lmstore.text.hashing import hashed_splits, mix, place_weights

MAX_WORDS = MAX_POSITION = 2**31 - 1
_WORDS_PER_MERGE = 2_000_000


def write_catalog(connection: DuckDBPyConnection, plan: Plan) -> None:
    settings = {"format_version": str(FORMAT_VERSION), **plan.settings.rows()}
    tables: dict[str, list[dict[str, Any]]] = {
        "lm_settings": [{"name": name, "value": text} for name, text in settings.items()],
        "lm_named_folders": [
            {"relative_path": path, "named_split": split}
            for path, split in plan.named_folders.items()
        ],
        "lm_rejections": [rejection._asdict() for rejection in plan.rejections],
    }
    for table, records in tables.items():
        connection.execute(f"delete from {table}")
        insert_records(connection, table, records)

    before = {source.source_id: source for source in plan.before.sources}
    outdated = [key for key, source in before.items() if plan.sources.get(key) is not source]
    connection.execute(
        "delete from lm_sources where source_id in (select unnest(?::integer[]))", [outdated]
    )
    fresh = [source for key, source in plan.sources.items() if before.get(key) is not source]
    if fresh:
        insert(
            connection,
            "lm_sources",
            pa.table(list(zip(*fresh, strict=True)), names=fresh[0]._fields),
        )


@dataclass
class NewSentences:
    """The sentences of the documents just written. They are stored while they are being counted."""

    settings: Settings
    batches: list[tuple[Ints, Held]]
    """Each with the store's id for each of the batch's own word ids."""
    kept: Flags
    document_ids: Ints
    document_hashes: Keys

    def rows(self) -> Iterator[pa.RecordBatch]:
        """Rows of lm_sentences. This can be done once."""
        settings, written = self.settings, np.zeros(len(self.kept), np.int64)
        self.batches.reverse()
        while self.batches:
            store_ids, held = self.batches.pop()
            rows = held.take()
            documents = rows["document"].to_numpy()
            ids, offsets = from_lists(rows["word_ids"])
            by_document = settings.split_by == "document"
            decisive = self.document_hashes[documents] if by_document else rows["hash"].to_numpy()
            batch = {
                "document_id": self.document_ids[documents],
                "position": (_positions(documents, written) + 1).astype(np.int32),
                "hashed_split": hashed_splits(decisive, settings.seed, settings.ratios),
                "word_ids": as_lists(store_ids.take(ids), offsets),
            }
            yield _only(pa.record_batch(batch), self.kept[documents])


def write_documents(
    connection: DuckDBPyConnection, text: Tokenized, settings: Settings, threads: int
) -> NewSentences:
    first_id = value(connection, "select coalesce(max(document_id), 0) + 1 from lm_documents")
    vocabulary = stored_words(connection)
    kept = ~np.isin(text.source_ids(), list(text.failures))
    document_ids = first_id + np.cumsum(kept) - 1
    sentences, tokens, hashes = _document_totals(text)
    columns = {
        "document_id": document_ids,
        "sentences": sentences,
        "tokens": tokens,
        "token_hash": hashes,
    }

    with Appender([connection], threads) as appender:
        start = 0
        for rows in map(Held.take, text.documents):
            part = slice(start, start := start + len(rows))
            for name, column in columns.items():
                rows = rows.append_column(name, pa.array(column[part]))
            rows = rows.append_column("repeated", pa.repeat(False, len(rows)))
            appender.append("lm_documents", _only(rows, kept[part]))
        batches = list(_with_store_ids(vocabulary, text, appender))
    return NewSentences(settings, batches, kept, document_ids, hashes)


def _only(rows: pa.RecordBatch, kept: Flags) -> pa.RecordBatch:
    return rows if kept.all() else rows.filter(kept)


def _document_totals(text: Tokenized) -> tuple[Ints, Ints, Keys]:
    """Each document's sentences, tokens and hash. A document may run through many batches."""
    sentences, tokens = np.zeros((2, text.document_count), np.int64)
    hashes = np.zeros(text.document_count, np.uint64)
    for _, held in text.batches:
        rows = held.read()
        documents = rows["document"].to_numpy()
        np.add.at(
            hashes,
            documents,
            rows["hash"].to_numpy() * place_weights(_positions(documents, sentences)),
        )
        np.add.at(tokens, documents, np.diff(rows["word_ids"].offsets.to_numpy()).astype(np.int64))
    if sentences.max(initial=0) > MAX_POSITION:
        raise LmstoreError(f"a document has over {MAX_POSITION:,} sentences: divide its file")
    return sentences, tokens, mix(hashes)


def _positions(documents: Ints, seen: Ints) -> Ints:
    """Each sentence's place in its document, from 0. Adds these sentences to `seen`."""
    offsets = np.r_[np.flatnonzero(np.diff(documents, prepend=-1)), len(documents)]
    positions = places_in_runs(offsets) + seen[documents]
    seen[documents[offsets[:-1]]] += np.diff(offsets)
    return positions


def _with_store_ids(
    vocabulary: pa.LargeStringArray, text: Tokenized, appender: Appender
) -> Iterator[tuple[Ints, Held]]:
    """Each batch of sentences, with the store's id for each of the batch's words.

    New words are added to lm_words. Ids are never reused, and a forgotten word is NULL.
    """
    waiting, text.batches = text.batches[::-1], []
    while waiting:
        group, size = [], 0
        while waiting and size < max(_WORDS_PER_MERGE, len(vocabulary)):
            own_words, sentences = waiting.pop()
            group.append((own_words.take()["word"].cast(pa.large_string()), sentences))
            size += len(group[-1][0])
        encoded = pa.concat_arrays([own for own, _ in group]).dictionary_encode()
        ids = _places_in(vocabulary, encoded.dictionary)
        new_words = encoded.dictionary.filter(ids < 0)
        if len(vocabulary) + len(new_words) > MAX_WORDS:
            raise LmstoreError(f"the vocabulary is over the limit of {MAX_WORDS:,} words")
        ids[ids < 0] = new_ids = np.arange(len(new_words), dtype=np.int32) + len(vocabulary)
        appender.append("lm_words", pa.record_batch({"word_id": new_ids, "word": new_words}))
        vocabulary = pa.concat_arrays([vocabulary, new_words])

        store_ids, start = ids.take(encoded.indices.to_numpy()), 0
        for own, sentences in group:
            yield store_ids[start : (start := start + len(own))], sentences


def _places_in(vocabulary: pa.LargeStringArray, words: pa.LargeStringArray) -> Ints:
    """Each word's id, or -1. A hash table is slow to build, so it is of the shorter list."""
    if len(vocabulary) < len(words):
        return pc.index_in(words, vocabulary).fill_null(-1).to_numpy().copy()
    places = pc.index_in(vocabulary, words).fill_null(-1).to_numpy()
    ids = np.full(len(words), -1, np.int32)
    ids[places[places >= 0]] = np.flatnonzero(places >= 0)
    return ids
