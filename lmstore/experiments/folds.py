"""Counts several folds in one pass, and shows those counts with each fold held out in turn."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lmstore.experiments.sample import LEFT_OUT, fold_numbers
from lmstore.runtime.arrays import Ints, Keys
from lmstore.schema import TRAIN
from lmstore.schema.tally import Tally, word_columns

MOST_AT_ONCE = 7
"""With the rest of train, their labels take three bits of a key."""


@dataclass(frozen=True)
class FoldGroup:
    """Folds that are counted together. Their labels are 1, 2..., and the rest of train's is 0."""

    folds: range
    count: int
    seed: int

    @classmethod
    def all_of(cls, count: int, seed: int, size: int) -> Iterator[Self]:
        folds = range(1, count + 1)
        return (cls(folds[start : start + size], count, seed) for start in range(0, count, size))

    def division(self, splits: Ints, hashes: Keys) -> Ints:
        labels = np.zeros(self.count + 1, np.uint8)
        labels[self.folds] = range(1, len(self.folds) + 1)
        numbers = fold_numbers(hashes, self.count, self.seed)
        return np.where(splits == TRAIN, labels[numbers], LEFT_OUT)

    @cached_property
    def tally(self) -> Tally:
        labels = ("rest", *(f"fold_{fold}" for fold in self.folds))
        return Tally(
            labels,
            {
                f"without_{left_out}": tuple(i for i, name in enumerate(labels) if name != left_out)
                for left_out in labels[1:]
            },
        )

    def rows(self, prefix: str, order: int, fold: int, n: int) -> str:
        """SQL for the rows of lm_counts_N in a store that has this fold as test."""
        words, name = ", ".join(word_columns(n)), f"fold_{fold}"
        train = " + ".join(f"{label}_count" for label in self.tally.labels if label != name)
        continuation = f"without_{name}_count" if n < order else "0"
        queries = [
            f"select {words}, {train} as train_count, 0 as dev_count, {name}_count as test_count, "
            f"{continuation} as continuation_count from {prefix}_{f'{n}_more' if n > 1 else n}"
        ]
        if n > 1:
            held_out = (
                f"label = {self.tally.labels.index(name)}" if len(self.folds) > 1 else "false"
            )
            queries += [
                f"select {words}, 0, 0, 1, 0 from {prefix}_{n}_once where {held_out}",
                f"select {words}, 1, 0, 0, 1 from {prefix}_{n}_once where not {held_out}",
            ]
        return " union all ".join(queries)
