"""Any source that an ingest reads, as chunks of records or lines."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lmstore.errors import LmstoreError, UnreadableSource, UsageError, check_choice
from lmstore.filtering.chunks import Chunk
from lmstore.filtering.frames import records_in_memory, with_bytes
from lmstore.filtering.pipes import piped_content
from lmstore.options import ReadOptions, options_in
from lmstore.readers import plain
from lmstore.readers.content import Content
from lmstore.readers.decoding import open_text, readable
from lmstore.readers.diagnosis import explained
from lmstore.readers.documents import contents_of
from lmstore.readers.formats import format_named, format_of
from lmstore.readers.formats.text import doubts
from lmstore.readers.reading import BATCH_SIZE, BadRecord, Note, Part, Reading
from lmstore.readers.records import Records
from lmstore.runtime.scratch import scratch_folder
from lmstore.settings import Settings
from lmstore.sources.addresses import without_secrets
from lmstore.sources.databases import is_database, query_rows
from lmstore.sources.found import Found
from lmstore.sources.inputs import Input, inputs_of
from lmstore.sources.listing import list_sources, open_archives
from lmstore.sources.memory import is_pipe

_READ_ONCE = ("text", "jsonl", "csv", "tsv")
"""The formats that can be read straight from a pipe. For the others it is copied first."""
_ONE_SCHEMA = ("parquet",)
_Item = Records | Part | BadRecord | Note


@dataclass(frozen=True)
class _Source:
    name: str
    reading: Reading
    items: Callable[[Settings], Iterable[_Item]]
    is_piped: bool = False


class Reader:
    """The records of some sources, in order. Text without records gives one for each line."""

    def __init__(
        self, sources: list[_Source], local_paths: list[str], tell: Callable[[str], None] | None
    ) -> None:
        self._sources, self._tell = sources, tell or (lambda _: None)
        self.local_paths = local_paths
        """The files and archives that are read, which an output must not replace or expose."""
        self._all_lines = not any(format_named(each.reading.format).has_records for each in sources)

    @property
    def is_piped(self) -> bool:
        return any(source.is_piped for source in self._sources)

    def chunks(self, settings: Settings) -> Iterator[Chunk]:
        """At least one, for a model or a store that has these settings."""
        chunks = chain.from_iterable(self._chunks(source, settings) for source in self._sources)
        no_texts = pa.array([], pa.string())
        first = next(chunks, None)
        yield Chunk(pa.record_batch({"text": no_texts}), no_texts) if first is None else first
        yield from chunks

    def _chunks(self, source: _Source, settings: Settings) -> Iterator[Chunk]:
        format, is_alone = format_named(source.reading.format), len(self._sources) == 1
        told: set[Note] = set()
        try:
            for item in source.items(replace(settings, segment="lines")):
                if isinstance(item, Records):
                    settled = is_alone and format.name in _ONE_SCHEMA
                    yield Chunk(_own(item.rows), item.texts, settled=settled)
                elif isinstance(item, Part):
                    if len(texts := _lines(item.text, keep_blank=format.name == "text")):
                        file = {} if is_alone else {"file": pa.repeat(source.name, len(texts))}
                        fields = pa.record_batch(file | {"text": texts})
                        yield Chunk(
                            fields, texts, annotated=format.annotated, settled=self._all_lines
                        )
                elif isinstance(item, BadRecord):
                    self._tell(f"{source.name}: skipped: {item.reason}")
                elif item not in told:
                    told.add(item)
                    self._tell(f"{source.name}: {item.text}")
        except UnreadableSource as error:
            raise LmstoreError(f"{source.name}: {error}") from error


@contextmanager
def open_records(
    given: Any, options: Mapping[str, Any], tell: Callable[[str], None] | None = None
) -> Iterator[Reader]:
    """For all that `inputs_of` takes. `tell` hears of skipped records and other oddities."""
    for name in options:
        check_choice("option", name, options_in(ReadOptions))
    is_column = isinstance(given, pa.Array | pa.ChunkedArray) or hasattr(given, "dtype")
    inputs = inputs_of(Input(texts=given) if is_column else given, None, options)
    if options.get("query") and not any(map(is_database, inputs)):
        raise UsageError("--query needs a database URL, such as sqlite:///news.db")
    with scratch_folder() as scratch:
        local_paths: list[str] = []
        sources = [each for input in inputs for each in _sources(input, scratch, local_paths)]
        yield Reader(sources, local_paths, tell)


def as_annotated(settings: Settings) -> Settings:
    """The settings for a text that brings its own sentences, tokens and lemmas."""
    return replace(
        settings,
        segment="lines",
        tokenizer="characters" if settings.tokenizer == "characters" else "whitespace",
        normalize="none" if settings.normalize == "lemma" else settings.normalize,
    )


def _sources(input: Input, scratch: Path, local_paths: list[str]) -> list[_Source]:
    name = without_secrets(input.path)
    if input.texts is not None or is_database(input):
        reading = input.changed(options=input.options | {"input_format": "jsonl"}).reading(
            Reading("jsonl")
        )
        rows = map(with_bytes, query_rows(input)) if input.texts is None else input.texts
        return [_Source(name or "the records", reading, lambda _: records_in_memory(rows, reading))]
    input = input.changed(options={k: v for k, v in input.options.items() if k != "query"})
    is_piped = input.path == "-" or is_pipe(input.path)
    name = "standard input" if input.path == "-" else name
    if is_piped and (reading := input.reading(Reading("text"))).format in _READ_ONCE:
        return [_Source(name, reading, partial(_piped, input.path, reading), is_piped=True)]
    listing = list_sources([input], scratch)
    local_paths += [file.real_path for file in listing.files if file.real_path]
    listing = open_archives(listing, scratch)
    if not listing.files:
        raise LmstoreError(f"{name} holds no file to read: check the path, and any --glob")
    return [_found(file, name) for file in listing.files]


def _found(file: Found, named_as: str) -> _Source:
    name = named_as if file.is_named or not file.path else file.path
    if file.problem:
        raise LmstoreError(f"{name}: {file.problem}")
    reading = file.input.reading(Reading(format_of(file.content.name)))
    return _Source(name, reading, partial(_items, file.content, reading))


def _piped(path: str, reading: Reading, settings: Settings) -> Iterator[_Item]:
    with open(0 if path == "-" else path, "rb", closefd=path != "-") as pipe:
        yield from _items(piped_content(pipe), reading, settings)


def _items(content: Content, reading: Reading, settings: Settings) -> Iterator[_Item]:
    if reading.format != "text":
        yield from contents_of(content, reading, settings)
        return
    # An ingest shortens runs of blank lines, but here each line must have its row.
    try:
        with readable(content.name, "text"), open_text(content, reading.encoding) as file:
            for number, part in enumerate(plain.parts(file, False, BATCH_SIZE)):
                if number == 0 and not reading.format_given:
                    yield from doubts(part, content.name)
                yield Part(part)
    except UnreadableSource as error:
        raise explained(error, content, reading) from error.__cause__


def _lines(text: str, keep_blank: bool) -> pa.StringArray:
    lines = pc.split_pattern(pa.array([text.removesuffix("\n")] if text else [], pa.string()), "\n")
    lines = lines.flatten()
    return lines if keep_blank else lines.filter(pc.not_equal(pc.utf8_trim_whitespace(lines), ""))


def _own(rows: Any) -> Any:
    """Without the columns in which pandas saves an index that has no name."""
    if isinstance(rows, list):
        return rows
    if len(set(rows.column_names)) < rows.num_columns:
        raise UnreadableSource("two columns have one name: rename one")
    return rows.drop_columns([name for name in rows.column_names if name[:14] == "__index_level_"])
