"""Hashes of words, sentences and documents, the same on every platform and in every release.

Splits, folds and the search for repeated documents rest on them, so they are part of the store
format. They are plain 64-bit arithmetic for that reason.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from lmstore.runtime.arrays import (
    Floats,
    Ints,
    Keys,
    from_lists,
    from_strings,
    places_in_runs,
    sum_runs,
)


def mix(values: Keys) -> Keys:
    """One step of SplitMix64."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> 31)


def place_weights(places: Ints) -> Keys:
    """An odd number for each place. A run's hash is the sum of its values times these, mixed."""
    return mix(places.astype(np.uint64)) | np.uint64(1)


def hash_runs(values: Keys, offsets: Ints) -> Keys:
    longest = np.diff(offsets).max(initial=0)
    products = place_weights(np.arange(longest)).take(places_in_runs(offsets))
    products *= values
    return mix(sum_runs(products, offsets).view(np.uint64))


def hash_words(words: pa.StringArray) -> Keys:
    text, offsets = from_strings(words.cast(pa.string()))
    return hash_runs(text.astype(np.uint64), offsets)


def hash_sentences(word_hashes: Keys, sentences: pa.ListArray) -> Keys:
    """`sentences` are lists of places in `word_hashes`."""
    ids, offsets = from_lists(sentences)
    return hash_runs(word_hashes.take(ids), offsets)


def draws(hashes: Keys, seed: int, purpose: str) -> Floats:
    """A number in [0, 1) for each hash. Draws for different purposes are independent."""
    salt = mix(hash_words(pa.array([purpose])) ^ np.uint64(seed))
    return (mix(hashes ^ salt) >> 11) / 2.0**53


def hashed_splits(hashes: Keys, seed: int, percentages: Sequence[float]) -> Ints:
    bounds = np.cumsum(percentages)[:-1] / sum(percentages)
    return np.searchsorted(bounds, draws(hashes, seed, "split"), "right").astype(np.uint8)
