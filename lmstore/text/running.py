"""Running text: finds its sentences, and its words where spaces do not show them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.runtime.arrays import as_lists, flags, offsets_of
from lmstore.settings import Settings
from lmstore.text.boundaries import sentence_starts
from lmstore.text.characters import graphemes
from lmstore.text.language import load_language
from lmstore.text.stream import Stream, places_where
from lmstore.text.words import is_unspaced, pieces


def sentences(lines: Stream, settings: Settings) -> Stream:
    """Sentences of words and marks, each of which still has the space that followed it."""
    language = load_language(settings.language, settings.abbreviations)
    lines = lines.expand(pieces(lines.types, language))
    if settings.segment == "lines":
        return lines

    blank = np.diff(lines.offsets) == 0
    opens_paragraph = np.roll(blank, 1) | (np.diff(lines.documents, prepend=np.int32(-1)) > 0)
    paragraphs = lines.starting_at(opens_paragraph).without_empty_segments()
    starts = sentence_starts(paragraphs, lines.offsets[:-1][~blank], language)
    if settings.tokenizer == "whitespace":
        starts = starts[paragraphs.where(pc.ends_with(paragraphs.types, " "))[starts - 1]]
    return paragraphs.cut(starts)


def words(stream: Stream, method: str) -> Stream:
    """The words, without their spaces. `method` is the store's setting `unspaced_words`."""
    stream = stream.renamed(pc.ascii_rtrim(stream.types, " "))
    unspaced = is_unspaced(stream.types)
    if not unspaced.any():
        return stream
    cut = graphemes if method == "characters" else _dictionary_words
    runs = pa.array(cut(stream.types.filter(unspaced).to_pylist()), pa.list_(pa.string()))
    whole = as_lists(stream.types, np.arange(len(unspaced) + 1))
    choice = np.where(unspaced, len(whole) + offsets_of(unspaced)[:-1], np.arange(len(whole)))
    return stream.expand(pa.concat_arrays([whole, runs]).take(choice))


def between_spaces(stream: Stream) -> Stream:
    """Joins the pieces that no space divides."""
    bounds = np.insert(places_where(flags(pc.ends_with(stream.types, " ")), stream.ids) + 1, 0, 0)
    joined = pc.binary_join(as_lists(stream.types.take(stream.ids), bounds), "").dictionary_encode()
    return replace(
        stream,
        types=pc.ascii_rtrim(joined.dictionary, " "),
        ids=joined.indices.to_numpy(),
        offsets=np.searchsorted(bounds, stream.offsets),
    )


def _dictionary_words(runs: list[str]) -> list[list[str]]:
    from icu4py.breakers import WordBreaker

    # One pass over all the runs, since making a breaker costs more than a short run does.
    pieces = "\t".join(WordBreaker("\n".join(runs), "und"))
    return [run.split("\t") for run in pieces.split("\n")]
