"""Any source as pieces of text for the tokenizer."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from lmstore.errors import UnreadableSource
from lmstore.readers import conllu, plain
from lmstore.readers.content import Content
from lmstore.readers.decoding import BLOCK, LONGEST_UNIT, open_text, readable, too_long
from lmstore.readers.fields import FieldNames
from lmstore.readers.formats import Reading
from lmstore.readers.gutenberg import without_licences
from lmstore.settings import Settings
from lmstore.text.stream import END_OF_DOCUMENT

_PLAIN_BLOCK = 500_000
"""Small enough to be decoded, checked and encoded again within the processor's cache."""


@dataclass(frozen=True)
class Piece:
    """Whole documents, the first of which may have begun in the piece before; or a middle part."""

    text: str
    metadata: list[str] = field(default_factory=list)
    """JSON for each document that ends in this piece."""
    had_licence: bool = False
    ids: list[str] = field(default_factory=list)
    bad_records: list[tuple[int, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read(
    content: Content | str,
    reading: Reading,
    settings: Settings,
    path_fields: Mapping[str, str],
    field_names: FieldNames | None = None,
) -> Iterator[Piece]:
    path = content if isinstance(content, str) else content.name
    with readable(path, reading.format):
        if reading.format == "text":
            yield from _plain(path, reading, settings, path_fields)
        elif reading.format == "conllu":
            yield from _treebank(path, reading, settings, path_fields)
        else:
            yield from _records(path, reading, settings, path_fields)


def _plain(
    path: str, reading: Reading, settings: Settings, path_fields: Mapping[str, str]
) -> Iterator[Piece]:
    running = settings.segment == "sentences"
    with open_text(path, reading.encoding) as file:
        for part in plain.parts(file, running, _PLAIN_BLOCK):
            text = without_licences(part) if running else part
            yield Piece(text, had_licence=len(text) != len(part))
    yield Piece(END_OF_DOCUMENT, [json.dumps(path_fields) if path_fields else "{}"])


def _treebank(
    path: str, reading: Reading, settings: Settings, path_fields: Mapping[str, str]
) -> Iterator[Piece]:
    with open_text(path, reading.encoding) as file:
        for text, metadata in conllu.parts(file, lemmas=settings.normalize == "lemma"):
            if metadata is None:
                yield Piece(text)
            else:
                yield Piece(text + END_OF_DOCUMENT, [json.dumps({**path_fields, **metadata})])


def _records(
    path: str, reading: Reading, settings: Settings, path_fields: Mapping[str, str]
) -> Iterator[Piece]:
    from pydantic_core import to_json

    from lmstore.readers.records import records

    unit = "row" if reading.format == "parquet" else "line"
    texts: list[str] = []
    metadata: list[str] = []
    size = 0
    for number, record in records(path, reading):
        fields = record if isinstance(record, dict) else {reading.text_field: record}
        text = fields.get(reading.text_field)
        if type(text) is str and len(text) <= LONGEST_UNIT and END_OF_DOCUMENT not in text:
            del fields[reading.text_field]
        else:
            text = _unusual_text(fields, reading.text_field, f"the record at {unit} {number}")
        if path_fields:
            fields = {**path_fields, **fields}
        texts.append(text)
        metadata.append(
            to_json(fields, inf_nan_mode="null", bytes_mode="base64", fallback=str).decode()
        )
        size += len(text) + len(metadata[-1])
        if size > BLOCK // 4:
            yield _piece_of(texts, metadata, settings)
            texts, metadata, size = [], [], 0
    if texts:
        yield _piece_of(texts, metadata, settings)


def _unusual_text(fields: dict[str, Any], text_field: str, place: str) -> str:
    """Takes the text out of a record where it is not simply a string under the expected name."""
    from lmstore.readers.records import field_named, missing_field

    name = field_named(text_field, fields)
    if name is None:
        raise missing_field(text_field, fields, place)
    text = fields.pop(name)
    if text is None or text != text:
        return ""
    if not isinstance(text, str):
        kind = type(text).__name__
        raise UnreadableSource(
            f"{place} holds {kind} where text belongs: name a text field with --text-field"
        )
    if len(text) > LONGEST_UNIT:
        raise too_long(place)
    if END_OF_DOCUMENT in text:
        raise UnreadableSource(
            f"{place} holds a NUL character, so it is binary or UTF-16: check --encoding"
        )
    return text


def _piece_of(texts: list[str], metadata: list[str], settings: Settings) -> Piece:
    joined = END_OF_DOCUMENT.join([*texts, ""]).replace("\r\n", "\n").replace("\r", "\n")
    if settings.segment == "sentences" and "PROJECT GUTENBERG" in joined:
        text = END_OF_DOCUMENT.join(map(without_licences, joined.split(END_OF_DOCUMENT)))
        return Piece(text, metadata, had_licence=len(text) != len(joined))
    return Piece(joined, metadata)
