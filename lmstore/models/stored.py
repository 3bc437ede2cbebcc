"""A store's model: its estimator's SQL results, loaded into arrays when they are needed."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import ConnectionException

from lmstore.errors import LmstoreError
from lmstore.models.backoff import BackoffArrays, Grams
from lmstore.models.estimator import IN_VOCABULARY, Estimator
from lmstore.models.evaluation import Evaluation
from lmstore.models.model import Model
from lmstore.runtime.arrays import Floats, flags
from lmstore.schema import MARKERS, START, UNKNOWN
from lmstore.settings import Settings
from lmstore.storage.connection import value

_MOST_CONTEXT_WORDS = 500
"""With more different words than this, a part of the model is hardly smaller than the whole."""


class StoredModel(Model):
    def __init__(self, estimator: Estimator, settings: Settings, partial: bool = False) -> None:
        """With `partial`, a short question loads only the n-grams that it needs, and keeps none."""
        self.estimator, self.settings, self._partial = estimator, settings, partial
        self.order, self.smoothing = estimator.order, estimator.smoothing
        self.gives_probabilities = not estimator.method.scores_only
        self.threads = value(estimator.session, "select current_setting('threads')")
        self._whole: BackoffArrays | None = None
        self._lower_orders: dict[int, StoredModel] = {}

    @property
    def parameters(self) -> dict[str, Any]:
        return self.estimator.parameters

    def evaluate(self, split: str = "test") -> Evaluation:
        return self.estimator.evaluate(split)

    def export(self, path: str | os.PathLike[str], replace: bool = False) -> None:
        """Writes the model as an ARPA file, compressed if its name says so."""
        from lmstore.models.export import export_arpa

        export_arpa(self.estimator, os.fspath(path), replace)

    def arrays(self, context_words: Iterable[str] | None = None) -> BackoffArrays:
        if self._whole is None:
            try:
                self.estimator.session.execute("select 1").fetchall()
            except ConnectionException:
                raise LmstoreError(
                    "the model's store is closed: call model.load() while it is open"
                ) from None
            words = None if context_words is None or not self._partial else set(context_words)
            if words is not None and len(words) <= _MOST_CONTEXT_WORDS:
                return self._load(words)
            self._whole = self._load(None)
        return self._whole

    def _for_context(self, history: list[str]) -> Model:
        order = len(history) + 1
        if (
            not self.estimator.method.top_order_only
            or order >= self.order
            or MARKERS[START] in history
        ):
            return self
        if order not in self._lower_orders:
            lower = Estimator(
                self.estimator.session, self.order, order, self.smoothing, self.parameters
            )
            self._lower_orders[order] = StoredModel(lower, self.settings, self._partial)
        return self._lower_orders[order]

    def _load(self, context_words: set[str] | None) -> BackoffArrays:
        session = self.estimator.session
        # The order fixes what a seed generates, so it must not depend on the order of the ingests.
        by = "word_id" if context_words is not None else f"least(word_id, {len(MARKERS)}), word"
        vocabulary = session.sql(
            "select word_id, word from lm_words semi join (from lm_counts_1 where "
            f"{IN_VOCABULARY}) on w1 = word_id order by {by}"
        ).to_arrow_table()
        words, store_ids = vocabulary["word"].combine_chunks(), vocabulary["word_id"].to_numpy()
        own_ids = np.zeros(store_ids.max() + 1, np.int32)
        own_ids[store_ids] = np.arange(len(words))

        if context_words is None:
            rows = self.estimator.rows("all")
        else:
            wanted = flags(pc.is_in(words, pa.array(context_words, pa.string())))
            rows = self.estimator.rows("contexts", {UNKNOWN, START, *store_ids[wanted].tolist()})
        columns = ", ".join(f"coalesce(w{n}, 0)" for n in range(1, self.order + 1))
        query = (
            "select length, coalesce(probability, 0), coalesce(backoff, 'nan'), "
            f"{columns} from {rows}"
        )
        by_length: list[list[pa.RecordBatch]] = [[] for _ in range(self.order + 1)]
        for batch in session.sql(query).to_arrow_reader(100_000):
            lengths = batch[0].to_numpy()
            for length in range(lengths.min(), lengths.max() + 1):
                by_length[length].append(
                    batch.select(range(1, length + 3)).filter(lengths == length)
                )

        def grams() -> Iterator[Grams]:
            for length in range(self.order + 1):
                batches, by_length[length] = by_length[length], []
                empty = np.empty(0, np.int32)
                probability, backoff, *ids = (
                    np.concatenate([empty, *(batch[column].to_numpy() for batch in batches)])
                    for column in range(length + 2)
                )
                yield Grams(
                    [own_ids.take(each) for each in ids], _log2(probability), _log2(backoff)
                )

        levels = grams()
        unseen, unigrams = next(levels), next(levels)
        by_id = np.argsort(unigrams.words[0])
        dense = unigrams.log2_probabilities[by_id], unigrams.log2_backoffs[by_id]
        return BackoffArrays(words, dense, levels, float(unseen.log2_backoffs[0]))


def _log2(values: np.ndarray) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log2(np.maximum(values, 0.0))
