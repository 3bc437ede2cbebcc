"""The longest runs of tokens that two texts share, by sorting their suffixes.

Tokens themselves are compared, so the result is exact. The time does not depend on how often a
passage repeats.
"""

import numpy as np

from lmstore.runtime.arrays import Flags, Ints, sorting_order


class SharedRuns:
    """For each place in `wanted`, the longest run from there that `known` has too.

    A negative token equals nothing, not even itself, and each text ends in one. No run is longer
    than `longest`.
    """

    def __init__(self, wanted: Ints, known: Ints, longest: int) -> None:
        self._start = len(wanted)
        tokens = np.concatenate([wanted, known])
        breaks = np.flatnonzero(tokens < 0)
        tokens[breaks] = tokens.max() + 1 + np.arange(len(breaks))
        self._ranks, order = _doubled(tokens, longest)
        is_known = order >= self._start
        self._sorted = order[is_known]
        self._slots = np.empty(len(wanted), np.int32)
        self._slots[order[~is_known]] = np.cumsum(is_known, dtype=np.int32)[~is_known]

    def lengths(self, places: Ints) -> Ints:
        # Of all the known suffixes, one of its two neighbours in order shares the most.
        slots = self._slots[places]
        before, after = (self._sorted.take(slot, mode="clip") for slot in (slots - 1, slots))
        return np.maximum(self._shared(places, before), self._shared(places, after))

    def earliest(self, places: Ints, lengths: Ints) -> Ints:
        """The first place in `known` of each of these runs, which must be there."""
        first, stop = self._slots[places], self._slots[places]
        for step in 2 ** np.arange(len(self._sorted).bit_length(), dtype=np.int32)[::-1]:
            first -= step * self._begin_with(first - step, places, lengths)
            stop += step * self._begin_with(stop + step - 1, places, lengths)
        ranges, which = np.unique(np.c_[first, stop], axis=0, return_inverse=True)
        return np.minimum.reduceat(np.r_[self._sorted, 0], ranges.ravel())[::2][which] - self._start

    def _begin_with(self, slots: Ints, places: Ints, lengths: Ints) -> Flags:
        shared = self._shared(places, self._sorted.take(slots, mode="clip"))
        return (slots >= 0) & (slots < len(self._sorted)) & (shared >= lengths)

    def _shared(self, these: Ints, those: Ints) -> Ints:
        """How many tokens are equal from each pair of places on."""
        lengths = np.zeros(len(these), np.int32)
        for level, ranks in reversed(list(enumerate(self._ranks))):
            lengths[ranks.take(these + lengths) == ranks.take(those + lengths)] += 1 << level
        return lengths


def _doubled(tokens: Ints, longest: int) -> tuple[list[Ints], Ints]:
    """The ranks of the runs of 1, 2, 4... tokens from each place, and the places in order."""
    levels: list[Ints] = []
    keys, span = tokens.astype(np.uint64), 1
    while True:
        order = sorting_order([keys])
        keys = keys.take(order)
        ranks = np.empty(len(tokens), np.int32)
        ranks[order] = np.cumsum(np.r_[False, keys[1:] != keys[:-1]], dtype=np.int32)
        levels.append(ranks)
        distinct = int(ranks[order[-1]]) + 1
        if distinct == len(tokens) or span >= longest:
            return levels, order.astype(np.int32)
        keys = ranks.astype(np.uint64) * np.uint64(distinct)
        keys[:-span] += ranks[span:].view(np.uint32)
        span *= 2
