"""Gives the words of new text their ids in the store."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from lmstore.errors import LmstoreError
from lmstore.ingestion.tokenizing import Tokenized
from lmstore.runtime.arrays import Ints
from lmstore.runtime.workspace import Held
from lmstore.schema import LAST_ID
from lmstore.storage.bulk import insert, stored_words
from lmstore.storage.connection import another_session

_WORDS_PER_MERGE = 2_000_000


@dataclass(frozen=True)
class Numbering:
    stored_words: pa.LargeStringArray
    """By id, as they were before."""
    store_ids: Future[list[Ints]]
    """For each batch, the store's id for each of its own. lm_words is whole once they are known."""


@contextmanager
def numbering(connection: DuckDBPyConnection, tokenized: Tokenized) -> Iterator[Numbering]:
    """It takes one thread, so it goes on beside the work on the documents."""
    vocabulary, batches = stored_words(connection), [words for words, _ in tokenized.batches]
    with another_session(connection) as session, ThreadPoolExecutor(1) as beside:
        yield Numbering(vocabulary, beside.submit(_add_words, session, vocabulary, batches))


def _add_words(
    session: DuckDBPyConnection, vocabulary: pa.LargeStringArray, batches: list[Held]
) -> list[Ints]:
    """Ids are never reused, and a forgotten word is NULL."""
    by_batch = []
    while batches:
        group, size = [], 0
        while batches and size < max(_WORDS_PER_MERGE, len(vocabulary)):
            group.append(batches.pop(0).take()["word"].cast(pa.large_string()))
            size += len(group[-1])
        encoded = pa.concat_arrays(group).dictionary_encode()
        ids = _places_in(vocabulary, encoded.dictionary)
        new_words = encoded.dictionary.filter(ids < 0)
        if len(vocabulary) + len(new_words) > LAST_ID + 1:
            raise LmstoreError(f"the vocabulary is over the limit of {LAST_ID + 1:,} words")
        ids[ids < 0] = new_ids = np.arange(len(new_words), dtype=np.int32) + len(vocabulary)
        insert(session, "lm_words", pa.table({"word_id": new_ids, "word": new_words}))
        vocabulary = pa.concat_arrays([vocabulary, new_words])
        ends = np.cumsum(list(map(len, group)))
        by_batch += np.split(ids.take(encoded.indices.to_numpy()), ends[:-1])
    return by_batch


def _places_in(vocabulary: pa.LargeStringArray, words: pa.LargeStringArray) -> Ints:
    """Each word's id, or -1. A hash table is slow to build, so it is of the shorter list."""
    if len(vocabulary) < len(words):
        return pc.index_in(words, vocabulary).fill_null(-1).to_numpy().copy()
    places = pc.index_in(vocabulary, words).fill_null(-1).to_numpy()
    ids = np.full(len(words), -1, np.int32)
    ids[places[places >= 0]] = np.flatnonzero(places >= 0)
    return ids
