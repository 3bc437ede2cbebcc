"""Finds many values at once in sorted runs whose values are spread evenly.

A run of k values has k buckets, each for an equal range of values. `skips` holds the distance from
each bucket's number to the row of its first value. A search starts there and takes a step or two,
as in a hash table, but the run stays sorted and has no gaps.
"""

import numpy as np

from lmstore.runtime.arrays import Flags, Ints, Keys, offsets_of


def buckets_of(fractions: Ints, sizes: Ints | int) -> Ints:
    """Each value's bucket in its run. `fractions` is its place in the range, in units of 2^-32."""
    buckets = fractions * sizes
    buckets >>= 32
    return buckets


def skips_of(buckets: Ints) -> Ints:
    """The skips for rows that lie in these buckets."""
    return offsets_of(np.bincount(buckets, minlength=len(buckets)) - 1)[:-1].astype(np.int32)


def search(
    values: Keys, skips: Ints, wanted: Keys, buckets: Ints, stops: Ints
) -> tuple[Ints, Flags]:
    """The row of each wanted value, and whether it was found before its run's stop."""
    if not len(values):
        return buckets, np.zeros(len(wanted), bool)
    rows = buckets + skips.take(buckets, mode="clip")
    met = values.take(rows, mode="clip")
    behind = np.flatnonzero(met < wanted)
    while len(behind):
        further = rows.take(behind) + 1
        rows[behind] = further
        met[behind] = next_met = values.take(further, mode="clip")
        behind = behind.compress((next_met < wanted.take(behind)) & (further < stops.take(behind)))
    return rows, (met == wanted) & (rows < stops)
