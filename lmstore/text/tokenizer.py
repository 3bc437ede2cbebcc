"""The whole way from a batch of documents to sentences of tokens."""

from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from lmstore.runtime.arrays import as_lists, flags, offsets_of
from lmstore.schema import END, MARKERS, START
from lmstore.settings import PRETOKENIZED, Settings
from lmstore.text import characters, normalize, running
from lmstore.text.cleaning import cleaned
from lmstore.text.stream import END_OF_DOCUMENT, Stream, places_where

_PUNCTUATION = r"^[\p{P}[:punct:]]+$"


def batch_of(documents: Iterable[str]) -> bytes:
    """Separate texts, such as the lines to score, in the form that `tokenize` takes."""
    texts = [*documents, ""]
    joined = END_OF_DOCUMENT.join(texts)
    if joined.count(END_OF_DOCUMENT) >= len(texts):
        joined = END_OF_DOCUMENT.join(text.replace(END_OF_DOCUMENT, " ") for text in texts)
    return joined.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace")


def tokenize(text: bytes, settings: Settings, annotated: bool = False) -> Stream:
    """The sentences of UTF-8 text that ends in white space.

    Annotated text has its own sentences, tokens and lemmas: a sentence a line, split at spaces.
    """
    layout = settings
    if annotated:
        by_character = settings.tokenizer == "characters"
        layout = replace(
            settings, segment="lines", tokenizer="characters" if by_character else "whitespace"
        )
    stream = Stream.of_lines(text)
    chunks = cleaned(stream.types, verbatim=settings.tokenizer == "whitespace")

    if {"segment": layout.segment, "tokenizer": layout.tokenizer} == PRETOKENIZED:
        stream = stream.expand(pc.split_pattern(chunks, " "), merge=False)
    else:
        stream = running.sentences(stream.renamed(chunks), layout)
        if layout.tokenizer == "words":
            stream = running.words(stream, settings.unspaced_words)
        elif layout.tokenizer == "whitespace":
            stream = running.between_spaces(stream)
        else:
            stream = characters.split(stream)

    if annotated and settings.normalize == "lemma":
        return normalized(stream, replace(settings, normalize="none"))
    return normalized(stream, settings)


def normalized(stream: Stream, settings: Settings) -> Stream:
    """The steps that need only tokens, and not the text that they came from."""
    if settings.normalize == "lemma":
        stream = stream.renamed(normalize.lemmas(stream.types, settings.language))
    if settings.lowercase:
        stream = stream.renamed(normalize.lowercase(stream.types, settings.language))
    if settings.normalize == "stem":
        stream = stream.renamed(normalize.stems(stream.types, settings.language))
    if settings.no_punctuation:
        stream = stream.without(stream.where(pc.match_substring_regex(stream.types, _PUNCTUATION)))
    if settings.tokenizer == "characters":
        stream = characters.tidy_spaces(stream)
    return _cut_at_markers(stream).without_empty_segments()


def tokens_of(text: str, settings: Settings) -> list[list[str]]:
    """A short text's sentences, as lists of tokens."""
    stream = tokenize(batch_of([text]), settings)
    return as_lists(stream.types.take(stream.ids), stream.offsets).to_pylist()


def _cut_at_markers(stream: Stream) -> Stream:
    is_marker = flags(pc.is_in(stream.types, pa.array([MARKERS[START], MARKERS[END]])))
    if not is_marker.any():
        return stream
    stream = stream.cut(places_where(is_marker, stream.ids))
    return stream.expand(as_lists(stream.types.filter(~is_marker), offsets_of(~is_marker)))
