"""A prediction and its context, packed into integers that sort into n-grams of every order.

The fields are, from the most significant: the word before, the word, the earlier words from the
nearest back, and the split. So a bigram's rows hold those of every longer n-gram that ends in it,
and one sort gives all the counts and all the continuation counts.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmstore.runtime.arrays import Flags, Ints, Keys

SPLIT_BITS = 2
_ONE_PASS_BITS = 44
"""The widest key that `sorting_order` sorts in one pass, beside the row numbers of a shard."""


@dataclass(frozen=True)
class Layout:
    window: int
    """Words in a key: the order, and at least 2."""
    word_bits: int

    @cached_property
    def places(self) -> list[tuple[int, int]]:
        """For each field, which integer holds it and how far it is shifted."""
        widths = [self.word_bits] * self.window + [SPLIT_BITS]
        capacity = 64 if sum(widths) <= 64 else _ONE_PASS_BITS
        columns: list[list[int]] = [[]]
        for width in widths:
            if sum(columns[-1]) + width > capacity:
                columns.append([])
            columns[-1].append(width)
        return [
            (column, sum(held[place + 1 :]))
            for column, held in enumerate(columns)
            for place in range(len(held))
        ]

    @property
    def lead_shift(self) -> int:
        """Shards are ranges of the first integer that never divide a bigram: of what lies above this."""
        column, shift = self.places[1]
        return shift if column == 0 else 0

    def pack(self, fields: list[Keys]) -> list[Keys]:
        keys: list[Keys] = []
        for values, (column, shift), (_, shift_before) in zip(
            fields, self.places, [(0, 0), *self.places], strict=False
        ):
            if column == len(keys):
                keys.append(values.copy())
            else:
                keys[column] <<= shift_before - shift
                keys[column] |= values
        return keys

    def unpack(self, keys: list[Keys], field: int) -> Ints:
        column, shift = self.places[field]
        values = np.empty(len(keys[0]), np.int32)
        np.right_shift(keys[column], shift, out=values, casting="unsafe")
        values &= (1 << (self.word_bits if field < self.window else SPLIT_BITS)) - 1
        return values

    def ends_gram(self, keys: list[Keys], n: int) -> Flags:
        """Whether each of these sorted rows is the last of its n-gram."""
        column, shift = self.places[n - 1]
        leading = keys[column] >> shift
        last = np.ones(len(leading), bool)
        np.not_equal(leading[1:], leading[:-1], out=last[:-1])
        for key in keys[:column]:
            last[:-1] |= key[1:] != key[:-1]
        return last

    @staticmethod
    def fields_in_text_order(n: int) -> list[int]:
        return [*range(n - 1, 1, -1), 0, 1]
