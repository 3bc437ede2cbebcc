"""What a format is given, and what it gives back."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from lmstore.readers.content import Content
from lmstore.settings import Settings

DEFAULT_ENCODING = "utf-8"
BATCH_SIZE = 500_000
"""Characters. So few are decoded, checked and encoded again within the processor's cache."""
ROWS_AT_ONCE = 10_000


class Reading(NamedTuple):
    """Everything besides its bytes that decides which documents a source gives."""

    format: str
    encoding: str = DEFAULT_ENCODING
    text_field: str = "text"
    path_pattern: str = ""
    id_field: str = ""
    strip_html: bool = False
    no_header: bool = False
    max_bad_records: int = 0
    format_given: bool = False
    """The user named the format, so text that looks like something else is read all the same."""


class Part(NamedTuple):
    """Some of a document's text, up to a line end. Its last part has its metadata."""

    text: str
    metadata: Mapping[str, Any] | None = None


class Batch(NamedTuple):
    """Records, as a list of dicts or an Arrow batch, and the line or row at which each starts."""

    rows: Any
    lines: Sequence[int]


class Record(NamedTuple):
    """One record, for `batched`."""

    fields: Any
    line: int
    size: int


class BadRecord(NamedTuple):
    """The reason names the line, the problem and the remedy."""

    line: int
    reason: str


class Note(NamedTuple):
    """A sentence for the user."""

    text: str


Item = Part | Batch | BadRecord | Note


class Format(NamedTuple):
    """Each module in `formats` has one, as FORMAT."""

    name: str
    extensions: tuple[str, ...]
    read: Callable[[Content, Reading, Settings], Iterator[Item]]
    has_records: bool = False
    """It gives batches, and not parts."""
    annotated: bool = False
    """It brings its own sentences and tokens: a sentence a line, split at spaces."""
    unit: str = "line"
    """What places a record in the file."""
    signature: str = ""
    """A pattern for the start of a text that is plainly in this format."""
    description: str = ""
    """What a message calls such a text."""


def batched(items: Iterable[Record | BadRecord | Note]) -> Iterator[Item]:
    """Gathers records into batches, and keeps everything in order."""
    rows: list[Any] = []
    lines: list[int] = []
    size = 0
    for item in items:
        if isinstance(item, Record):
            rows.append(item.fields)
            lines.append(item.line)
            size += item.size
            if size < BATCH_SIZE and len(rows) < ROWS_AT_ONCE:
                continue
        if rows:
            yield Batch(rows, lines)
            rows, lines, size = [], [], 0
        if not isinstance(item, Record):
            yield item
    if rows:
        yield Batch(rows, lines)
