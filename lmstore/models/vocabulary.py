"""Counts other than the stored ones: for a reduced vocabulary, a fold, an earlier corpus."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from lmstore.counting.tables import count_temporarily, refresh_count_classes
from lmstore.errors import check_range
from lmstore.runtime.arrays import Flags, as_lists, flags, from_lists
from lmstore.runtime.budget import Budget
from lmstore.runtime.workspace import temporary_workspace
from lmstore.schema import MARKERS, TRAIN, UNKNOWN
from lmstore.storage.bulk import stored_words

Sentences = Callable[[], Iterable[pa.RecordBatch]]
"""Gives batches of `split_id` and `word_ids`, as often as it is called."""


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
        parts = [f"min_count={self.min_count}"] * (self.min_count > 1) + [
            f"size={self.size}"
        ] * bool(self.size)
        return ", ".join(parts) or "full"

    def kept(self, words: pa.StringArray, sentences: Iterable[pa.RecordBatch]) -> Flags:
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
            kept[
                pc.sort_indices(
                    ranking, [("count", "descending"), ("word", "ascending")]
                ).to_numpy()[self.size :]
            ] = False
        return kept


def shadow_counts(
    session: DuckDBPyConnection,
    sentences: Sentences,
    order: int,
    limit: VocabularyLimit,
    budget: Budget,
) -> None:
    """Counts into temporary tables, which hide the stored ones from the connection's macros."""
    batches = sentences()
    if limit:
        kept = limit.kept(stored_words(session), sentences())
        batches = _with_unknowns(batches, kept)
    with temporary_workspace(budget) as workspace:
        count_temporarily(session, "lm_counts", batches, order, workspace)
    session.execute(
        "create or replace temp table lm_count_classes as from store.lm_count_classes limit 0"
    )
    refresh_count_classes(session)


def _with_unknowns(batches: Iterable[pa.RecordBatch], kept: Flags) -> Iterator[pa.RecordBatch]:
    renamed = np.where(kept, np.arange(len(kept)), UNKNOWN).astype(np.int32)
    for batch in batches:
        ids, offsets = from_lists(batch["word_ids"])
        yield pa.record_batch(
            {"split_id": batch["split_id"], "word_ids": as_lists(renamed.take(ids), offsets)}
        )
