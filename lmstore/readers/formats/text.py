"""Plain text. The file is one document."""

from collections.abc import Iterator

from lmstore.errors import UnreadableSource
from lmstore.readers.compression import without_compression
from lmstore.readers.content import Content
from lmstore.readers.decoding import open_text
from lmstore.readers.reading import BATCH_SIZE, Format, Item, Note, Part, Reading
from lmstore.settings import Settings


def read(content: Content, reading: Reading, settings: Settings) -> Iterator[Item]:
    from lmstore.readers import plain

    with open_text(content, reading.encoding) as file:
        parts = plain.parts(file, settings.segment == "sentences", BATCH_SIZE)
        for number, part in enumerate(parts):
            if number == 0 and not reading.format_given:
                yield from doubts(part, content.name)
            yield Part("\n\n" if part.isspace() else part)
    yield Part("", {})


def doubts(start: str, name: str) -> Iterator[Note]:
    from lmstore.readers import diagnosis

    head = start[: diagnosis.HEAD]
    diagnosis.check_words(head)
    if found := diagnosis.apparent_format(head):
        remedy = f"pass --input-format {found.name}"
        if not without_compression(name).lower().endswith(FORMAT.extensions):
            raise UnreadableSource(
                f"it holds {found.description}: {remedy}, "
                "or --input-format text to count all of it as words"
            )
        yield Note(
            f"A .txt file that seems to hold {found.description} was read as words: {remedy}."
        )


FORMAT = Format("text", (".txt",), read)
