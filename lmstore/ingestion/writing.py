"""Writes the sources, documents and sentences of a plan into the draft."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from lmstore.errors import LmstoreError
from lmstore.ingestion.numbering import Numbering
from lmstore.ingestion.plan import Plan
from lmstore.ingestion.tokenizing import Tokenized
from lmstore.runtime.arrays import Flags, Ints, Keys, as_lists, from_lists, places_in_runs
from lmstore.runtime.workspace import Held
from lmstore.settings import Settings
from lmstore.storage.bulk import Appender, insert, insert_records
from lmstore.storage.catalog import Rejection, Source
from lmstore.storage.places import Places
from lmstore.storage.upkeep import LAST_DOCUMENT, next_number, note
from lmstore.text.hashing import hashed_splits, mix, place_weights

MAX_POSITION = 2**31 - 1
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
    words: Numbering
    batches: list[Held]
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
        for held in self.batches:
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
        by_batch = self.words.store_ids.result()
        while self.batches:
            store_ids, rows = by_batch.pop(0), self.batches.pop(0).take()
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
    connection: DuckDBPyConnection,
    tokenized: Tokenized,
    words: Numbering,
    settings: Settings,
    threads: int,
) -> NewSentences:
    text = tokenized.text
    first_id = next_number(connection, LAST_DOCUMENT, text.document_count)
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
    # Each batch is freed as it is used, so only one list may have it.
    batches, tokenized.batches = [held for _, held in tokenized.batches], []
    return NewSentences(settings, words, batches, first_id, hashes)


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
