"""Any source as pieces of text for the tokenizer."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from lmstore.errors import UnreadableSource
from lmstore.readers.content import Content
from lmstore.readers.decoding import readable
from lmstore.readers.diagnosis import explained
from lmstore.readers.fields import FieldNames, respelled
from lmstore.readers.formats import format_named
from lmstore.readers.gutenberg import without_licences
from lmstore.readers.reading import (
    BadRecord,
    Note,
    Part,
    Reading,
)
from lmstore.readers.records import Records, checked, first_step, without_field
from lmstore.settings import Settings
from lmstore.text.stream import END_OF_DOCUMENT

_LICENCE = "Project Gutenberg's licence header and footer were left out."
_Found = Records | Part | BadRecord | Note


@dataclass(frozen=True)
class Piece:
    """Whole documents, the first of which may have begun in the piece before; or a middle part."""

    text: str
    metadata: list[str] = field(default_factory=list)
    """JSON for each document that ends in this piece."""
    ids: list[str] = field(default_factory=list)
    """The id of each of them, if they are records and there is an id field."""
    bad_records: list[tuple[int, str]] = field(default_factory=list)
    """The line of each record that was skipped, and the reason."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the user. Each comes once for a source."""


def read(
    content: Content,
    reading: Reading,
    settings: Settings,
    path_fields: Mapping[str, str],
    field_names: FieldNames | None = None,
) -> Iterator[Piece]:
    """The documents in a file. Raises UnreadableSource if the file is to be rejected."""
    found = contents_of(content, reading, settings)
    return _pieces(found, reading, settings, path_fields, field_names)


def contents_of(content: Content, reading: Reading, settings: Settings) -> Iterator[_Found]:
    kind = format_named(reading.format)
    try:
        with readable(content.name, kind.name):
            yield from checked(kind.read(content, reading, settings), reading, kind.unit)
    except UnreadableSource as error:
        raise explained(error, content, reading) from error.__cause__


def _pieces(
    found: Iterable[_Found],
    reading: Reading,
    settings: Settings,
    path_fields: Mapping[str, str],
    field_names: FieldNames | None,
) -> Iterator[Piece]:
    names = FieldNames() if field_names is None else field_names
    known = len(names)
    said: set[str] = set()
    cuts_licences = settings.segment == "sentences"
    try:
        for item in found:
            notes = []
            if isinstance(item, BadRecord):
                yield Piece("", bad_records=[item])
            elif isinstance(item, Note):
                notes.append(item.text)
            else:
                if isinstance(item, Records):
                    piece = _of_records(item, reading.text_field, path_fields, names)
                else:
                    piece = _of_part(item, path_fields, names)
                if cuts_licences and (
                    "PROJECT GUTENBERG" in piece.text or "SMALL PRINT" in piece.text
                ):
                    documents = piece.text.split(END_OF_DOCUMENT)
                    text = END_OF_DOCUMENT.join(map(without_licences, documents))
                    notes += [_LICENCE] * (text != piece.text)
                    piece = Piece(text, piece.metadata, piece.ids)
                yield piece
            if not said.issuperset(notes):
                said.update(notes)
                yield Piece("", notes=notes)
    except UnreadableSource:
        names.forget_after(known)
        raise


def _of_part(part: Part, path_fields: Mapping[str, str], names: FieldNames) -> Piece:
    if part.metadata is None:
        return Piece(part.text)
    if not (part.metadata or path_fields):
        return Piece(part.text + END_OF_DOCUMENT, ["{}"])
    (fields,) = _in_store_spelling([dict(part.metadata)], path_fields, names)
    return Piece(part.text + END_OF_DOCUMENT, [json.dumps(fields)])


def _of_records(
    records: Records, text_field: str, path_fields: Mapping[str, str], names: FieldNames
) -> Piece:
    from lmstore.readers.columnar import joined

    describe = _metadata_of_dicts if isinstance(records.rows, list) else _metadata_of_columns
    text = joined(records.texts, END_OF_DOCUMENT) + END_OF_DOCUMENT
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return Piece(text, describe(records.rows, text_field, path_fields, names), records.ids)


def _metadata_of_dicts(
    rows: list[dict[str, Any]], text_field: str, path_fields: Mapping[str, str], names: FieldNames
) -> list[str]:
    from lmstore.readers.columnar import json_of

    rows = list(map(dict.copy, rows))
    for place, row in enumerate(rows):
        try:
            del row[text_field]
        except KeyError:
            rows[place] = without_field(row, text_field)
    return json_of(_in_store_spelling(rows, path_fields, names))


def _metadata_of_columns(
    batch: Any, text_field: str, path_fields: Mapping[str, str], names: FieldNames
) -> list[str]:
    import pyarrow as pa

    from lmstore.readers.columnar import json_rows, records_in

    name, rest = first_step(text_field, batch.column_names)
    if rest:
        return _metadata_of_dicts(list(records_in(batch)), text_field, path_fields, names)
    columns = {
        key: column
        for key, column in zip(batch.column_names, batch.columns, strict=True)
        if key != name and not key.startswith("__index_level_")
    }
    constants = {key: pa.repeat(value, len(batch)) for key, value in path_fields.items()}
    return json_rows(_in_store_spelling([columns], constants, names)[0], len(batch))


def _in_store_spelling(
    rows: list[dict[str, Any]], path_fields: Mapping[str, Any], names: FieldNames
) -> list[dict[str, Any]]:
    """A record's own field wins over one of the same name from its path."""
    if path_fields:
        (shared,) = _in_store_spelling([dict(path_fields)], {}, names)
        return [shared | row for row in _in_store_spelling(rows, {}, names)]
    if changes := names.respellings(dict.fromkeys(chain.from_iterable(rows))):
        return [dict(zip(respelled(row, changes), row.values(), strict=True)) for row in rows]
    return rows
