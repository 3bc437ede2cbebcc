"""The characters tokenizer: grapheme clusters, and a visible symbol for the space."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.text.stream import Stream

SPACE = "␣"


def graphemes(texts: list[str]) -> list[list[str]]:
    import regex

    return list(map(regex.compile(r"\X").findall, texts))


def split(stream: Stream) -> Stream:
    texts = pc.replace_substring(stream.types, " ", SPACE).to_pylist()
    return stream.expand(pa.array(graphemes(texts), pa.list_(pa.string())))


def tidy_spaces(stream: Stream) -> Stream:
    """Leaves one space between words, and none at either end of a sentence."""
    stream = stream.without_empty_segments()
    space = stream.where(pc.equal(stream.types, SPACE))
    after_gap = np.roll(space, 1)
    after_gap[stream.offsets[:-1]] = True
    stream = stream.without(space & after_gap).without_empty_segments()
    last = np.zeros(len(stream.ids), bool)
    last[stream.offsets[1:] - 1] = True
    return stream.without(last & stream.where(pc.equal(stream.types, SPACE)))
