"""A store's tokens in the order of their documents, so that n-grams can cross sentences."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from lmstore.filtering.chunks import Chunk
from lmstore.filtering.matching import NO_WORD, Block
from lmstore.readers.formats import FORMAT_NAMES, format_named
from lmstore.runtime.arrays import Flags, Ints, as_lists, from_lists
from lmstore.settings import Settings
from lmstore.storage.bulk import batches, stored_words
from lmstore.storage.connection import literal

_SENTENCES_AT_ONCE = 4_000
_TOKENS_AT_ONCE = 100_000
# Sentences that are withheld from train are in no split, but they are still in their documents.
_ALL = "lm_sentences semi join lm_placements() using (document_id)"
_BY_LINE = """
    select document_id from lm_documents join lm_sources using (source_id)
    where list_contains($formats, read_options ->> 'format')
"""


def token_blocks(session: DuckDBPyConnection, split: str) -> Iterator[Block]:
    """With NO_WORD before each document, and where a sentence of another split is left out."""
    sentences = _ALL if split == "all" else f"lm_stream({literal(split)})"
    for batch, starts in _in_order(session, sentences):
        ids, offsets = from_lists(batch["word_ids"])
        tokens = np.insert(ids, offsets[:-1][starts], NO_WORD)
        documents = np.repeat(batch["document_id"].to_numpy(), np.diff(offsets) + starts)
        for start in range(0, len(tokens), _TOKENS_AT_ONCE):
            part = slice(start, start + _TOKENS_AT_ONCE)
            yield Block(tokens[part], documents[part])


def held_out_passages(
    session: DuckDBPyConnection, settings: Settings
) -> Iterator[tuple[Chunk, Ints, Ints]]:
    """The test split as records, their tokens with NO_WORD after each, and their lengths with it.

    A passage is as many sentences as follow each other in a document. In a text file that was
    read a sentence a line, it is one line.
    """
    words = stored_words(session).cast(pa.string())
    formats = [name for name in FORMAT_NAMES if not format_named(name).has_records]
    by_line = formats if settings.segment == "lines" else []
    lined = session.execute(_BY_LINE, {"formats": by_line}).fetchnumpy()["document_id"]

    def passages(parts: list[tuple[pa.RecordBatch, Flags]]) -> tuple[Chunk, Ints, Ints]:
        rows = pa.concat_batches([rows for rows, _ in parts])
        firsts = np.flatnonzero(np.concatenate([starts for _, starts in parts]))
        ids, offsets = from_lists(rows["word_ids"])
        offsets = offsets[np.append(firsts, len(rows))]
        fields = rows.select(["document_id", "position"]).take(firsts)
        text = pc.binary_join(as_lists(words.take(ids), offsets), " ")
        chunk = Chunk(fields.append_column("text", text), settled=True)
        return chunk, np.insert(ids, offsets[1:], NO_WORD), np.diff(offsets) + 1

    unfinished: list[tuple[pa.RecordBatch, Flags]] = []
    for batch, starts in _in_order(session, "lm_stream('test')"):
        starts |= np.isin(batch["document_id"].to_numpy(), lined)
        last = int(np.flatnonzero(starts).max(initial=0))
        if starts.any() and (unfinished or last):
            yield passages([*unfinished, (batch[:last], starts[:last])])
            unfinished = []
        unfinished.append((batch[last:], starts[last:]))
    yield passages(unfinished)


def _in_order(
    session: DuckDBPyConnection, sentences: str
) -> Iterator[tuple[pa.RecordBatch, Flags]]:
    """Sentences, and for each whether it does not follow the one before it in a document."""
    query = f"select document_id, position, word_ids from {sentences} order by 1, 2"
    document = position = -1
    for batch in batches(session, query, _SENTENCES_AT_ONCE):
        documents, positions = batch["document_id"].to_numpy(), batch["position"].to_numpy()
        is_next = np.diff(positions, prepend=position) == 1
        yield batch, ~is_next | (np.diff(documents, prepend=document) != 0)
        document, position = documents[-1], positions[-1]
