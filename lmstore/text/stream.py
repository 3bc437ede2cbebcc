"""Text as integer ids, so that string work is done once per type and not once per token."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.runtime.arrays import Flags, Ints, as_lists, flags, offsets_of

END_OF_DOCUMENT = "\0"
"""Follows each document in a batch. Text that holds it is refused as binary."""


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
        """Lines of chunks. A chunk runs up to a space or control character, and includes it."""
        characters = np.frombuffer(text, np.uint8)
        ends = np.flatnonzero(characters <= ord(" "))
        bounds = np.zeros(len(ends) + 1, np.int32)
        np.add(ends, 1, out=bounds[1:], casting="unsafe")
        chunks = pa.StringArray.from_buffers(len(ends), pa.py_buffer(bounds), pa.py_buffer(text))
        encoded = chunks.dictionary_encode()

        separators = characters.take(ends)
        line_ends = np.flatnonzero((separators == ord("\n")) | (separators == 0))
        documents = offsets_of(separators.take(line_ends) == 0)[:-1]
        return cls(
            encoded.dictionary, encoded.indices.to_numpy(), np.r_[0, line_ends + 1], documents
        )

    def expand(self, parts: pa.ListArray, merge: bool = True) -> Self:
        """Replaces each type by a list of strings. Empty ones are dropped, equal ones merged."""
        strings = parts.flatten().cast(pa.string())
        kept = flags(pc.not_equal(strings, ""))
        bounds = offsets_of(kept)[parts.offsets.to_numpy() - parts.offsets[0].as_py()]
        strings = strings.filter(kept)
        types, places = strings, pa.array(np.arange(len(strings), dtype=np.int32))
        if merge:
            encoded = strings.dictionary_encode()
            types, places = encoded.dictionary, encoded.indices
        tokens = as_lists(places, bounds).take(self.ids)
        offsets = tokens.offsets.to_numpy()[self.offsets]
        return replace(self, types=types, ids=tokens.values.to_numpy(), offsets=offsets)

    def renamed(self, types: pa.StringArray) -> Self:
        """Types may become equal. They are merged when the batch joins a vocabulary."""
        return replace(self, types=types)

    def without(self, dropped: Flags) -> Self:
        """Drops the tokens for which `dropped` is true."""
        offsets = self.offsets - np.searchsorted(np.flatnonzero(dropped), self.offsets)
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
        return flags(true_of_types).take(self.ids)
