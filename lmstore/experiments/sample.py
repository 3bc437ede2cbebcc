"""The sentences that an experiment works on, and the seeded ways of dividing them."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from lmstore.errors import check_range
from lmstore.models.vocabulary import with_unknowns
from lmstore.runtime.arrays import Flags, Ints, Keys
from lmstore.runtime.workspace import Workspace
from lmstore.schema import TEST, TRAIN
from lmstore.settings import Settings
from lmstore.storage.bulk import batches, stored_words
from lmstore.text.hashing import draws, hash_sentences, hash_words

LEFT_OUT = 255
Division = Callable[[Ints, Keys], Ints]
"""From each sentence's split and the hash that decides its fate, its split in some variant."""


def as_stored(splits: Ints, _: Keys) -> Ints:
    return splits


def _test_alone(splits: Ints, _: Keys) -> Ints:
    return np.where(splits == TEST, TEST, LEFT_OUT)


def fold_numbers(hashes: Keys, count: int, seed: int) -> Ints:
    return (draws(hashes, seed, "fold") * count).astype(np.int64) + 1


def holding_out(fold: int, count: int, seed: int) -> Division:
    """Train alone, with one fold of it as test."""
    return lambda splits, hashes: np.where(
        splits == TRAIN, np.where(fold_numbers(hashes, count, seed) == fold, TEST, TRAIN), LEFT_OUT
    )


def keeping_share(share: float, seed: int) -> Division:
    """A share of train. A larger share holds all of a smaller one."""
    return lambda splits, hashes: np.where(
        (splits == TRAIN) & (draws(hashes, seed, "share") >= share), LEFT_OUT, splits
    )


class Sample:
    """The token stream with its hashes, read once."""

    def __init__(
        self, session: DuckDBPyConnection, settings: Settings, workspace: Workspace
    ) -> None:
        self._batches = [workspace.hold(batch) for batch in _hashed(session, settings, "all")]

    def sentences(self, division: Division) -> Iterator[pa.RecordBatch]:
        for held in self._batches:
            batch = held.read()
            splits = division(
                batch["split_id"].to_numpy(), batch["deciding_hash"].to_numpy()
            ).astype(np.uint8)
            rows = pa.record_batch(
                {"split_id": splits, "hash": batch["hash"], "word_ids": batch["word_ids"]}
            )
            yield rows if LEFT_OUT not in splits else rows.filter(splits != LEFT_OUT)

    def hashes(self, division: Division, split: int) -> Keys:
        parts = [np.empty(0, np.uint64)]
        for batch in (held.read() for held in self._batches):
            splits = division(batch["split_id"].to_numpy(), batch["deciding_hash"].to_numpy())
            parts.append(batch["hash"].to_numpy()[splits == split])
        return np.concatenate(parts)

    def seen_in_train(self, division: Division, split: int) -> float:
        trained, scored = (
            np.sort(self.hashes(division, TRAIN)),
            np.sort(self.hashes(division, split)),
        )
        return float(np.mean(trained.take(trained.searchsorted(scored), mode="clip") == scored))

    def test_sentences(self, kept: Flags | None) -> pa.Table:
        """Numbered in the order of their hashes, which the order of ingests cannot change."""
        rows = pa.Table.from_batches(with_unknowns(kept, self.sentences(_test_alone)))
        return pa.table({"id": np.arange(len(rows)), "items": rows.sort_by("hash")["word_ids"]})


def fold_table(session: DuckDBPyConnection, settings: Settings, count: int, seed: int) -> pa.Table:
    check_range("count", count, 2)
    parts = [
        batch.select(["document_id", "position"]).append_column(
            "fold", pa.array(fold_numbers(batch["deciding_hash"].to_numpy(), count, seed))
        )
        for batch in _hashed(session, settings, "train")
    ]
    session.register("folds", pa.Table.from_batches(parts))
    return session.sql(
        "select document_id, position, fold, text from folds join sentences using (document_id, "
        "position) order by all"
    ).to_arrow_table()


def _hashed(
    session: DuckDBPyConnection, settings: Settings, split: str
) -> Iterator[pa.RecordBatch]:
    word_hashes = hash_words(stored_words(session))
    query = (
        f"select document_id, position, split_id, word_ids, token_hash from lm_stream('{split}') "
        "join lm_documents using (document_id)"
    )
    for batch in batches(session, query, 50_000):
        hashes = pa.array(hash_sentences(word_hashes, batch["word_ids"]))
        deciding = batch["token_hash"] if settings.split_by == "document" else hashes
        yield (
            batch.drop_columns("token_hash")
            .append_column("hash", hashes)
            .append_column("deciding_hash", deciding)
        )
