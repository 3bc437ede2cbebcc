"""Operations on flat arrays that are cut into runs by an array of offsets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Ints = NDArray[np.integer]
Keys = NDArray[Any]
"""Unsigned 64-bit integers. NumPy's stubs lose track of that after a shift."""
Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]


def offsets_of(lengths: Ints | Flags) -> NDArray[np.int64]:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def places_in_runs(offsets: Ints) -> Ints:
    """0, 1, 2... starting again at each run."""
    lengths = np.diff(offsets)
    lengths = lengths[lengths > 0]
    steps = np.ones(offsets[-1], np.intp)
    steps[:1] = 0
    steps[np.cumsum(lengths[:-1])] = 1 - lengths[:-1]
    return np.cumsum(steps, out=steps)


def sum_runs(values: NDArray[np.generic], offsets: Ints) -> NDArray[np.generic]:
    """One sum for each run, and 0 for an empty one."""
    filled = np.flatnonzero(np.diff(offsets))
    sums = np.zeros(len(offsets) - 1, values.dtype)
    sums[filled] = np.add.reduceat(values, offsets[filled])
    return sums


def as_lists(values: Ints | pa.Array, offsets: Ints) -> pa.ListArray:
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), pa.array(values))


def from_lists(lists: pa.ListArray) -> tuple[Ints, Ints]:
    offsets = lists.offsets.to_numpy()
    return lists.flatten().to_numpy(), offsets - offsets[0]


def from_strings(strings: pa.StringArray) -> tuple[NDArray[np.uint8], Ints]:
    """The UTF-8 bytes of all the strings, uncopied, and their offsets."""
    _, bounds, characters = strings.buffers()
    offsets = np.frombuffer(bounds, np.int32, len(strings) + 1, strings.offset * 4)
    text = np.frombuffer(characters or b"", np.uint8)[offsets[0] : offsets[-1]]
    return text, offsets - offsets[0]


def flags(array: pa.BooleanArray) -> Flags:
    return array.to_numpy(zero_copy_only=False)


def sorting_order(keys: Sequence[Keys]) -> NDArray[np.int64]:
    """The stable order of rows by several keys, the most significant first.

    NumPy sorts values several times as fast as it argsorts, so each pass packs a digit of the key
    and the row number into one integer.
    """
    rows = np.arange(len(keys[0]), dtype=np.uint64)
    row_bits = len(rows).bit_length()
    order = None
    for key in reversed(keys):
        for shift in range(0, int(key.max(initial=1)).bit_length() or 1, 64 - row_bits):
            packed = (key if order is None else key.take(order)) >> shift
            packed <<= row_bits
            packed |= rows
            packed.sort()
            packed &= (1 << row_bits) - 1
            moved = packed.view(np.int64)
            order = moved if order is None else order.take(moved)
    assert order is not None
    return order
