"""TSV. Each row is a record, and quotes may be ordinary characters."""

from collections.abc import Iterator

from lmstore.readers.content import Content
from lmstore.readers.reading import Format, Item, Reading
from lmstore.settings import Settings


def read(content: Content, reading: Reading, settings: Settings) -> Iterator[Item]:
    from lmstore.readers import delimited

    return delimited.read(content, reading, "\t")


FORMAT = Format("tsv", (".tsv",), read, has_records=True)
