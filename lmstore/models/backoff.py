"""A model in back-off form, as arrays. SQL results and ARPA files both load into it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.runtime.arrays import Floats, Ints, Keys, places_in_runs, sorting_order
from lmstore.schema import START, UNKNOWN

_STRIDE = 64


class MissingContext(Exception):
    """An n-gram's first words are not themselves an n-gram of the model."""

    def __init__(self, n: int, row: int) -> None:
        self.n, self.row = n, row


@dataclass(frozen=True)
class Grams:
    """The n-grams of one length, in any order. A back-off weight of NaN means there is none."""

    words: Sequence[Ints]
    log2_probabilities: Floats
    log2_backoffs: Floats


@dataclass(frozen=True)
class Level:
    keys: Keys
    """Sorted: the context's row in the level below, then the word."""
    log2_probabilities: Floats
    log2_backoffs: Floats

    @cached_property
    def _signposts(self) -> Keys:
        return self.keys[::_STRIDE].copy()

    def find(self, keys: Keys) -> Ints:
        """The row of each key, or -1.

        A plain binary search waits for memory at each step. This one takes its first steps in a
        small index, with the keys in order, and its last ones for all the keys at once.
        """
        rows = np.full(len(keys), -1)
        if len(self.keys):
            order = sorting_order([keys])
            keys = keys.take(order)
            nearest = np.maximum(self._signposts.searchsorted(keys, "right") - 1, 0) * _STRIDE
            for power in reversed(range(_STRIDE.bit_length() - 1)):
                nearest += (self.keys.take(nearest + (1 << power), mode="clip") <= keys) << power
            nearest = np.minimum(nearest, len(self.keys) - 1)
            rows[order] = np.where(self.keys.take(nearest) == keys, nearest, -1)
        return rows


class BackoffArrays:
    def __init__(
        self,
        words: pa.StringArray,
        unigrams: tuple[Floats, Floats],
        longer: Iterable[Grams],
        log2_unseen_backoff: float = 0.0,
    ) -> None:
        """`words` and `unigrams` go by word id. The markers come first."""
        self.words = words
        self.log2_unseen_backoff = log2_unseen_backoff
        self._word_bits = len(words).bit_length()
        self.levels: list[Level] = []
        self._add_level(np.arange(len(words), dtype=np.uint64), *unigrams)
        for n, grams in enumerate(longer, 2):
            contexts = grams.words[0]
            for level, word in zip(self.levels[1:], grams.words[1:-1], strict=True):
                contexts = level.find(self._keys(contexts, word))
                if (contexts < 0).any():
                    raise MissingContext(n, int(contexts.argmin()))
            keys = self._keys(contexts, grams.words[-1])
            order = sorting_order([keys])
            self._add_level(
                *(
                    each.take(order)
                    for each in (keys, grams.log2_probabilities, grams.log2_backoffs)
                )
            )

    @property
    def order(self) -> int:
        return len(self.levels)

    @cached_property
    def word_ids(self) -> dict[str, int]:
        return dict(zip(self.words.to_pylist(), range(len(self.words)), strict=True))

    def ids_of(self, words: Sequence[str]) -> Ints:
        return np.fromiter(map(self.word_ids.get, words, repeat(UNKNOWN)), np.int64, len(words))

    def ids_of_types(self, types: pa.StringArray) -> Ints:
        # Hashing the vocabulary anew pays only for many words, and lets other threads run.
        if len(types) * 20 < len(self.words):
            return self.ids_of(types.to_pylist())
        return pc.index_in(types, self.words).fill_null(UNKNOWN).to_numpy().astype(np.int64)

    def score(self, ids: Ints, offsets: Ints) -> tuple[Floats, Ints]:
        """Each token's log2 probability after those before it in its run, and the order matched."""
        log2 = self.levels[0].log2_probabilities.take(ids)
        matched = np.ones(len(ids), np.int8)
        continues = np.ones(len(ids), bool)
        continues[offsets[1:] - 1] = False
        # The tokens at which an n-gram of the last level ends, and its rows.
        ends, rows = np.arange(len(ids)), ids
        for n, (lower, level) in enumerate(zip(self.levels, self.levels[1:], strict=False), 2):
            if self.log2_unseen_backoff:
                log2[places_in_runs(offsets) >= n - 1] += self.log2_unseen_backoff
            goes_on = continues.take(ends)
            ends, contexts = ends[goes_on] + 1, rows[goes_on]
            log2[ends] += lower.log2_backoffs.take(contexts) - self.log2_unseen_backoff
            rows = level.find(self._keys(contexts, ids.take(ends)))
            found = rows >= 0
            ends, rows = ends[found], rows[found]
            log2[ends] = level.log2_probabilities.take(rows)
            matched[ends] = n
        return log2, matched

    def distribution(self, context: Sequence[int]) -> Floats:
        """The log2 probability of every word after a context."""
        log2 = self.levels[0].log2_probabilities.copy()
        for log2_backoff, words, log2_probabilities in self.followers(context):
            log2 += log2_backoff
            log2[words] = log2_probabilities
        log2[START] = -np.inf
        return log2

    def followers(self, context: Sequence[int]) -> Iterator[tuple[float, Ints, Floats]]:
        """For each ending of the context, shortest first: its back-off weight and its followers."""
        for length in range(1, min(len(context), self.order - 1) + 1):
            yield self.followers_of(context[-length:])

    def followers_of(self, context: Sequence[int]) -> tuple[float, Ints, Floats]:
        row = int(context[0])
        for level, word in zip(self.levels[1:], context[1:], strict=False):
            key = np.uint64(row << self._word_bits | int(word))
            row = int(level.keys.searchsorted(key))
            if row == len(level.keys) or level.keys[row] != key:
                return self.log2_unseen_backoff, np.empty(0, np.int64), np.empty(0)
        level = self.levels[len(context)]
        bounds = np.array([row << self._word_bits, row + 1 << self._word_bits], np.uint64)
        start, stop = level.keys.searchsorted(bounds).tolist()
        words = (level.keys[start:stop] - bounds[0]).view(np.int64)
        return (
            float(self.levels[len(context) - 1].log2_backoffs[row]),
            words,
            level.log2_probabilities[start:stop],
        )

    def _add_level(self, keys: Keys, log2_probabilities: Floats, log2_backoffs: Floats) -> None:
        backoffs = np.where(np.isnan(log2_backoffs), self.log2_unseen_backoff, log2_backoffs)
        self.levels.append(Level(keys, log2_probabilities, backoffs))

    def _keys(self, contexts: Ints, words: Ints) -> Keys:
        return contexts.astype(np.uint64) << self._word_bits | words.astype(np.uint64)
