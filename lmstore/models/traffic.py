"""How often each n-gram of a model occurs, and how often its context is consulted.

In any back-off model, P(w | h) = own(h w) + backoff(h) P(w | h'), where h' is h less its first word
and own(h w) is 0 unless the n-gram is listed. A context's traffic is the weight that its own shares
have over a whole text: once for each time that it is the longest context, and the back-off weight's
part of the traffic of each longer one.
"""

import mmap
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from lmstore.models.backoff import ROWS_AT_ONCE, BackoffArrays, Chunk
from lmstore.models.building import temporary_file
from lmstore.runtime.arrays import Floats, Ints

Counts = Callable[[int], Iterable[tuple[list[Ints], Ints]]]
"""Gives the n-grams of one length in a text, as columns of word ids, and their counts."""
ByLength = dict[int, np.ndarray]
"""For each length, one value for each n-gram."""

_DISCOUNT = 0.75
"""In new text, an n-gram occurs about this much less often than its count."""
_ROUNDS = 4
_MOST_HELD_BYTES = 4_000_000


class Rows(NamedTuple):
    """A chunk of n-grams, with what the model says of each."""

    chunk: Chunk
    suffixes: Ints
    """The row of the n-gram less its first word."""
    probabilities: Floats
    backed_off: Floats
    """backoff(h) P(w | h')."""

    @property
    def own(self) -> Floats:
        return self.probabilities - self.backed_off


class Links:
    """A model's n-grams, each linked to its suffix."""

    def __init__(self, arrays: BackoffArrays) -> None:
        self.arrays, self.order = arrays, arrays.order
        self.log2 = dict(
            enumerate([arrays.unigrams, *(each.log2_probabilities for each in arrays.levels)], 1)
        )
        self.suffixes: ByLength = {}
        self.is_complete = True
        """Whether every suffix is listed. If not, the links are of no use."""
        for n, level in enumerate(arrays.levels, 2):
            self.suffixes[n] = level.words if n == 2 else scratch(len(level.words), np.int64)
            for chunk in level.chunks() if n > 2 else ():
                contexts = chunk.spread(self.suffixes[n - 1][chunk.contexts])
                rows, found = arrays.levels[n - 3].find(
                    contexts, level.words[chunk.rows], len(arrays.lexicon)
                )
                self.suffixes[n][chunk.rows] = rows
                if not found.all():
                    self.is_complete = False
                    return

    def zeros(self, lengths: Iterable[int], dtype: Any = np.float64) -> ByLength:
        return {n: scratch(len(self.log2[n]), dtype) for n in lengths}

    def rows(self, n: int) -> Iterator[Rows]:
        level = self.arrays.levels[n - 2]
        for chunk in level.chunks():
            suffixes = self.suffixes[n][chunk.rows]
            backed_off = np.exp2(self.log2[n - 1].take(suffixes), dtype=np.float64)
            backed_off *= chunk.spread(self.backoffs(n - 1, chunk.contexts))
            probabilities = np.exp2(self.log2[n][chunk.rows], dtype=np.float64)
            yield Rows(chunk, suffixes, probabilities, backed_off)

    def backoffs(self, n: int, rows: slice) -> Floats:
        return np.exp2(self.arrays.levels[n - 1].log2_backoffs[rows], dtype=np.float64)


def counted(links: Links, counts: Counts) -> ByLength:
    """How often each context occurs in text like the model's own, going by its counts."""
    arrays, frequencies = links.arrays, links.zeros(range(1, links.order))
    for n in frequencies:
        for words, occurrences in counts(n):
            known = np.minimum.reduce(words) >= 0
            (rows, *later), occurrences = (each[known] for each in words), occurrences[known]
            listed = np.ones(len(rows), bool)
            for level, column in zip(arrays.levels, later, strict=False):
                if not len(level.starts) > 1:
                    listed[:] = False
                    break
                rows, found = level.find(rows * listed, column, len(arrays.lexicon))
                listed &= found
            frequencies[n][rows[listed]] = occurrences[listed] - _DISCOUNT * (n > 1)
    frequencies[1][arrays.lexicon.end] = 0
    return frequencies


def expected(links: Links) -> ByLength:
    """How often each context occurs in text that the model generates.

    Kneser-Ney's lower orders are not frequencies, so multiplying them along an n-gram is only the
    first guess. Each round then follows the whole model for one more word.
    """
    frequencies = links.zeros(range(1, links.order))
    _set_unigrams(links, frequencies, np.exp2(links.log2[1], dtype=np.float64))
    for n in range(2, links.order):
        for rows in links.rows(n):
            contexts = rows.chunk.spread(frequencies[n - 1][rows.chunk.contexts])
            frequencies[n][rows.chunk.rows] = contexts * rows.probabilities
    for _ in range(_ROUNDS):
        traffic = traffic_of(links, frequencies)
        # The own shares of each n-gram's extensions to the left, weighed by their traffic.
        above = links.zeros(range(1, links.order))
        for n in range(links.order, 1, -1):
            for rows in links.rows(n):
                chunk = rows.chunk
                weights = chunk.spread(traffic[n - 1][chunk.contexts])
                passed = weights * rows.own
                if n < links.order:
                    passed += above[n][chunk.rows]
                    frequencies[n][chunk.rows] = np.maximum(passed + weights * rows.backed_off, 0)
                np.add.at(above[n - 1], rows.suffixes, passed)
        _set_unigrams(links, frequencies, traffic[0] * np.exp2(links.log2[1]) + above[1])
    return frequencies


def traffic_of(links: Links, frequencies: ByLength) -> ByLength:
    """Each context's traffic. That of length 0 is the unigrams'."""
    traffic = links.zeros(frequencies)
    for n in range(links.order - 1, 0, -1):
        for rows in slices(len(traffic[n])):
            traffic[n][rows] = np.maximum(traffic[n][rows] + frequencies[n][rows], 0)
            if n > 1:
                passed = traffic[n][rows] * links.backoffs(n, rows) - frequencies[n][rows]
                np.add.at(traffic[n - 1], links.suffixes[n][rows], passed)
    return traffic | {0: np.array([traffic[1] @ links.backoffs(1, slice(None))])}


def scratch(length: int, dtype: Any) -> np.ndarray:
    """Zeros. Many are mapped from a temporary file, so that they need not stay in memory."""
    size = length * np.dtype(dtype).itemsize
    if size <= _MOST_HELD_BYTES:
        return np.zeros(length, dtype)
    with temporary_file() as file:
        # Written out, so that a full disk is an error here and not a crash later.
        file.writelines([bytes(_MOST_HELD_BYTES)] * -(-size // _MOST_HELD_BYTES))
        file.flush()
        return np.frombuffer(mmap.mmap(file.fileno(), 0), dtype, length)


def slices(length: int) -> Iterator[slice]:
    return (slice(start, start + ROWS_AT_ONCE) for start in range(0, length, ROWS_AT_ONCE))


def _set_unigrams(links: Links, frequencies: ByLength, predicted: Floats) -> None:
    """A sentence starts wherever one ends."""
    lexicon, unigrams = links.arrays.lexicon, frequencies[1]
    unigrams[:] = np.maximum(predicted, 0)
    unigrams[lexicon.start], unigrams[lexicon.end] = unigrams[lexicon.end], 0
