"""Text as integer ids, so that string work is done once per type and not once per token."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.runtime.arrays import Flags, Ints, as_lists, flags

END_OF_DOCUMENT = "\0"
"""Follows each document in a batch. Text that holds it is refused as binary."""

BLOCK = 2**16
"""How many items to work on at once, so that temporary arrays are small and stay in the cache."""

_WHITE_SPACE = "".join(map(chr, range(ord(" ") + 1)))


@dataclass(frozen=True)
class Stream:
    """Tokens, cut into segments: lines, paragraphs or sentences."""

    types: pa.StringArray
    ids: Ints
    """Each token's place in `types`."""
    offsets: Ints
    """Segment i is ids[offsets[i]:offsets[i + 1]]."""
    documents: Ints
    """Each segment's document, counted from 0 within the batch."""

    @classmethod
    def of_lines(cls, text: bytes) -> Self:
        """Lines of chunks, which are what lies between ASCII spaces and control characters.

        A run of blank lines becomes one. Equal chunks may be different types.
        """
        # Each chunk is encoded with the white space after it, so the text need not be copied.
        bounds = _chunk_bounds(np.frombuffer(text, np.uint8))
        encoded = pa.StringArray.from_buffers(
            len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(text)
        ).dictionary_encode()
        del bounds
        chunks, ids = encoded.dictionary, encoded.indices.to_numpy()

        document_ends = pc.count_substring(chunks, END_OF_DOCUMENT).to_numpy()
        line_ends = np.minimum(pc.count_substring(chunks, "\n").to_numpy() + document_ends, 2)
        lasts = places_where(line_ends > 0, ids)
        last_ids = ids[lasts]
        ended, lines = document_ends[last_ids], line_ends[last_ids]
        documents = np.cumsum(ended, dtype=np.int32) - ended
        offsets = np.insert(np.repeat(lasts + 1, lines), 0, 0)
        return cls(pc.ascii_rtrim(chunks, _WHITE_SPACE), ids, offsets, np.repeat(documents, lines))

    def expand(self, parts: pa.ListArray, merge: bool = True) -> Self:
        """Replaces each type by a list of strings. Empty ones are dropped, equal ones merged."""
        strings = parts.flatten().cast(pa.string())
        kept = pc.not_equal(strings, "")
        bounds = np.zeros(len(strings) + 1, np.int32)
        np.cumsum(flags(kept), dtype=np.int32, out=bounds[1:])
        bounds = bounds[parts.offsets.to_numpy() - parts.offsets[0].as_py()]
        strings = strings.filter(kept)
        if merge:
            encoded = strings.dictionary_encode()
            types, places = encoded.dictionary, encoded.indices
        elif (np.diff(bounds) == 1).all():
            return self.renamed(strings)
        else:
            types, places = strings, np.arange(len(strings), dtype=np.int32)
        lists = as_lists(places, bounds)

        ids, offsets, count = [], np.empty(len(self.offsets), np.int32), 0
        for start in range(0, len(self.ids) + 1, BLOCK):
            tokens = lists.take(self.ids[start : start + BLOCK])
            here = slice(*np.searchsorted(self.offsets, np.array([start, start + BLOCK], np.int32)))
            offsets[here] = tokens.offsets.to_numpy()[self.offsets[here] - start] + count
            ids.append(tokens.values.to_numpy().copy())
            count += len(ids[-1])
        return replace(self, types=types, ids=np.concatenate(ids), offsets=offsets)

    def renamed(self, types: pa.StringArray) -> Self:
        """Types may become equal. They are merged when the batch joins a vocabulary."""
        return replace(self, types=types)

    def without(self, dropped: Flags) -> Self:
        """Drops the tokens for which `dropped` is true."""
        dropped_before = np.zeros(len(dropped) + 1, np.int32)
        np.cumsum(dropped, dtype=np.int32, out=dropped_before[1:])
        offsets = self.offsets - dropped_before[self.offsets]
        return replace(self, ids=self.ids[~dropped], offsets=offsets)

    def cut(self, places: Ints) -> Self:
        """Starts a new segment at each of these tokens, which are given in order."""
        after = np.searchsorted(self.offsets[:-1], places, "right")
        offsets = np.insert(self.offsets, after, places)
        documents = np.insert(self.documents, after, self.documents[after - 1])
        return replace(self, offsets=offsets, documents=documents)

    def starting_at(self, starts: Flags) -> Self:
        """Joins each segment to the one before it, unless `starts` is true for it."""
        offsets = self.offsets[np.r_[starts, True]]
        return replace(self, offsets=offsets, documents=self.documents[starts])

    def without_empty_segments(self) -> Self:
        return self.starting_at(np.diff(self.offsets) > 0)

    def where(self, true_of_types: pa.BooleanArray) -> Flags:
        """Whether each token is of one of these types."""
        return flags(true_of_types)[self.ids]


def places_where(true_of_types: Flags, ids: Ints) -> Ints:
    """The places of the tokens that are of these types."""
    found = (
        np.flatnonzero(true_of_types.take(ids[start : start + BLOCK])).astype(np.int32) + start
        for start in range(0, len(ids), BLOCK)
    )
    return np.concatenate([np.empty(0, np.int32), *found])


def _chunk_bounds(characters: Ints) -> Ints:
    """Both ends of the text, and each place where white space stops."""
    bounds = [np.zeros(1, np.int32)]
    for start in range(0, len(characters), 4 * BLOCK):
        white = characters[start : start + 4 * BLOCK + 1] <= ord(" ")
        bounds.append(np.flatnonzero(white[:-1] > white[1:]).astype(np.int32) + (start + 1))
    return np.concatenate([*bounds, np.array([len(characters)], np.int32)])
