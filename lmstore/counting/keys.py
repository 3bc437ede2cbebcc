"""A prediction and its context, packed into integers that sort into n-grams of every order.

The digits are, from the most significant: the word before, the word, the earlier words from the
nearest back, and the sentence's label. So a bigram's rows hold those of every longer n-gram that
ends in it, and one sort gives all the counts and all the continuation counts.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Self

import numpy as np

from lmstore.runtime.arrays import Flags, Ints, Keys

_ONE_PASS = 2**43
"""The range of keys that `sorting_order` sorts in one pass, beside the row numbers of a shard."""


@dataclass(frozen=True)
class Layout:
    window: int
    """Words in a key: the order, and at least 2."""
    base: int
    label_base: int

    @classmethod
    def of(cls, order: int, vocabulary_size: int, labels: int) -> Self:
        """A power of 2 is the quickest base, unless it makes the key take more integers."""
        rounded, exact = (
            cls(max(order, 2), base, _next_power_of_2(labels))
            for base in (_next_power_of_2(vocabulary_size), vocabulary_size)
        )
        return rounded if rounded.places[-1][0] <= exact.places[-1][0] else exact

    @cached_property
    def bases(self) -> list[int]:
        return [self.base] * self.window + [self.label_base]

    @cached_property
    def places(self) -> list[tuple[int, int]]:
        """For each digit, which integer holds it and its place value there."""
        capacity = 2**64 if prod(self.bases) <= 2**64 else _ONE_PASS
        columns: list[list[int]] = [[]]
        for base in self.bases:
            if prod(columns[-1]) * base > capacity:
                columns.append([])
            columns[-1].append(base)
        return [
            (column, prod(held[place + 1 :]))
            for column, held in enumerate(columns)
            for place in range(len(held))
        ]

    @property
    def shard_unit(self) -> int:
        """Shards are ranges of the first integer. Multiples of this divide no bigram."""
        column, place_value = self.places[1]
        return place_value if column == 0 else 1

    def pack(self, digits: list[Keys]) -> list[Keys]:
        keys: list[Keys] = []
        for values, (column, _), base in zip(digits, self.places, self.bases, strict=True):
            if column == len(keys):
                keys.append(values.astype(np.uint64))
            else:
                keys[column] *= np.uint64(base)
                keys[column] += values
        return keys

    def unpack(self, keys: list[Keys], digit: int) -> Ints:
        (column, place_value), base = self.places[digit], self.bases[digit]
        values = _divided(keys[column], place_value)
        if _is_power_of_2(base):
            values &= np.uint64(base - 1)
        else:
            values -= values // np.uint64(base) * np.uint64(base)
        return values.astype(np.int32)

    def ends_gram(self, keys: list[Keys], n: int) -> Flags:
        """Whether each of these sorted rows is the last of its n-gram."""
        column, place_value = self.places[n - 1]
        leading = _divided(keys[column], place_value)
        last = np.ones(len(leading), bool)
        np.not_equal(leading[1:], leading[:-1], out=last[:-1])
        for key in keys[:column]:
            last[:-1] |= key[1:] != key[:-1]
        return last

    @staticmethod
    def digits_in_text_order(n: int) -> list[int]:
        return [*range(n - 1, 1, -1), 0, 1]


def _divided(keys: Keys, divisor: int) -> Keys:
    return (
        keys >> divisor.bit_length() - 1 if _is_power_of_2(divisor) else keys // np.uint64(divisor)
    )


def _next_power_of_2(number: int) -> int:
    return 1 << (number - 1).bit_length()


def _is_power_of_2(number: int) -> bool:
    return number.bit_count() == 1
