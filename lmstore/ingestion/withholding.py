"""Keeps the sentences of named dev and test files from entering train by hash."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from lmstore.ingestion.writing import NewSentences
from lmstore.runtime.arrays import Flags, Ints, Keys, as_lists, from_lists
from lmstore.storage.bulk import batches, insert
from lmstore.storage.connection import another_session, value
from lmstore.text.hashing import hash_sentences, hash_words

FEWEST_TOKENS = 5
"""Shorter sentences recur by nature."""

_STORED = """
    select document_id, position, hashed_split, word_ids
    from lm_sentences
    semi join (from lm_placements() where {}) using (document_id)
"""
_IS_HELD_OUT, _IS_NOT = "named_for > 0", "coalesce(named_for, 0) = 0"


class _HeldOut:
    """The hashes of the held-out sentences, each with the first document that has it."""

    def __init__(self, sentences: Iterable[pa.RecordBatch]) -> None:
        parts = [
            (rows["hash"].to_numpy(), rows["document_id"].to_numpy())
            for rows in map(_long_enough, sentences)
        ]
        hashes, documents = map(np.concatenate, zip(_NONE, *parts, strict=True))
        self.hashes, firsts = np.unique(hashes, return_index=True)
        self.documents = documents.take(firsts)
        # Nearly all other sentences miss this table of low bits, which spares them the search.
        self._maybe = np.zeros(16 << len(self.hashes).bit_length(), bool)
        self._maybe[self._slots(self.hashes)] = True

    def may_have(self, hashes: Keys) -> Flags:
        return self._maybe.take(self._slots(hashes))

    def repeats(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        rows = _long_enough(rows)
        rows = rows.filter(self.may_have(rows["hash"].to_numpy()))
        hashes = rows["hash"].to_numpy()
        places = self.hashes.searchsorted(hashes).clip(max=len(self.hashes) - 1)
        rows = rows.append_column("held_out_document_id", pa.array(self.documents.take(places)))
        return rows.filter(self.hashes.take(places) == hashes)

    def _slots(self, hashes: Keys) -> Ints:
        return (hashes & np.uint64(len(self._maybe) - 1)).view(np.int64)


_NONE = np.empty(0, np.uint64), np.empty(0, np.int64)


def withhold(connection: DuckDBPyConnection, new: NewSentences, afresh: bool) -> list[str]:
    """Brings lm_withheld into line with `placed_now`, and returns notes for the user.

    Stored sentences are looked at again only `afresh`. Otherwise only new ones can be repeats.
    """
    gone = "true" if afresh else "document_id not in (select document_id from placed_now)"
    connection.execute(f"delete from lm_withheld where {gone}")
    kinds = f"select count_if({_IS_HELD_OUT}) > 0 and count_if({_IS_NOT}) > 0 from placed_now"
    if not value(connection, kinds):
        return []
    query = (
        f"select document_id from placed_now where {_IS_HELD_OUT} and document_id >= {new.first_id}"
    )
    is_held_out = np.isin(new.document_ids, connection.sql(query).fetchnumpy()["document_id"])
    with another_session(connection) as reader:
        held_out = _HeldOut(chain(_stored(reader, _IS_HELD_OUT, new), new.sentences(is_held_out)))
        stored = _stored(reader, _IS_NOT, new) if afresh else ()
        others = chain(stored, new.sentences(~is_held_out, held_out.may_have))
        repeats = [rows for rows in map(held_out.repeats, others) if rows]
    if not repeats:
        return []
    connection.execute(
        "create temp table repeats (document_id bigint, position integer, hashed_split utinyint, "
        "tokens integer, hash ubigint, held_out_document_id bigint)"
    )
    insert(connection, "repeats", pa.Table.from_batches(repeats))
    connection.execute(
        """
        insert into lm_withheld
        select document_id, position, repeats.tokens, held_out_document_id
        from repeats join placed_now using (document_id)
        where named_for is null and splits[hashed_split + 1] = 0
        """
    )
    notes = []
    newly = "from lm_withheld anti join withheld_before using (document_id, position)"
    if count := value(connection, f"select count(*) {newly}"):
        notes.append(
            f"{count:,} sentence(s) were withheld from train, since a held-out file has them too: "
            "the withheld view lists them"
        )
    in_train = "from repeats join placed_now using (document_id) where named_for = 0"
    if count := value(connection, f"select count(distinct hash) {in_train}"):
        notes.append(f"the text named for train holds {count:,} of the held-out sentences")
    return notes


def _stored(
    session: DuckDBPyConnection, condition: str, new: NewSentences
) -> Iterator[pa.RecordBatch]:
    for rows in batches(session, _STORED.format(condition), 50_000):
        ids, offsets = from_lists(rows["word_ids"])
        used = pa.array(ids).dictionary_encode()
        word_hashes = hash_words(new.words.stored_words.take(used.dictionary))
        hashes = hash_sentences(word_hashes, as_lists(used.indices, offsets))
        columns = {name: rows[name] for name in ("document_id", "position", "hashed_split")}
        yield pa.record_batch(
            {**columns, "tokens": rows["word_ids"].value_lengths(), "hash": hashes}
        )


def _long_enough(rows: pa.RecordBatch) -> pa.RecordBatch:
    return rows.filter(rows["tokens"].to_numpy() >= FEWEST_TOKENS)
