"""A reduced vocabulary, in which the rarer words of train are counted as <unk>."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from lmstore.counting.tables import sentences_in
from lmstore.errors import check_range
from lmstore.models.variants import recounted_session
from lmstore.runtime.arrays import Flags, as_lists, flags, from_lists
from lmstore.runtime.budget import Budget
from lmstore.runtime.workspace import temporary_workspace
from lmstore.schema import MARKERS, TRAIN, UNKNOWN
from lmstore.storage.bulk import stored_words
from lmstore.storage.connection import another_session


@dataclass(frozen=True)
class VocabularyLimit:
    """Which words of train keep their own identity. The rest are trained as <unk>."""

    min_count: int = 1
    size: int | None = None
    """The commonest words to keep, besides the markers. Ties are broken by word."""
    words: frozenset[str] | None = None

    def __post_init__(self) -> None:
        check_range("min_count", self.min_count, 1)
        if self.size is not None:
            check_range("vocabulary_size", self.size, 1)

    def __bool__(self) -> bool:
        return self != VocabularyLimit()

    def __str__(self) -> str:
        parts = [f"min_count={self.min_count}"] if self.min_count > 1 else []
        parts += [f"size={self.size}"] if self.size else []
        return ", ".join(parts) or "full"

    def kept(
        self, session: DuckDBPyConnection, sentences: Iterable[pa.RecordBatch]
    ) -> Flags | None:
        """Whether each word id is kept, or None if there is no limit."""
        if not self:
            return None
        words = stored_words(session)
        counts = np.zeros(len(words), np.int64)
        for batch in sentences:
            ids, _ = from_lists(batch["word_ids"].filter(batch["split_id"].to_numpy() == TRAIN))
            np.add.at(counts, ids, 1)
        kept = counts >= self.min_count
        kept[: len(MARKERS)] = False
        if self.words is not None:
            kept &= flags(pc.is_in(words, pa.array(self.words, pa.string())))
        if self.size is not None:
            ranking = pa.table({"count": counts * kept, "word": words})
            ranked = pc.sort_indices(ranking, [("count", "descending"), ("word", "ascending")])
            kept[ranked.to_numpy()[self.size :]] = False
        return kept


def with_unknowns(
    kept: Flags | None, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """The sentences with <unk> for each word that is not kept."""
    if kept is None:
        yield from batches
        return
    renamed = np.where(kept, np.arange(len(kept)), UNKNOWN).astype(np.int32)
    for batch in batches:
        ids, offsets = from_lists(batch["word_ids"])
        yield batch.drop_columns("word_ids").append_column(
            "word_ids", as_lists(renamed.take(ids), offsets)
        )


def limited_session(
    connection: DuckDBPyConnection, order: int, limit: VocabularyLimit, budget: Budget
) -> DuckDBPyConnection:
    """A new session, with the counts that the store would have under this limit."""
    with another_session(connection) as reader, temporary_workspace(budget) as workspace:
        sentences = partial(sentences_in, reader, "lm_stream('all')")
        limited = with_unknowns(limit.kept(reader, sentences()), sentences())
        return recounted_session(connection, limited, order, workspace)
