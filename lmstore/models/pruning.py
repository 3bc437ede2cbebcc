"""Prunes a model to a size, by relative entropy (Stolcke 1998), and then estimates it again."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from lmstore.errors import LmstoreError, UsageError
from lmstore.models.backoff import BackoffArrays, Grams
from lmstore.models.building import Source, blanks, built, normalize_backoffs
from lmstore.models.lmfile import Mapped
from lmstore.models.traffic import (
    ByLength,
    Counts,
    Links,
    counted,
    expected,
    scratch,
    slices,
    traffic_of,
)
from lmstore.runtime.arrays import Floats
from lmstore.runtime.progress import progress

_TINY = 1e-30
_ROUNDING = 1e-3
"""How far below 0, as a part of its probability, an own share may be through a file's rounding."""


def cut_offs(prune: Sequence[int] | str | None, order: int) -> list[int]:
    """lmplz's --prune as a list, which is empty if it prunes nothing."""
    if prune is None:
        return []
    given = list(prune) if np.ndim(prune) else str(prune).replace(",", " ").split()
    if not given or not all(str(each).isdecimal() and len(str(each)) < 19 for each in given):
        raise UsageError(f"prune must be counts such as 0,1,1, unigrams first, not {prune!r}")
    counts = [int(str(each)) for each in given]
    if len(counts) > order or counts != sorted(counts):
        raise UsageError(
            f"prune takes at most {order} counts, one for each order, that never fall, "
            f"not {prune!r}"
        )
    return counts if any(counts) else []


def pruned(
    model: Mapped, max_ngrams: int | None, threads: int, counts: Counts | None = None
) -> Mapped:
    """Every unigram stays, and so do the context and the suffix of each n-gram that stays."""
    sizes = model.arrays.sizes
    if max_ngrams is None or sum(sizes) <= max_ngrams:
        return model
    if max_ngrams < sizes[0]:
        raise LmstoreError(
            f"the model has {sizes[0]:,} unigrams, which all stay: raise --max-ngrams, "
            "or export fewer words from a store with --vocabulary-size"
        )
    progress("Pruning", 0)
    links = Links(model.arrays)
    if not links.is_complete:
        links = Links(built(_with_suffixes(model.arrays), model.description, threads).arrays)
    frequencies = counted(links, counts) if counts else expected(links)
    progress("Pruning", 0.3)
    kept = _best(_worth(links, frequencies), max_ngrams - sizes[0])
    progress("Pruning", 0.6)
    log2 = links.log2
    if _is_interpolated(links):
        log2 = _estimated_again(links, traffic_of(links, frequencies), kept)
    grams = _kept_grams(links.arrays, log2, kept)
    # Some toolkits' unigrams do not sum to 1.
    unigrams = log2[1] - np.log2(np.exp2(log2[1], dtype=float).sum())
    source = Source(links.arrays.lexicon, unigrams, links.order, grams, max_ngrams)
    smaller = built(source, model.description, threads)
    normalize_backoffs(smaller.arrays)
    return smaller


def _with_suffixes(arrays: BackoffArrays) -> Source:
    """SRILM's pruning may drop a suffix and keep the longer n-gram."""
    lengths = range(2, arrays.order + 1)
    suffixes = (
        blanks(grams.words[first:])
        for n in lengths[1:]
        for grams in arrays.grams(n)
        for first in range(1, n - 1)
    )
    grams = chain(*map(arrays.grams, lengths), suffixes)
    size, backoffs = 2 * max(arrays.sizes), arrays.levels[0].log2_backoffs
    return Source(arrays.lexicon, arrays.unigrams, arrays.order, grams, size, backoffs)


def _worth(links: Links, frequencies: ByLength) -> ByLength:
    """The relative entropy that dropping each n-gram would add, or one that depends on it."""
    worth = links.zeros(range(2, links.order + 1), np.float32)
    for n in range(links.order, 1, -1):
        for rows in links.rows(n):
            chunk, probabilities = rows.chunk, np.maximum(rows.probabilities, _TINY)
            lower = np.maximum(np.exp2(links.log2[n - 1].take(rows.suffixes), dtype=float), _TINY)
            left, lower_left = (
                chunk.spread(np.maximum(1 - chunk.sums(each), _TINY))
                for each in (probabilities, lower)
            )
            # The back-off weight is left / lower_left, and the n-gram's share would join both.
            backoff = (left + probabilities) / (lower_left + lower)
            loss = probabilities * np.log(probabilities / (backoff * lower))
            loss += left * np.log(left / (backoff * lower_left))
            loss *= chunk.spread(frequencies[n - 1][chunk.contexts])
            worth[n][chunk.rows] = own = np.fmax(worth[n][chunk.rows], loss.clip(_TINY, 1 / _TINY))
            if n > 2:
                own = own.astype(np.float32)
                np.maximum.at(worth[n - 1], rows.suffixes, own)
                np.maximum.at(worth[n - 1], chunk.context_rows(), own)
    return worth


def _best(worth: ByLength, count: int) -> ByLength:
    """Flags for the `count` worthiest n-grams. Of equal ones, the shorter come first."""
    # The bits of positive floats sort as they do, so two histograms find the last one that stays.
    parts = [
        (n, rows, worth[n][rows].view(np.uint32)) for n in worth for rows in slices(len(worth[n]))
    ]
    threshold = 0
    for shift in (16, 0):
        histogram = np.zeros(2**16, np.int64)
        for *_, bits in parts:
            digits = bits[bits >> shift >> 16 == threshold] >> shift & 0xFFFF
            histogram += np.bincount(digits, minlength=2**16)
        from_top = np.cumsum(histogram[::-1])
        place = int(from_top.searchsorted(count))
        count -= from_top[place] - histogram[::-1][place]
        threshold = threshold << 16 | 0xFFFF - place
    kept = {n: scratch(len(worth[n]), bool) for n in worth}
    for n, rows, bits in parts:
        ties = np.flatnonzero(bits == threshold)[:count]
        kept[n][rows] = bits > threshold
        kept[n][rows][ties] = True
        count -= len(ties)
    return kept


def _is_interpolated(links: Links) -> bool:
    return all(
        (rows.own >= -_ROUNDING * rows.probabilities).all()
        for n in range(2, links.order + 1)
        for rows in links.rows(n)
    )


def _estimated_again(links: Links, traffic: ByLength, kept: ByLength) -> ByLength:
    """New log2 probabilities, in which what a pruned n-gram predicted has passed to its suffix.

    Kneser-Ney's lower orders expect the longer n-grams to be there. This is the remedy of Siivola
    et al. (2007), with own shares times traffic in place of counts, so it needs no store.
    """
    mass = links.zeros(range(1, links.order + 1))
    for n in range(links.order, 1, -1):
        for rows in links.rows(n):
            chunk = rows.chunk
            own = chunk.spread(traffic[n - 1][chunk.contexts]) * np.maximum(rows.own, 0)
            mass[n][chunk.rows] += own
            np.add.at(mass[n - 1], rows.suffixes, mass[n][chunk.rows] * ~kept[n][chunk.rows])
    # Each mass gives way to a log2 probability, from the unigrams up.
    unigrams = mass[1] + np.maximum(traffic[0], _TINY) * np.exp2(links.log2[1], dtype=float)
    mass[1] = _log2(unigrams / unigrams.sum())
    for n in range(2, links.order + 1):
        for rows in links.rows(n):
            chunk, own = rows.chunk, mass[n][rows.chunk.rows]
            freed = traffic[n - 1][chunk.contexts] * links.backoffs(n - 1, chunk.contexts)
            total = chunk.spread(freed + chunk.sums(own))
            freed += chunk.sums(own * ~kept[n][chunk.rows])
            mixed = own + chunk.spread(freed) * np.exp2(mass[n - 1].take(rows.suffixes))
            own[:] = _log2(np.divide(mixed, total, out=rows.probabilities, where=total > 0))
    return mass


def _kept_grams(arrays: BackoffArrays, log2: ByLength, kept: ByLength) -> Iterator[Grams]:
    for n, level in enumerate(arrays.levels, 2):
        for chunk in level.chunks():
            rows = np.flatnonzero(kept[n][chunk.rows])
            words = [column.take(rows) for column in arrays.words_of(n, chunk)]
            yield Grams(words, log2[n][chunk.rows].take(rows))


def _log2(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log2(values)
