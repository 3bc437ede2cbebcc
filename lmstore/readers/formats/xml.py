"""XML and SGML. A record is an element such as <doc> or a feed's <item>, or else the whole file."""

from collections.abc import Iterator

from lmstore.readers.content import Content
from lmstore.readers.decoding import blocks, open_text
from lmstore.readers.reading import BATCH_SIZE, Format, Item, Reading, batched
from lmstore.settings import Settings


def read(content: Content, reading: Reading, settings: Settings) -> Iterator[Item]:
    from lmstore.readers.elements import records_in
    from lmstore.readers.markup import declared_encoding

    with open_text(content, declared_encoding(content, reading.encoding)) as file:
        yield from batched(records_in(blocks(file, BATCH_SIZE), reading.text_field))


FORMAT = Format(
    "xml",
    (".xml", ".sgm", ".sgml", ".tei", ".rss", ".atom"),
    read,
    has_records=True,
    # Language modelling corpora have <s> and <unk> as words.
    signature=(
        r"(?s)\s*+(?><!--.*?-->\s*)*+<(?:\?xml\s|!DOCTYPE\s|(?!(?i:s|unk)>)"
        r"""(?:[A-Za-z][\w:.-]*\s+[\w:-]+=["']|([A-Za-z][\w:.-]*+)[^<>]*>(?:\s*<\w+[^<>]*>.*?</|.*?</\1>)))"""
    ),
    description="XML or SGML markup",
)
