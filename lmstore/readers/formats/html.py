"""HTML. The page is one document, of the text that a browser shows."""

from collections.abc import Iterator

from lmstore.readers.content import Content
from lmstore.readers.decoding import blocks, open_text
from lmstore.readers.reading import Format, Item, Part, Reading
from lmstore.settings import Settings


def read(content: Content, reading: Reading, settings: Settings) -> Iterator[Item]:
    from lmstore.readers.markup import Page, declared_encoding

    with open_text(content, declared_encoding(content, reading.encoding)) as file:
        page = Page.of(blocks(file))
    title = " ".join(page.title.split())
    yield Part(page.text, {"title": title} if title else {})


FORMAT = Format(
    "html",
    (".html", ".htm", ".xhtml", ".shtml"),
    read,
    signature=(
        r"(?is)\s*+(?><\?xml[^>]*>\s*|<!--.*?-->\s*)*+"
        r"<(?:!doctype\s+html|(?:html|head|body|meta|script)[\s>]|(p|div|h1)[\s>].*?</\1>\s*(?:<|\Z))"
    ),
    description="HTML",
)
