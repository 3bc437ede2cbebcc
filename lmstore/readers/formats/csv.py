"""CSV. Each row is a record."""

from collections.abc import Iterator

from lmstore.readers.content import Content
from lmstore.readers.reading import Format, Item, Reading
from lmstore.settings import Settings


def read(content: Content, reading: Reading, settings: Settings) -> Iterator[Item]:
    from lmstore.readers import delimited

    return delimited.read(content, reading, ",")


FORMAT = Format("csv", (".csv",), read, has_records=True)
