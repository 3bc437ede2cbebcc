"""Draws words from a back-off model, exactly, without building each whole distribution."""

import random
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from math import inf, log2
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.errors import LmstoreError
from lmstore.models.backoff import BackoffArrays
from lmstore.runtime.arrays import Floats, Ints

_MOST_REJECTIONS = 100
_MOST_KEPT_WORDS = 4_000_000
_WORDS_PER_URN = 50
"""An empty urn takes about as much memory as this many words."""


def likeliest(log2_probabilities: Floats, words: pa.StringArray, top: int) -> Ints:
    """The ids of the likeliest possible words, with ties broken by word."""
    top = min(top, len(words))
    lowest = np.partition(log2_probabilities, -top)[-top]
    ids = np.flatnonzero(
        log2_probabilities >= lowest if lowest > -np.inf else log2_probabilities > lowest
    )
    candidates = pa.table({"log2": log2_probabilities[ids], "word": words.take(ids)})
    best = pc.select_k_unstable(candidates, top, [("log2", "descending"), ("word", "ascending")])
    return ids[best.to_numpy()]


class _Urn(NamedTuple):
    words: Ints
    cumulative: Floats
    log2_weight: float
    log2_backoff: float = 0.0


class Sampler:
    """Each ending of the context proposes its followers, by their weight after backing off to it.

    A word that a longer ending also has is drawn again, which leaves the true distribution.
    """

    def __init__(
        self,
        arrays_for: Callable[[Sequence[int]], BackoffArrays],
        seed: int | None,
        temperature: float,
        top_k: int | None,
    ) -> None:
        """`arrays_for` gives a model that has at least the followers of a context's endings."""
        self._arrays_for, self._power, self._top_k = arrays_for, 1 / temperature, top_k
        self._random = random.Random(seed).random
        arrays = arrays_for([])
        self._lexicon, self._order = arrays.lexicon, arrays.order
        self._unigrams = self._urn(np.arange(len(arrays.lexicon)), arrays.distribution([]))
        self._endings: dict[tuple[int, ...], _Urn] = {}
        self._wholes: dict[tuple[int, ...], _Urn] = {}
        self._kept_words = 0

    def sentence(self, opening: list[int], max_tokens: int) -> list[int]:
        ids = list(opening)
        while len(ids) < len(opening) + max_tokens:
            word = self._next(tuple(ids[max(0, len(ids) - self._order + 1) :]))
            if word is None and len(ids) == len(opening):
                raise LmstoreError(
                    "the model gives no word a chance here: change the prompt or the smoothing"
                )
            if word is None or word == self._lexicon.end:
                break
            ids.append(word)
        return ids[len(opening) :]

    def _next(self, context: tuple[int, ...]) -> int | None:
        if self._kept_words > _MOST_KEPT_WORDS:
            self._endings, self._wholes, self._kept_words = {}, {}, 0
        if self._top_k is None:
            urns, weights = [self._unigrams], [self._unigrams.log2_weight]
            for urn in self._ending_urns(context):
                weights = [*(weight + urn.log2_backoff for weight in weights), urn.log2_weight]
                urns.append(urn)
            if (largest := max(weights)) == -inf:
                return None
            shares = list(accumulate(2.0 ** (weight - largest) for weight in weights))
            for _ in range(_MOST_REJECTIONS):
                level = bisect_right(shares, self._random() * shares[-1])
                word = self._draw(urns[level])
                if word not in (self._lexicon.start, self._lexicon.unknown) and not any(
                    _holds(urn, word) for urn in urns[level + 1 :]
                ):
                    return word
        whole = self._whole_urn(context)
        return self._draw(whole) if len(whole.words) else None

    def _ending_urns(self, context: tuple[int, ...]) -> list[_Urn]:
        """Shortest first."""
        endings = [context[start:] for start in reversed(range(len(context)))]
        if missing := [ending for ending in endings if ending not in self._endings]:
            arrays = self._arrays_for(context)
            for ending in missing:
                log2_backoff, words, log2_probabilities = arrays.followers(ending)
                # A copy, so that a part of a model need not be kept for the sake of one context.
                urn = self._urn(words.astype(np.int64), log2_probabilities.astype(np.float64))
                self._endings[ending] = urn._replace(log2_backoff=log2_backoff * self._power)
                self._kept_words += _WORDS_PER_URN + len(words)
        return [self._endings[ending] for ending in endings]

    def _whole_urn(self, context: tuple[int, ...]) -> _Urn:
        if context not in self._wholes:
            log2_probabilities = self._arrays_for(context).distribution(context)
            log2_probabilities[self._lexicon.unknown] = -inf
            top = self._top_k or len(log2_probabilities)
            words = likeliest(log2_probabilities, self._lexicon.words, top)
            self._wholes[context] = self._urn(words, log2_probabilities[words])
            self._kept_words += _WORDS_PER_URN + len(words)
        return self._wholes[context]

    def _urn(self, words: Ints, log2_probabilities: Floats) -> _Urn:
        largest = float(log2_probabilities.max()) if len(words) else -inf
        if largest == -inf:
            return _Urn(words, log2_probabilities, -inf)
        cumulative = np.exp2((log2_probabilities - largest) * self._power).cumsum()
        return _Urn(words, cumulative, largest * self._power + log2(cumulative[-1]))

    def _draw(self, urn: _Urn) -> int:
        return int(
            urn.words[urn.cumulative.searchsorted(self._random() * urn.cumulative[-1], "right")]
        )


def _holds(urn: _Urn, word: int) -> bool:
    place = urn.words.searchsorted(word)
    return bool(place < len(urn.words) and urn.words[place] == word)
