"""A prediction and its context, packed into integers that sort into n-grams of every order.

The fields are, from the most significant: the word before, the word, the earlier words from the
nearest back, and the sentence's label. So a bigram's rows hold those of every longer n-gram that
ends in it, and one sort gives all the counts and all the continuation counts.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lmstore.runtime.arrays import Flags, Ints, Keys

_ONE_PASS_BITS = 43
"""What `sorting_order` sorts in one pass, beside the row numbers of a shard."""
_NARROWEST_BAND_BITS = 14
"""Narrower bands would be too many to count quickly."""


@dataclass(frozen=True)
class Layout:
    window: int
    """Words in a key: the order, and at least 2."""
    word_bits: int
    label_bits: int

    @classmethod
    def of(cls, order: int, vocabulary_size: int, labels: int) -> Self:
        return cls(max(order, 2), (vocabulary_size - 1).bit_length(), (labels - 1).bit_length())

    @cached_property
    def band_bits(self) -> int:
        """One integer sorts far faster than two. So a key that is a few bits too long drops the
        top bits of its first word. They are its band, and each band is counted on its own."""
        excess = self.window * self.word_bits + self.label_bits - 64
        return excess if 0 < excess <= self.word_bits - _NARROWEST_BAND_BITS else 0

    @cached_property
    def widths(self) -> list[int]:
        later_words = [self.word_bits] * (self.window - 1)
        return [self.word_bits - self.band_bits, *later_words, self.label_bits]

    @cached_property
    def places(self) -> list[tuple[int, int]]:
        """For each field, which integer holds it and its shift there. The first has the bigram."""
        capacity = 64 if sum(self.widths) <= 64 else _ONE_PASS_BITS
        columns = [self.widths[:2]]
        for width in self.widths[2:]:
            if sum(columns[-1]) + width > capacity:
                columns.append([])
            columns[-1].append(width)
        return [
            (column, sum(held[place + 1 :]))
            for column, held in enumerate(columns)
            for place in range(len(held))
        ]

    @property
    def columns(self) -> int:
        """The integers in a key."""
        return self.places[-1][0] + 1

    def band_of(self, first_words: Keys) -> Ints:
        return (first_words >> self.widths[0]).astype(np.min_scalar_type(2**self.band_bits - 1))

    def bigram_start(self, keys: Keys) -> Keys:
        """The least first integer that has the same bigram as each of these."""
        return keys >> self.places[1][1] << self.places[1][1]

    def pack(self, fields: list[Keys]) -> list[Keys]:
        keys: list[Keys] = []
        for values, (column, _), width in zip(fields, self.places, self.widths, strict=True):
            if column == len(keys):
                keys.append(values.astype(np.uint64))
            else:
                keys[column] <<= width
                keys[column] |= values
        return keys

    def unpack(self, keys: list[Keys], field: int, band: int = 0) -> Ints:
        (column, shift), width = self.places[field], self.widths[field]
        values = (keys[column] >> shift).astype(np.int32)
        values &= 2**width - 1
        if band and field == 0:
            values |= band << width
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
