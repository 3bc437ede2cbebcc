"""Lines of text, in batches, as sentences of a model's word ids."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.errors import UsageError
from lmstore.models.lexicon import Lexicon, Spans
from lmstore.runtime.arrays import Ints, from_strings, offsets_of
from lmstore.schema import END, MARKERS
from lmstore.settings import PRETOKENIZED, Settings
from lmstore.text import tokenizer
from lmstore.text.cleaning import cleaned

Lines: TypeAlias = str | Iterable[str | None] | pa.Array | pa.ChunkedArray
"""One text, or any column or iterable of them."""

_BYTES_PER_BATCH = 1_000_000
_BYTES_PER_LINE = 10
_KENLM_SPACES = b" \t\n\v\f\r\0"


class Sentences(NamedTuple):
    ids: Ints
    """Each sentence's words, and then </s>."""
    offsets: Ints
    lines: Ints
    """Each sentence's line, counted from 0 within the batch."""
    spelled: Callable[[], pa.StringArray]
    """Gives the token of each id, as it was read."""


def batches_of(lines: Lines) -> Iterator[pa.StringArray]:
    """At least one batch. Each is of about a megabyte, unless one line is longer."""
    if isinstance(lines, str) or not hasattr(lines, "__iter__"):
        # One value, such as a null that pandas' `apply` hands over.
        lines = [lines]
    if isinstance(lines, bytes | pa.Table | pa.RecordBatch) or hasattr(lines, "columns"):
        raise UsageError(f"give a text or one column of texts, not a {type(lines).__name__}")
    if isinstance(lines, list) or hasattr(lines, "dtype"):
        lines = _column(lines)
    is_column = isinstance(lines, pa.Array | pa.ChunkedArray)
    for batch in _slices(lines) if is_column else map(_column, _groups(lines)):
        yield pc.ascii_rtrim(_as_strings(batch).cast(pa.string()), "\r\n")


def sentences_of(lines: pa.StringArray, lexicon: Lexicon, settings: Settings | None) -> Sentences:
    """With no settings, words are cut at spaces as KenLM cuts them, and nothing is normalized."""
    lines = lines.fill_null("")
    if settings is None:
        return _as_written(lines, lexicon)[0]
    if is_pretokenized(settings):
        # The model's words came out of the tokenizer, so only unknown ones may still need it.
        sentences, spans = _as_written(lines, lexicon)
        if _are_tokens(spans[np.flatnonzero(sentences.ids == lexicon.unknown)]):
            return sentences
    return _tokenized(lines, lexicon, settings)


def tokens_of(text: str, lexicon: Lexicon, settings: Settings | None) -> list[list[str]]:
    """A short text's sentences, as lists of tokens."""
    sentences = sentences_of(_column([text]), lexicon, settings)
    tokens = sentences.spelled().to_pylist()
    return [tokens[start : stop - 1] for start, stop in pairwise(sentences.offsets.tolist())]


def is_pretokenized(settings: Settings) -> bool:
    """Whether text is only cut at spaces and line ends."""
    changes_words = settings.lowercase or settings.no_punctuation or settings.normalize != "none"
    return not changes_words and all(getattr(settings, k) == v for k, v in PRETOKENIZED.items())


def _as_written(lines: pa.StringArray, lexicon: Lexicon) -> tuple[Sentences, Spans]:
    text, _ = from_strings(lines)
    if np.count_nonzero(text < ord(" ")):
        lines = pc.replace_substring_regex(lines, "[\r\n]", " \n")
    # The empty piece between a space and a line end stands for </s>.
    text, line_offsets = from_strings(pc.binary_join_element_wise(lines, "\n", " "))
    spans = Spans.between(text, _KENLM_SPACES)
    ids = lexicon.ids_of_hashes(spans.hashes())
    empty = np.flatnonzero(spans.starts == spans.stops)
    ends_line = text.take(spans.stops.take(empty)) == ord("\n")
    ids[empty] = lexicon.end
    ids[ids == lexicon.start] = lexicon.end
    if not ends_line.all():
        kept = np.ones(len(ids), bool)
        kept[empty[~ends_line]] = False
        ids, spans = ids[kept], spans[kept]
    ends = np.flatnonzero(ids == lexicon.end)
    if (is_blank := np.diff(ends, prepend=-1) == 1).any():
        kept = np.ones(len(ids), bool)
        kept[ends[is_blank]] = False
        ids, spans = ids[kept], spans[kept]
        ends = np.flatnonzero(ids == lexicon.end)
    owners = line_offsets.searchsorted(spans.stops.take(ends), "right") - 1

    def spelled() -> pa.StringArray:
        return pc.if_else(ids == lexicon.end, MARKERS[END], spans.strings())

    return Sentences(ids, np.r_[0, ends + 1], owners, spelled), spans


def _are_tokens(spans: Spans) -> bool:
    """Whether the tokenizer would leave each pretokenized piece as it is."""
    pieces = spans.strings()
    has_controls = (from_strings(pieces)[0] < ord(" ")).any()
    return not has_controls and cleaned(pieces, verbatim=True).equals(pieces)


def _tokenized(lines: pa.StringArray, lexicon: Lexicon, settings: Settings) -> Sentences:
    stream = tokenizer.tokenize(tokenizer.batch_of(lines.to_pylist()), settings)
    types = pa.concat_arrays([stream.types, pa.array([MARKERS[END]])])
    tokens = np.insert(stream.ids, stream.offsets[1:], len(stream.types))
    ids = lexicon.ids_of(types)
    offsets = stream.offsets + np.arange(len(stream.offsets))
    return Sentences(ids.take(tokens), offsets, stream.documents, lambda: types.take(tokens))


def _groups(lines: Iterable[Any]) -> Iterator[list[Any]]:
    group: list[Any] = []
    size = 0
    for line in lines:
        if size > _BYTES_PER_BATCH:
            yield group
            group, size = [], 0
        group.append(line)
        size += _BYTES_PER_LINE + (len(line) if isinstance(line, str) else 0)
    yield group


def _slices(column: pa.Array | pa.ChunkedArray) -> Iterator[pa.Array]:
    column = _as_strings(column)
    lengths = pc.binary_length(column).fill_null(0).to_numpy()
    sizes = offsets_of(lengths + _BYTES_PER_LINE)
    cuts = sizes.searchsorted(np.arange(_BYTES_PER_BATCH, sizes[-1], _BYTES_PER_BATCH))
    for start, stop in pairwise([0, *sorted({*cuts.tolist(), len(column)})]):
        part = column[start:stop]
        yield part.combine_chunks() if isinstance(part, pa.ChunkedArray) else part


def _column(values: Any) -> pa.Array | pa.ChunkedArray:
    try:
        if hasattr(values, "to_arrow"):
            return values.to_arrow()
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, UnicodeError) as error:
        raise UsageError(f"each line must be valid text or null: {error}") from error


def _as_strings(column: Any) -> Any:
    if column.type in (pa.string(), pa.large_string()):
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), pa.string())
    if getattr(column.type, "index_type", None):
        return _as_strings(column.cast(column.type.value_type))
    if column.type == pa.string_view():
        return column.cast(pa.large_string())
    raise UsageError(f"each line must be text or null, not {column.type}")
