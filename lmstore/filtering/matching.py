"""Finds the n-grams of some records in a token stream that is read once, and never held.

Hashes only pick the passages that may match. Their tokens are then compared.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from lmstore.filtering.suffixes import SharedRuns
from lmstore.runtime.arrays import Flags, Ints, Keys
from lmstore.runtime.workspace import map_in_threads

NO_WORD = -1
"""A word that the store lacks, the end of a record, or a break in the stream."""

_MULTIPLIER = 0x9E3779B97F4A7C15
_FEWEST_COMPARED = 300_000
_CANDIDATE = np.dtype([("place", "i8"), ("document", "i8"), ("token", "i4"), ("slot", "i4")])
"""A token of the stream that may be in a match. If a hash was found for the n-gram that ends with
it, `slot` is that hash's place among the records' hashes, and otherwise -1."""


class Block(NamedTuple):
    """Some tokens of the stream, each with its document."""

    tokens: Ints
    documents: Ints


class Matches(NamedTuple):
    """For each record: its matched n-grams, its longest run, and the first document with it."""

    counts: Ints
    longest: Ints
    documents: Ints


class Search:
    """`tokens` are the records, each of which starts at its offset and ends in NO_WORD."""

    def __init__(self, tokens: Ints, offsets: Ints, n: int) -> None:
        self._tokens, self._offsets, self._n = tokens, offsets, n
        self._longest_record = int(np.diff(offsets).max(initial=0))
        gaps = np.cumsum(np.r_[False, tokens == NO_WORD], dtype=np.int32)
        starts = np.flatnonzero(gaps[n:] == gaps[:-n]).astype(np.int32)
        hashes, slots = np.unique(window_hashes(tokens, n).take(starts), return_inverse=True)
        self._starts, self._hashes, self._slots = starts, hashes, slots.astype(np.int32)
        # Most hashes of the stream are ruled out by one look at this table.
        self._bucket_bits = (8 * len(hashes)).bit_length() or 1
        self._present = np.zeros(1 << self._bucket_bits, bool)
        self._present[self._buckets(hashes)] = True
        self._matched = np.zeros(len(tokens), bool)
        self._longest = np.zeros(len(offsets) - 1, np.int64)
        self._documents = np.zeros(len(offsets) - 1, np.int64)

    def run(self, stream: Iterable[Block], threads: int) -> Matches:
        if len(self._hashes):
            found = map_in_threads(self._candidates, _overlapping(stream, self._n - 1), threads)
            for candidates in self._gathered(found):
                self._compare(candidates)
        counts = np.diff(np.flatnonzero(self._matched).searchsorted(self._offsets))
        return Matches(counts, self._longest, self._documents)

    def _buckets(self, hashes: Keys) -> Ints:
        return (hashes >> (64 - self._bucket_bits)).view(np.int64)

    def _candidates(self, placed: tuple[int, Block]) -> np.ndarray:
        first, block = placed
        hashes = window_hashes(block.tokens, self._n)
        starts = np.flatnonzero(self._present.take(self._buckets(hashes)))
        # A search in order stays in the processor's cache.
        starts = starts.take(np.argsort(hashes.take(starts)))
        slots = self._hashes.searchsorted(hashes := hashes.take(starts))
        is_found = self._hashes.take(slots, mode="clip") == hashes
        starts, slots = starts[is_found], slots[is_found]
        places = _covered(np.sort(starts), self._n)
        found = np.empty(len(places), _CANDIDATE)
        found["place"], found["slot"] = places + first, -1
        found["token"], found["document"] = block.tokens.take(places), block.documents.take(places)
        found["slot"][places.searchsorted(starts + self._n - 1)] = slots
        return found

    def _gathered(self, found: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Batches that overlap by a record's length, so that every run lies whole in one."""
        enough = max(_FEWEST_COMPARED, len(self._tokens) // 2, self._longest_record)
        parts: list[np.ndarray] = []
        new, last = 0, -1
        for part in filter(len, found):
            parts.append(part[part["place"] > last])
            new, last = new + len(parts[-1]), part["place"][-1]
            if new >= enough:
                parts, new = [np.concatenate(parts)], 0
                yield parts[0]
                parts = [parts[0][-self._longest_record :].copy()]
        if new:
            yield np.concatenate(parts)

    def _compare(self, candidates: np.ndarray) -> None:
        is_seen = np.zeros(len(self._hashes) + 1, bool)
        is_seen[candidates["slot"]] = True
        starts = self._starts[is_seen.take(self._slots)]
        places = _covered(starts, self._n)
        wanted, is_wanted = _apart(self._tokens.take(places), places)
        known, is_known = _apart(candidates["token"], candidates["place"])
        shared = SharedRuns(wanted, known, self._longest_record)
        moved = np.flatnonzero(is_wanted).take(places.searchsorted(starts))
        lengths = shared.lengths(moved)
        self._matched[starts[lengths >= self._n]] = True

        records = self._offsets.searchsorted(starts, "right") - 1
        is_longer = lengths > np.maximum(self._longest.take(records), self._n - 1)
        np.maximum.at(self._longest, records[is_longer], lengths[is_longer])
        best = is_longer & (lengths == self._longest.take(records))
        sources = np.flatnonzero(is_known).searchsorted(shared.earliest(moved[best], lengths[best]))
        self._documents[records[best]] = np.iinfo(np.int64).max
        np.minimum.at(self._documents, records[best], candidates["document"][sources])


def window_hashes(tokens: Ints, n: int) -> Keys:
    """A polynomial hash of each n tokens in a row, made by doubling the window."""
    singles = (tokens.astype(np.int64) + 2).view(np.uint64) * _MULTIPLIER
    hashes, width = singles, 1
    for bit in f"{n:b}"[1:]:
        hashes = hashes[:-width] * pow(_MULTIPLIER, width, 2**64) + hashes[width:]
        width *= 2
        if bit == "1":
            hashes = hashes[:-1] * _MULTIPLIER + singles[width:]
            width += 1
    return hashes


def _overlapping(stream: Iterable[Block], count: int) -> Iterator[tuple[int, Block]]:
    """Each block after the last `count` tokens before it, with the place of its first token."""
    first, tail = 0, Block(np.empty(0, np.int32), np.empty(0, np.int64))
    for block in stream:
        joined = Block(*map(np.concatenate, zip(tail, block, strict=True)))
        yield first, joined
        done = max(0, len(joined.tokens) - count)
        first, tail = first + done, Block(joined.tokens[done:], joined.documents[done:])


def _covered(starts: Ints, n: int) -> Ints:
    """The places, in order and once each, of the n-grams that begin at these sorted places."""
    lengths = np.minimum(np.diff(starts, append=starts[-1:] + n), n)
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def _apart(tokens: Ints, places: Ints) -> tuple[Ints, Flags]:
    """The tokens with NO_WORD after each stretch of places, and which items are the tokens."""
    ends = np.r_[np.flatnonzero(np.diff(places) > 1) + 1, len(places)]
    return np.insert(tokens, ends, NO_WORD), np.insert(np.ones(len(places), bool), ends, False)
