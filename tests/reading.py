"""Reads one file without a store, for the tests of the readers."""

import json

import pytest

from lmstore.errors import UnreadableSource
from lmstore.readers.content import Content
from lmstore.readers.documents import read
from lmstore.readers.formats import Reading, format_of
from lmstore.settings import Settings


class Documents:
    """Everything that a file gives."""

    def __init__(self, path, content=None, names=None, path_fields=None, **options):
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        reading = Reading(**{"format": format_of(path.name)} | options)
        content = Content.of_file(str(path))
        pieces = list(read(content, reading, Settings(), path_fields or {}, names))
        self.texts = "".join(piece.text for piece in pieces).split("\0")[:-1]
        self.paragraphs = [
            [" ".join(each.split()) for each in text.split("\n\n") if each.strip()]
            for text in self.texts
        ]
        self.metadata = [json.loads(each) for piece in pieces for each in piece.metadata]
        self.ids = [each for piece in pieces for each in piece.ids]
        self.bad_lines = [line for piece in pieces for line, _ in piece.bad_records]
        self.notes = [each for piece in pieces for each in piece.notes]
        assert len(self.metadata) == len(self.texts)


def refusal(path, content=None, **options):
    with pytest.raises(UnreadableSource) as caught:
        Documents(path, content, **options)
    return str(caught.value)


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)
