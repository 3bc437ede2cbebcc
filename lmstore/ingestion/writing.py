"""Writes the sources, documents, words and sentences of a plan into the draft."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from lmstore.errors import LmstoreError
from lmstore.ingestion.plan import Plan
from lmstore.ingestion.tokenizing import Tokenized
from lmstore.runtime.arrays import Flags, Ints, Keys, as_lists, from_lists, places_in_runs
from lmstore.runtime.workspace import Held
from lmstore.schema import LAST_ID
from lmstore.settings import Settings
from lmstore.storage.bulk import Appender, insert, insert_records, stored_words
from lmstore.storage.catalog import Rejection, Source
from lmstore.storage.places import Places
from lmstore.storage.upkeep import LAST_DOCUMENT, next_number, note
from lmstore.text.hashing import hashed_splits, mix, place_weights

MAX_WORDS = LAST_ID + 1
MAX_POSITION = 2**31 - 1
_WORDS_PER_MERGE = 2_000_000
_PATHS = ("relative_path", "absolute_path")


def write_catalog(connection: DuckDBPyConnection, plan: Plan) -> None:
    places = plan.before.places
    if plan.before.header is None:
        note(connection, plan.settings.rows())
    else:
        connection.execute("delete from lm_named_folders; delete from lm_rejections")
    folders = [
        dict(zip(_PATHS, places.recorded(path), strict=True))
        | {"pattern": glob, "inode": inode, "named_split": split}
        for (path, glob, inode), split in plan.named_folders.items()
    ]
    insert_records(connection, "lm_named_folders", folders)
    _insert_entries(connection, "lm_rejections", plan.rejections, places)

    unchanged = {} if places.have_moved else {each.source_id: each for each in plan.before.sources}
    unchanged = {key: each for key, each in unchanged.items() if plan.sources.get(key) is each}
    if outdated := [
        each.source_id for each in plan.before.sources if each.source_id not in unchanged
    ]:
        connection.execute(
            "delete from lm_sources where source_id in (select unnest(?::integer[]))", [outdated]
        )
    fresh = [source for key, source in plan.sources.items() if key not in unchanged]
    _insert_entries(connection, "lm_sources", fresh, places)


def _insert_entries(
    connection: DuckDBPyConnection,
    table: str,
    entries: Iterable[Source | Rejection],
    places: Places,
) -> None:
    if places.have_moved:
        entries = [
            each._replace(name=places.name(each.path)) if each.path else each for each in entries
        ]
    if entries := list(entries):
        rows = [(*places.recorded(each.path), *each[1:]) for each in entries]
        names = [*_PATHS, *entries[0]._fields[1:]]
        insert(connection, table, pa.table(list(zip(*rows, strict=True)), names=names))


@dataclass
class NewSentences:
    """The sentences of the documents just written. They are stored while they are being counted."""

    settings: Settings
    stored_words: pa.LargeStringArray
    """By id, as they were before."""
    batches: list[tuple[Ints, Held]]
    """Each with the store's id for each of the batch's own word ids."""
    first_id: int
    """That of the first document. The others follow, with gaps for those that were left out."""
    document_hashes: Keys

    @property
    def document_ids(self) -> Ints:
        return self.first_id + np.arange(len(self.document_hashes))

    def sentences(
        self, wanted: Flags, may_be: Callable[[Keys], Flags] | None = None
    ) -> Iterator[pa.RecordBatch]:
        """The places, `tokens` and `hash` of those in some documents, whose hash passes a test."""
        seen = np.zeros(len(wanted), np.int64)
        for _, held in self.batches:
            rows = held.read()
            documents, hashes = rows["document"].to_numpy(), rows["hash"].to_numpy()
            if (is_wanted := wanted[documents]).any():
                places = np.flatnonzero(is_wanted & may_be(hashes) if may_be else is_wanted)
                positions = _positions(documents, seen)[places]
                columns = self._placed(documents[places], positions, hashes[places])
                tokens = rows["word_ids"].value_lengths().take(places)
                yield pa.record_batch({**columns, "tokens": tokens, "hash": hashes[places]})

    def rows(self, wanted: Flags) -> Iterator[pa.RecordBatch]:
        """Rows of lm_sentences. This can be done once."""
        seen = np.zeros(len(wanted), np.int64)
        self.batches.reverse()
        while self.batches:
            store_ids, held = self.batches.pop()
            rows = held.take()
            documents, (ids, offsets) = rows["document"].to_numpy(), from_lists(rows["word_ids"])
            columns = self._placed(documents, _positions(documents, seen), rows["hash"].to_numpy())
            rows = pa.record_batch({**columns, "word_ids": as_lists(store_ids.take(ids), offsets)})
            yield _only(rows, wanted[documents])

    def _placed(self, documents: Ints, positions: Ints, hashes: Keys) -> dict[str, Ints]:
        settings = self.settings
        decisive = self.document_hashes[documents] if settings.split_by == "document" else hashes
        return {
            "document_id": documents.astype(np.int64) + self.first_id,
            "position": (positions + 1).astype(np.int32),
            "hashed_split": hashed_splits(decisive, settings.seed, settings.ratios),
        }


def write_documents(
    connection: DuckDBPyConnection, tokenized: Tokenized, settings: Settings, threads: int
) -> NewSentences:
    text = tokenized.text
    first_id = next_number(connection, LAST_DOCUMENT, text.document_count)
    vocabulary = stored_words(connection)
    kept = ~np.isin(text.source_ids(), list(text.failures))
    sentences, tokens, hashes = _document_totals(tokenized)
    columns = {
        "document_id": first_id + np.arange(len(kept)),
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
        batches = list(_with_store_ids(vocabulary, tokenized, appender))
    return NewSentences(settings, vocabulary, batches, first_id, hashes)


def _only(rows: pa.RecordBatch, kept: Flags) -> pa.RecordBatch:
    return rows if kept.all() else rows.filter(kept)


def _document_totals(tokenized: Tokenized) -> tuple[Ints, Ints, Keys]:
    """Each document's sentences, tokens and hash. A document may run through many batches."""
    sentences, tokens = np.zeros((2, tokenized.text.document_count), np.int64)
    hashes = np.zeros(len(tokens), np.uint64)
    for _, held in tokenized.batches:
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
    vocabulary: pa.LargeStringArray, tokenized: Tokenized, appender: Appender
) -> Iterator[tuple[Ints, Held]]:
    """Each batch of sentences, with the store's id for each of the batch's words.

    New words are added to lm_words. Ids are never reused, and a forgotten word is NULL.
    """
    waiting, tokenized.batches = tokenized.batches[::-1], []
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
