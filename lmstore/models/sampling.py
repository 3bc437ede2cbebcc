"""Draws words from a back-off model, exactly, without building each whole distribution."""

import random
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate
from math import inf, log2
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.errors import LmstoreError
from lmstore.models.backoff import BackoffArrays
from lmstore.runtime.arrays import Floats, Ints
from lmstore.schema import END, START, UNKNOWN

_MOST_REJECTIONS = 100


def likeliest(log2_probabilities: Floats, words: pa.StringArray, top: int) -> Ints:
    """The ids of the likeliest possible words, with ties broken by word."""
    lowest = np.partition(log2_probabilities, -top)[-top] if top < len(words) else -np.inf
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


class Sampler:
    """Each ending of the context proposes its followers, by their weight after backing off to it.

    A word that a longer ending also has is drawn again, which leaves the true distribution.
    """

    def __init__(
        self, arrays: BackoffArrays, seed: int | None, temperature: float, top_k: int | None
    ) -> None:
        self._arrays, self._power, self._top_k = arrays, 1 / temperature, top_k
        self._random = random.Random(seed).random
        self._ending = lru_cache(100_000)(self._ending_urn)
        self._whole = lru_cache(100_000 if top_k else 16)(self._whole_urn)
        unigrams = arrays.distribution([])
        self._unigrams = self._urn(np.arange(len(unigrams)), unigrams)

    def sentence(self, opening: list[int], max_tokens: int) -> list[int]:
        ids = list(opening)
        while len(ids) < len(opening) + max_tokens:
            word = self._next(tuple(ids[max(0, len(ids) - self._arrays.order + 1) :]))
            if word is None and len(ids) == len(opening):
                raise LmstoreError(
                    "the model gives no word a chance here: change the prompt or the smoothing"
                )
            if word is None or word == END:
                break
            ids.append(word)
        return ids[len(opening) :]

    def _next(self, context: tuple[int, ...]) -> int | None:
        if self._top_k is None:
            urns, weights = [self._unigrams], [self._unigrams.log2_weight]
            for start in reversed(range(len(context))):
                log2_backoff, urn = self._ending(context[start:])
                weights = [*(weight + log2_backoff for weight in weights), urn.log2_weight]
                urns.append(urn)
            if (largest := max(weights)) == -inf:
                return None
            shares = list(accumulate(2.0 ** (weight - largest) for weight in weights))
            for _ in range(_MOST_REJECTIONS):
                level = bisect_right(shares, self._random() * shares[-1])
                word = self._draw(urns[level])
                if word not in (START, UNKNOWN) and not any(
                    _holds(urn, word) for urn in urns[level + 1 :]
                ):
                    return word
        whole = self._whole(context)
        return self._draw(whole) if len(whole.words) else None

    def _ending_urn(self, ending: tuple[int, ...]) -> tuple[float, _Urn]:
        log2_backoff, words, log2_probabilities = self._arrays.followers_of(ending)
        return log2_backoff * self._power, self._urn(words, log2_probabilities)

    def _whole_urn(self, context: tuple[int, ...]) -> _Urn:
        log2_probabilities = self._arrays.distribution(context)
        log2_probabilities[UNKNOWN] = -inf
        words = likeliest(
            log2_probabilities, self._arrays.words, self._top_k or len(log2_probabilities)
        )
        return self._urn(words, log2_probabilities[words])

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
