"""A store's model: its estimator's SQL results, made into arrays when they are needed."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from duckdb import ConnectionException

from lmstore.errors import LmstoreError
from lmstore.models import lmfile
from lmstore.models.backoff import BackoffArrays, Grams
from lmstore.models.building import Source, build, built, in_memory
from lmstore.models.estimator import Estimator
from lmstore.models.evaluation import Evaluation
from lmstore.models.files import FileModel
from lmstore.models.lexicon import Lexicon
from lmstore.models.model import Model
from lmstore.models.parts import parts_of
from lmstore.runtime.arrays import Floats, Ints
from lmstore.runtime.budget import Budget
from lmstore.runtime.progress import progress
from lmstore.runtime.workspace import map_in_threads
from lmstore.schema import END, START
from lmstore.settings import Settings
from lmstore.storage.bulk import batches
from lmstore.storage.connection import value

if TYPE_CHECKING:
    from lmstore.models.export import Exported

_MOST_CONTEXT_WORDS = 500
"""With more different words than this, a part of the model is hardly smaller than the whole."""
_TOKENS_PER_QUERY = 1_000_000
"""Making the whole model takes about as long as one query for each so many tokens of train."""
_QUERIES_PER_SENTENCE = 25
_BATCH = 500_000
_NGRAMS_PER_PART = 4_000_000


class _Words(NamedTuple):
    lexicon: Lexicon
    own_ids: Ints
    """By the store's id."""
    store_ids: Ints


class StoredModel(Model):
    """A model of a store's train split. Its arrays lie in a private temporary file."""

    def __init__(
        self,
        estimator: Estimator,
        settings: Settings,
        path: Path,
        budget: Budget,
        partial: bool = False,
    ) -> None:
        """With `partial`, a short question loads only the n-grams that it needs, and keeps none."""
        self.estimator, self.path, self._partial = estimator, path, partial
        self.order, method = estimator.order, estimator.method
        self.threads = budget.threads
        self._budget = budget
        trained, stored, hapaxes = estimator.session.execute(
            "select sum(train_count), sum(train_count + dev_count + test_count), "
            f"count_if(train_count = 1) from lm_counts_1 where w1 not in ({START}, {END})"
        ).fetchall()[0]
        self.description = lmfile.Description(
            estimator.smoothing,
            settings,
            method.scores_only,
            method.gives_zeros,
            trained,
            stored,
            (1 + hapaxes) / (1 + trained),
        )
        self._lock = threading.RLock()
        self._whole: lmfile.Mapped | None = None
        self._unpruned: _Words | None = None
        self._unigrams: Floats | None = None
        self._lower_orders: dict[int, StoredModel] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A session cannot be pickled, so the copy is a finished model."""
        finished = self._finished()
        finished.lower_orders = {each.order: each._finished() for each in self._lower_models()}
        return finished.__reduce__()

    @property
    def parameters(self) -> dict[str, Any]:
        """The smoothing method's parameters that were given or fitted."""
        return self.estimator.parameters

    @property
    def lexicon(self) -> Lexicon:
        return (self._unpruned or self._words()).lexicon

    def evaluate(self, split: str = "test") -> Evaluation:
        """How well the model predicts a split of its store."""
        with self._session():
            return self.estimator.evaluate(split)

    def load(self) -> Self:
        """Makes all that the model can be asked ready now, so that the store may be closed."""
        self.whole()
        for lower in self._lower_models():
            lower.whole()
        return self

    def whole(self) -> lmfile.Mapped:
        if self._whole is None:
            with self._session():
                self._whole = self._whole or built(self._source(), self.description, self.threads)
        return self._whole

    def export(
        self,
        path: str | os.PathLike[str],
        replace: bool = False,
        prune: Sequence[int] | str | None = None,
        max_ngrams: int | None = None,
    ) -> "Exported":
        from lmstore.models.export import exported, is_lm, model_file, write_model
        from lmstore.models.pruning import cut_offs

        name, cuts = os.fspath(path), cut_offs(prune, self.order)
        described, threads = self.description, self.threads
        lower = self._lower_models()
        with model_file(name, replace, described, [self.path], max_ngrams, bool(cuts)) as file:
            if is_lm(name) and max_ngrams is None and not lower and (cuts or not self._whole):
                with self._session():
                    build(file, self._source(cuts), described, threads, lmfile.SINGLE)
                return exported(name, lmfile.mapped(file))
            models = (each._pruned(cuts, max_ngrams) for each in (self, *lower))
            return write_model(file, name, models, threads)

    def _pruned(self, cuts: Sequence[int], max_ngrams: int | None) -> lmfile.Mapped:
        from lmstore.models.pruning import pruned

        with self._session():
            model = (
                built(self._source(cuts), self.description, self.threads) if cuts else self.whole()
            )
        return pruned(model, max_ngrams, self.threads, partial(self._counts, cuts))

    def _arrays_for(self, context_ids: Any) -> BackoffArrays:
        if self._partial and self._whole is None:
            wanted = np.unique(np.r_[self.lexicon.start, context_ids].astype(np.int64))
            if len(wanted) <= _MOST_CONTEXT_WORDS:
                with self._session():
                    part = in_memory(self._source(wanted=wanted))
                self._unigrams = part.unigrams
                return part
        return self.whole().arrays

    def _arrays_to_draw(self, sentences: int) -> Callable[[Sequence[int]], BackoffArrays]:
        """Asks the store for each context, for as long as that costs less than the whole model."""
        affordable, asked = (self.description.trained_tokens or 0) // _TOKENS_PER_QUERY, count()
        if sentences * _QUERIES_PER_SENTENCE > affordable:
            self.whole()
        return lambda ids: (
            self._arrays_for(ids) if next(asked) < affordable else self.whole().arrays
        )

    def _finished(self) -> FileModel:
        return FileModel(self.path, self.whole(), self.threads, on_disk=False)

    def _lower_models(self) -> list["StoredModel"]:
        return [each for each in map(self._of_order, range(1, self.order)) if each is not self]

    def _of_order(self, order: int) -> "StoredModel":
        if not self.estimator.method.top_order_only:
            return self
        if order not in self._lower_orders:
            with self._session():
                lower = Estimator(
                    self.estimator.session, self.order, order, self.smoothing, self.parameters
                )
                model = StoredModel(lower, self.settings, self.path, self._budget, self._partial)
                # They share a session.
                model._lock = self._lock
                self._lower_orders[order] = model
        return self._lower_orders[order]

    @contextmanager
    def _session(self) -> Iterator[None]:
        """A session runs one query at a time."""
        with self._lock:
            try:
                yield
            except ConnectionException:
                raise LmstoreError(
                    "the model's store is closed: call model.load() while it is open"
                ) from None

    def _words(self, cuts: Sequence[int] = ()) -> _Words:
        if self._unpruned and not cuts:
            return self._unpruned
        with self._session():
            rows = self.estimator.session.sql(f"""
                select word_id, word from lm_words join lm_counts_1 on w1 = word_id
                where train_count > {cuts[0] if cuts else 0} or w1 <= {END}
            """).to_arrow_table()
        lexicon, ids = Lexicon.of(rows["word"].combine_chunks())
        listed = rows["word_id"].to_numpy()
        words = _Words(lexicon, np.full(listed.max() + 1, -1, np.int32), np.empty_like(listed))
        words.own_ids[listed], words.store_ids[ids] = ids, listed
        if not cuts:
            self._unpruned = words
        return words

    def _source(self, cuts: Sequence[int] = (), wanted: Ints | None = None) -> Source:
        """The model, or only its n-grams whose contexts are made of the wanted words."""
        estimator, words = self.estimator, self._words(cuts)
        unigrams: Floats = np.empty(len(words.lexicon))
        shortest = 1
        if wanted is None:
            sizes = [
                value(estimator.session, f"select count(*) from lm_counts_{n}")
                for n in range(1, self.order + 1)
            ]
            relations: Iterable[str] = self._parts(cuts)
        else:
            sizes = [0]
            relations = [estimator.backoff_rows(context_ids=words.store_ids[wanted].tolist())]
            if self._unigrams is not None:
                unigrams, shortest = self._unigrams, 2
        ids = ", ".join(f"coalesce(w{n}, 0)" for n in range(1, self.order + 1))
        queries = (
            f"select length, probability, context_backoff, {ids} from {relation} "
            f"where length >= {shortest}"
            for relation in relations
        )
        rows = (batch for each in queries for batch in batches(estimator.session, each, _BATCH))
        converted = map_in_threads(partial(_by_length, words.own_ids, unigrams), rows, self.threads)
        # Rounded, since exactly 0 spares scoring some work.
        unseen = round(float(np.log2(estimator.unseen_backoff)), 14)
        grams = chain.from_iterable(converted)
        return Source(words.lexicon, unigrams, self.order, grams, max(sizes), None, unseen)

    def _parts(self, cuts: Sequence[int]) -> Iterator[str]:
        # DuckDB's threads otherwise stop whenever a batch is being handed over.
        self.estimator.session.execute("set streaming_buffer_size = '16MB'")
        parts = parts_of(self.estimator.session, self.order, _NGRAMS_PER_PART)
        for done, part in enumerate(parts):
            progress("Estimating", done / len(parts))
            yield self.estimator.backoff_rows(part, prune=cuts)

    def _counts(self, cuts: Sequence[int], n: int) -> Iterator[tuple[list[Ints], Ints]]:
        """The n-grams of train, with -1 for a word that was pruned, and their counts."""
        own_ids = np.r_[self._words(cuts).own_ids, -1]
        words = ", ".join(f"w{place}" for place in range(1, n + 1))
        query = f"select train_count, {words} from lm_counts_{n} where train_count > 0"
        with self._session():
            for batch in batches(self.estimator.session, query, _BATCH):
                counts, *ids = (column.to_numpy() for column in batch.columns)
                yield [own_ids.take(each, mode="clip") for each in ids], counts


def _by_length(own_ids: Ints, unigrams: Floats, batch: pa.RecordBatch) -> list[Grams]:
    """A batch's longer n-grams. Its unigrams go into their array."""
    lengths, probabilities, backoffs, *words = (column.to_numpy() for column in batch.columns)
    shortest, longest = (lengths.min(), lengths.max()) if len(lengths) else (1, 0)
    grams = []
    for n in range(shortest, longest + 1):
        rows = slice(None) if shortest == longest else np.flatnonzero(lengths == n)
        ids = [own_ids.take(column[rows]) for column in words[:n]]
        if n == 1:
            unigrams[ids[0]] = _log2(probabilities[rows])
        else:
            grams.append(Grams(ids, _log2(probabilities[rows]), _log2(backoffs[rows])))
    return grams


def _log2(values: np.ndarray) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log2(np.maximum(values, 0.0))
