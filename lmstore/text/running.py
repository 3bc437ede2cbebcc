"""Running text: finds its sentences, and its words where spaces do not show them."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.errors import import_extra
from lmstore.runtime.arrays import as_lists, offsets_of
from lmstore.settings import Settings
from lmstore.text.boundaries import sentence_starts
from lmstore.text.characters import graphemes
from lmstore.text.language import load_language
from lmstore.text.stream import Stream
from lmstore.text.words import UNSPACED_LETTER, pieces


def sentences(lines: Stream, settings: Settings) -> Stream:
    """Sentences of words and marks, each of which still has the space that followed it."""
    language = load_language(settings.language, settings.abbreviations)
    lines = lines.expand(pieces(lines.types, language))
    if settings.segment == "lines":
        return lines

    blank = np.diff(lines.offsets) == 0
    opens_paragraph = np.roll(blank, 1) | (np.diff(lines.documents, prepend=-1) > 0)
    paragraphs = lines.starting_at(opens_paragraph).without_empty_segments()
    starts = sentence_starts(paragraphs, lines.offsets[:-1][~blank], language)
    if settings.tokenizer == "whitespace":
        starts = starts[paragraphs.where(pc.ends_with(paragraphs.types, " "))[starts - 1]]
    return paragraphs.cut(starts)


def words(stream: Stream, method: str) -> tuple[Stream, str]:
    """The words, and the method by which scripts without spaces were cut."""
    stream = stream.renamed(pc.ascii_rtrim(stream.types, " "))
    unspaced = pl.Series(stream.types).str.contains(f"^{UNSPACED_LETTER}").to_numpy()
    if not unspaced.any():
        return stream, method
    if method == "undecided":
        method = "dictionary" if find_spec("icu4py") else "characters"
    cut = _dictionary_words if method == "dictionary" else graphemes
    runs = pa.array(cut(stream.types.filter(unspaced).to_pylist()), pa.list_(pa.string()))
    whole = as_lists(stream.types, np.arange(len(unspaced) + 1))
    choice = np.where(unspaced, len(whole) + offsets_of(unspaced)[:-1], np.arange(len(whole)))
    return stream.expand(pa.concat_arrays([whole, runs]).take(choice)), method


def between_spaces(stream: Stream) -> Stream:
    """Joins the pieces that no space divides."""
    bounds = np.r_[0, np.flatnonzero(stream.where(pc.ends_with(stream.types, " "))) + 1]
    joined = pc.binary_join(as_lists(stream.types.take(stream.ids), bounds), "").dictionary_encode()
    return replace(
        stream,
        types=pc.ascii_rtrim(joined.dictionary, " "),
        ids=joined.indices.to_numpy(),
        offsets=np.searchsorted(bounds, stream.offsets),
    )


def _dictionary_words(runs: list[str]) -> list[list[str]]:
    purpose = "this store cuts Chinese, Japanese and Thai into dictionary words, which"
    breakers = import_extra("icu4py.breakers", "asian", purpose)
    # One pass over all the runs, since making a breaker costs more than a short run does.
    pieces = "\t".join(breakers.WordBreaker("\n".join(runs), "und"))
    return [run.split("\t") for run in pieces.split("\n")]
