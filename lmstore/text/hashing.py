"""Hashes of words, sentences and documents, the same on every platform and in every release.

Splits, folds and the search for repeated documents rest on them, so they are part of the store
format. They are plain 64-bit arithmetic for that reason.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from lmstore.runtime.arrays import Floats, Ints, Keys, from_lists, from_strings, sum_runs
from lmstore.text.stream import BLOCK


def mix(values: Keys) -> Keys:
    """One step of SplitMix64."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> 31)


def place_weights(places: Ints) -> Keys:
    """An odd number for each place. A run's hash is the sum of its values times these, mixed."""
    return mix(places.astype(np.uint64)) | np.uint64(1)


def hash_runs(values: Keys, ids: Ints, offsets: Ints) -> Keys:
    """The hash of each run of `values[ids]`. A run may be longer than a block."""
    sums = np.zeros(len(offsets) - 1, np.uint64)
    starts = np.arange(0, len(ids), BLOCK, dtype=offsets.dtype)
    firsts = np.searchsorted(offsets, starts, "right") - 1
    lasts = np.r_[firsts, len(sums) - 1][1:]
    for start, first, last in zip(starts.tolist(), firsts, lasts, strict=True):
        products = values.take(ids[start : start + BLOCK])
        bounds = np.clip(offsets[first : last + 2] - start, 0, len(products))
        lengths = np.diff(bounds)
        places = np.arange(len(products)) - np.repeat(bounds[:-1], lengths)
        weights = place_weights(np.arange(lengths.max())).take(places)
        if begun := start - offsets[first]:
            weights[: lengths[0]] = place_weights(places[: lengths[0]] + begun)
        products *= weights
        sums[first : last + 1] += sum_runs(products, bounds).view(np.uint64)
    return mix(sums)


def hash_words(words: pa.StringArray) -> Keys:
    """The hash of each word's UTF-8 bytes."""
    return hash_runs(np.arange(256, dtype=np.uint64), *from_strings(words.cast(pa.string())))


def hash_sentences(word_hashes: Keys, sentences: pa.ListArray) -> Keys:
    """`sentences` are lists of places in `word_hashes`."""
    return hash_runs(word_hashes, *from_lists(sentences))


def draws(hashes: Keys, seed: int, purpose: str) -> Floats:
    """A number in [0, 1) for each hash. Draws for different purposes are independent."""
    salt = mix(hash_words(pa.array([purpose])) ^ np.uint64(seed))
    return (mix(hashes ^ salt) >> 11) / 2.0**53


def hashed_splits(hashes: Keys, seed: int, percentages: Sequence[float]) -> Ints:
    bounds = np.cumsum(percentages)[:-1] / sum(percentages)
    return np.searchsorted(bounds, draws(hashes, seed, "split"), "right").astype(np.uint8)
