"""A model in back-off form, as the arrays of a .lm file: a trie with one level for each order."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lmstore.models.lexicon import Lexicon
from lmstore.models.searching import buckets_of, search
from lmstore.runtime.arrays import Flags, Floats, Ints, sum_runs

ROWS_AT_ONCE = 200_000


class Grams(NamedTuple):
    """Some n-grams of one length, as a column of word ids for each place."""

    words: Sequence[Ints]
    log2_probabilities: Floats
    log2_backoffs: Floats | None = None


class Followers(NamedTuple):
    """What a model holds for one context."""

    log2_backoff: float
    words: Ints
    log2_probabilities: Floats


class Chunk(NamedTuple):
    """Some rows of a level: all the followers of a range of contexts."""

    contexts: slice
    rows: slice
    offsets: Ints

    def spread(self, by_context: np.ndarray) -> np.ndarray:
        """Each row's value, from one for each of the chunk's contexts."""
        return np.repeat(by_context, np.diff(self.offsets))

    def sums(self, by_row: np.ndarray) -> np.ndarray:
        """One for each of the chunk's contexts."""
        return sum_runs(by_row, self.offsets)

    def context_rows(self) -> Ints:
        return self.spread(np.arange(self.contexts.start, self.contexts.stop))


class Level(NamedTuple):
    """The n-grams of one length from 2 up. A context is a row of the level below, or a word."""

    starts: Ints
    """The followers of context i are the rows from starts[i] to starts[i + 1], sorted by word."""
    log2_backoffs: Floats
    """One for each context."""
    words: Ints
    skips: Ints
    log2_probabilities: Floats

    def find(self, contexts: Ints, words: Ints, word_count: int) -> tuple[Ints, Flags]:
        """The row of each n-gram, which means nothing unless it is found, and whether it is."""
        starts, stops = self.starts.take(contexts), self.starts[1:].take(contexts)
        buckets = word_buckets(words, word_count, starts, stops)
        return search(self.words, self.skips, words, buckets, stops)

    def chunks(self) -> Iterator[Chunk]:
        contexts = len(self.starts) - 1
        by_rows = self.starts.searchsorted(np.arange(ROWS_AT_ONCE, len(self.words), ROWS_AT_ONCE))
        bounds = sorted({*by_rows.tolist(), *range(0, contexts, ROWS_AT_ONCE), contexts})
        for first, last in pairwise(bounds):
            starts = self.starts[first : last + 1]
            yield Chunk(slice(first, last), slice(starts[0], starts[-1]), starts - starts[0])


def word_buckets(words: Ints, word_count: int, starts: Ints, stops: Ints) -> Ints:
    """The bucket of each word among followers that lie between these rows."""
    buckets = buckets_of(np.multiply(words, 2**32 // word_count, dtype=np.int64), stops - starts)
    buckets += starts
    return buckets


@dataclass(frozen=True, eq=False)
class BackoffArrays:
    """P(w | h) is that of the n-gram h w if it is listed, and else backoff(h) P(w | shorter h)."""

    lexicon: Lexicon
    unigrams: Floats
    """Each word's log2 probability."""
    levels: Sequence[Level]
    log2_unseen_backoff: float = 0.0

    @property
    def order(self) -> int:
        return len(self.levels) + 1

    @property
    def sizes(self) -> list[int]:
        """The number of n-grams of each length."""
        return [len(self.lexicon), *(len(level.words) for level in self.levels)]

    def score(self, ids: Ints, order: int | None = None) -> tuple[Floats, Ints]:
        """For sentences that each end in </s>: each token's log2 probability and matched order."""
        lexicon, unseen = self.lexicon, self.log2_unseen_backoff
        log2 = self.unigrams.take(ids).astype(np.float64, copy=False)
        matched = np.ones(len(ids), np.int8)
        words, goes_on = ids.astype(np.int32), ids != lexicon.end
        goes_on[-1:] = False
        # The tokens that have a context at this level, and its rows. At first that is all of them.
        places: Ints | slice = slice(None)
        contexts = np.roll(np.where(goes_on, ids, lexicon.start), 1)
        for n, level in enumerate(self.levels[: (order or self.order) - 1], 2):
            backoffs = level.log2_backoffs.take(contexts)
            if unseen:
                log2[_places_in_sentences(goes_on) >= n - 2] += unseen
                backoffs = backoffs - unseen
            log2[places] += backoffs
            rows, found = level.find(contexts, words[places], len(lexicon))
            hits = np.flatnonzero(found)
            ends, rows = hits if n == 2 else places[hits], rows.take(hits)  # type: ignore[index]
            log2[ends] = level.log2_probabilities.take(rows)
            matched[ends] = n
            if n < self.order:
                continued = goes_on.take(ends)
                places, contexts = ends[continued] + 1, rows[continued]
        return log2, matched

    def score_grams(self, words: Sequence[Ints]) -> Floats:
        """The log2 probability of each n-gram's last word after its others."""
        log2, _ = self.score(np.column_stack(words).ravel().astype(np.int64), len(words))
        return log2[len(words) - 1 :: len(words)]

    def log2_probability(self, context: Sequence[int], word: int) -> float:
        """For one word, in plain Python, which takes far less time than a call of `score`."""
        log2 = 0.0
        for first in range(max(0, len(context) - len(self.levels)), len(context)):
            row = self._row_of(context[first:])
            if row is None:
                log2 += self.log2_unseen_backoff
                continue
            level = self._views[len(context) - first - 1]
            if (found := _row_in(level, row, word)) is not None:
                return log2 + level.log2_probabilities[found]
            log2 += level.log2_backoffs[row]
        return log2 + self.unigrams.item(word)

    def distribution(self, context: Sequence[int]) -> Floats:
        """The log2 probability of every word after a context."""
        log2 = self.unigrams.astype(np.float64)
        for length in range(1, min(len(context), len(self.levels)) + 1):
            followers = self.followers(context[-length:])
            log2 += followers.log2_backoff
            log2[followers.words] = followers.log2_probabilities
        log2[self.lexicon.start] = -np.inf
        return log2

    def followers(self, context: Sequence[int]) -> Followers:
        level, row = self.levels[len(context) - 1], self._row_of(context)
        if row is None:
            backoff, rows = self.log2_unseen_backoff, slice(0)
        else:
            backoff, rows = level.log2_backoffs.item(row), slice(*level.starts[row : row + 2])
        return Followers(backoff, level.words[rows], level.log2_probabilities[rows])

    def words_of(self, n: int, chunk: Chunk) -> list[Ints]:
        """The words of a chunk of n-grams."""
        columns, rows = [self.levels[n - 2].words[chunk.rows]], chunk.context_rows()
        for level in reversed(self.levels[: n - 2]):
            columns.append(level.words.take(rows))
            rows = level.starts.searchsorted(rows, "right") - 1
        return [rows, *reversed(columns)]

    def grams(self, n: int) -> Iterator[Grams]:
        """All the n-grams of one length, each with its own back-off weight if it can have one."""
        backoffs = self.levels[n - 1].log2_backoffs if n < self.order else None
        if n == 1:
            yield Grams([np.arange(len(self.lexicon))], self.unigrams, backoffs)
            return
        for chunk in self.levels[n - 2].chunks():
            yield Grams(
                self.words_of(n, chunk),
                self.levels[n - 2].log2_probabilities[chunk.rows],
                None if backoffs is None else backoffs[chunk.rows],
            )

    def _row_of(self, gram: Sequence[int]) -> int | None:
        row: int | None = gram[0]
        for level, word in zip(self._views, gram[1:], strict=False):
            if row is not None:
                row = _row_in(level, row, word)
        return row

    @cached_property
    def _views(self) -> list[Level]:
        """The levels as memory views, which are the quicker to index one item at a time."""
        return [Level._make(array.data for array in level) for level in self.levels]


def _row_in(level: Level, context: int, word: int) -> int | None:
    stop = level.starts[context + 1]
    row = bisect_left(level.words, word, level.starts[context], stop)
    return row if row < stop and level.words[row] == word else None


def _places_in_sentences(goes_on: Flags) -> Ints:
    places = np.arange(len(goes_on))
    return places - np.maximum.accumulate(np.where(np.roll(goes_on, 1), 0, places))
