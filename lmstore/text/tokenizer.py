"""The whole way from a batch of documents to sentences of tokens."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.runtime.arrays import as_lists, flags, offsets_of
from lmstore.schema import END, MARKERS, START
from lmstore.settings import PRETOKENIZED, Settings
from lmstore.text import characters, normalize
from lmstore.text.stream import END_OF_DOCUMENT, Stream

_SPACES = r"[\p{Z}\x{7f}-\x{9f}]"
_INVISIBLE = r"[\x{ad}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2060}-\x{2069}\x{feff}]"
_PUNCTUATION = r"^[\p{P}[:punct:]]+$"


def batch_of(documents: Iterable[str]) -> bytes:
    """Separate texts, such as the lines to score, in the form that `tokenize` takes."""
    texts = [*documents, ""]
    joined = END_OF_DOCUMENT.join(texts)
    if joined.count(END_OF_DOCUMENT) >= len(texts):
        joined = END_OF_DOCUMENT.join(text.replace(END_OF_DOCUMENT, " ") for text in texts)
    return joined.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace")


def tokenize(text: bytes, settings: Settings, annotated: bool = False) -> tuple[Stream, Settings]:
    """The sentences of UTF-8 text that ends in white space, and the settings that it decided.

    Annotated text has its own sentences, tokens and lemmas: a sentence a line, split at spaces.
    """
    layout = settings
    if annotated:
        by_character = settings.tokenizer == "characters"
        layout = replace(
            settings, segment="lines", tokenizer="characters" if by_character else "whitespace"
        )
    stream = Stream.of_lines(text)
    chunks = _cleaned(stream.types, verbatim=settings.tokenizer == "whitespace")

    if {"segment": layout.segment, "tokenizer": layout.tokenizer} == PRETOKENIZED:
        stream = stream.expand(pc.split_pattern(chunks, " "), merge=False)
    else:
        # Imported here because it loads Polars, which pretokenized text does without.
        from lmstore.text import running

        stream = running.sentences(stream.renamed(chunks), layout)
        if layout.tokenizer == "words":
            stream, method = running.words(stream, settings.unspaced_words)
            settings = replace(settings, unspaced_words=method)
        elif layout.tokenizer == "whitespace":
            stream = running.between_spaces(stream)
        else:
            stream = characters.split(stream)

    if settings.normalize == "lemma" and not annotated:
        stream = stream.renamed(normalize.lemmas(stream.types, settings.language))
    if settings.lowercase:
        stream = stream.renamed(normalize.lowercase(stream.types, settings.language))
    if settings.normalize == "stem":
        stream = stream.renamed(normalize.stems(stream.types, settings.language))
    if settings.no_punctuation:
        stream = stream.without(stream.where(pc.match_substring_regex(stream.types, _PUNCTUATION)))
    if settings.tokenizer == "characters":
        stream = characters.tidy_spaces(stream)
    return _cut_at_markers(stream).without_empty_segments(), settings


def tokens_of(text: str, settings: Settings) -> list[list[str]]:
    """A short text's sentences, as lists of tokens."""
    stream, _ = tokenize(batch_of([text]), settings)
    return as_lists(stream.types.take(stream.ids), stream.offsets).to_pylist()


def _cleaned(chunks: pa.StringArray, verbatim: bool) -> pa.StringArray:
    """Chunks without their separator, in NFC, with every kind of space as a plain one."""
    chunks = pc.binary_slice(chunks.cast(pa.binary()), 0, -1).view(pa.string())
    unusual = pc.invert(pc.ascii_is_printable(chunks))
    cleaned = pc.replace_substring_regex(chunks.filter(unusual), _SPACES, " ")
    if not verbatim:
        cleaned = pc.replace_substring_regex(cleaned, _INVISIBLE, "")
        cleaned = pc.replace_substring(cleaned, "\N{ZERO WIDTH SPACE}", " ")
        cleaned = pc.replace_substring_regex(cleaned, "[‘’]", "'")
    return pc.replace_with_mask(chunks, unusual, pc.utf8_normalize(cleaned, "NFC"))


def _cut_at_markers(stream: Stream) -> Stream:
    is_marker = flags(pc.is_in(stream.types, pa.array([MARKERS[START], MARKERS[END]])))
    if not is_marker.any():
        return stream
    stream = stream.cut(np.flatnonzero(is_marker.take(stream.ids)))
    return stream.expand(as_lists(stream.types.filter(~is_marker), offsets_of(~is_marker)))
