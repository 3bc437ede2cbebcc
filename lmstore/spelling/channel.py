"""The noisy channel: which words a typed one may stand for, and how unlikely each slip is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from math import log2

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

CLITIC = re.compile(r"(.+?)(?:n't|'\w{1,2})")
_MOST_CANDIDATES = 25
_MOST_REMEMBERED = 50_000
_DISTANCES_AT_ONCE = 30_000_000

# In bits: what a slip costs, beside the choice of its place and its letter.
_SLIP_BITS = 5.0
_LETTER_BITS = log2(26)
_FIRST_LETTER_BITS = 3.0
_CONFUSION_BITS = 5.0
_REAL_WORD_BITS = 1.0
"""An n-gram model is too sure of itself, so a known word needs this much more to be changed."""


class Channel:
    def __init__(
        self, forms: Mapping[str, float], confusions: Iterable[tuple[str, ...]], threads: int
    ) -> None:
        """`forms` are the known words in lower case, each with its log2 probability."""
        self._forms, self._threads = forms, threads
        self._confusions = {word: group for group in confusions for word in group}
        self._by_length = defaultdict(list)
        for form in forms:
            self._by_length[len(form)].append(form)
        self._candidates: dict[str, list[tuple[str, float]]] = {}

    def candidates(self, forms: set[str]) -> Mapping[str, list[tuple[str, float]]]:
        """For each typed form, the words that may have been meant, and what the slip costs."""
        if len(self._candidates) > _MOST_REMEMBERED:
            self._candidates = {}
        groups = defaultdict(list)
        for form in forms - self._candidates.keys():
            groups[len(form), 1 if form in self._forms or len(form) < 5 else 2].append(form)
        for (length, edits), group in groups.items():
            nearby = [
                form
                for size in range(length - edits, length + edits + 1)
                for form in self._by_length[size]
            ]
            step = _DISTANCES_AT_ONCE // (len(nearby) + 1) + 1
            for start in range(0, len(group), step):
                typed = group[start : start + step]
                distances = cdist(
                    typed,
                    nearby,
                    scorer=OSA.distance,
                    score_cutoff=edits,
                    dtype=np.uint8,
                    workers=self._threads,
                )
                for form, row in zip(typed, distances, strict=True):
                    self._candidates[form] = self._likeliest_slips(
                        form, [nearby[i] for i in np.flatnonzero(row <= edits).tolist()]
                    )
        return self._candidates

    def _likeliest_slips(self, typed: str, intended: list[str]) -> list[tuple[str, float]]:
        extra = _REAL_WORD_BITS if typed in self._forms else 0.0
        costs = {
            form: _slip_bits(form, typed)
            + extra
            + _FIRST_LETTER_BITS * (bool(extra) and form[0] != typed[0])
            for form in intended
            if "'" in form or not CLITIC.fullmatch(typed)
        }
        costs |= {
            form: _CONFUSION_BITS for form in self._confusions.get(typed, ()) if form in self._forms
        }
        costs.pop(typed, None)
        return sorted(costs.items(), key=lambda each: each[1] - self._forms[each[0]])[
            :_MOST_CANDIDATES
        ]


def _slip_bits(intended: str, typed: str) -> float:
    edits = OSA.distance(intended, typed)
    stray_letters = sum(
        max(0, typed.count(letter) - intended.count(letter)) for letter in set(typed)
    )
    # A doubled letter is far likelier than a random one.
    doubled = edits == 1 and any(
        a == b and typed[:i] + typed[i + 1 :] == intended
        for i, (a, b) in enumerate(pairwise(typed))
    )
    return edits * (_SLIP_BITS + log2(len(intended))) + _LETTER_BITS * (stray_letters - doubled)
