"""What a file really is, when it is not what its name says."""

import codecs
import re
from contextlib import suppress
from functools import cache

from lmstore.errors import UnreadableSource
from lmstore.readers.compression import compression_of, open_binary
from lmstore.readers.content import Content
from lmstore.readers.formats import FORMAT_NAMES, format_named
from lmstore.readers.reading import Format, Reading

HEAD = 100_000
"""How much of a file is looked at."""

_EXPORT = "save its text as a .txt file, and ingest that"
_LEAVE_OUT = "leave it out, for example with --glob"
_UNPACK = "unpack it first"

# The first to match a file's first bytes says what it is, and what to do.
_BINARY = (
    (rb"\s*%PDF-\d", "a PDF file", "extract its text first, for example with pdftotext"),
    (rb"PK\x03\x04.*word/", "a Word document", _EXPORT),
    (rb"PK\x03\x04.*ppt/", "a PowerPoint file", _EXPORT),
    (rb"PK\x03\x04.*xl/", "an Excel workbook", "pass --input-format xlsx"),
    (rb"PK\x03\x04.{26}mimetypeapplication/epub", "an EPUB book", "rename it to end in .zip"),
    (rb"PK\x03\x04.*vnd\.oasis", "an OpenDocument file", "save it as .txt, .csv or .xlsx"),
    (rb"PK\x03\x04", "a zip archive", "give it a name that ends in .zip"),
    (
        rb"\xd0\xcf\x11\xe0",
        "an old or encrypted Word or Excel file",
        "save it as .txt, .csv or .xlsx, without a password",
    ),
    (rb"\{\\rtf\d", "an RTF document", _EXPORT),
    (rb"%!PS-", "a PostScript file", _EXPORT),
    (rb".{8}DUCK.\0", "a store or another DuckDB database", "leave it out, or give it a --query"),
    (rb"SQLite format 3\0", "an SQLite database", "name it as sqlite:///PATH, with --query"),
    (rb"PAR1\x15", "a Parquet file", "pass --input-format parquet"),
    (rb"ARROW1\0|\xff{4}..\0\0", "an Arrow file", "save it as Parquet"),
    (rb"Obj\x01|ORC[\0-\x1f]", "an Avro or ORC file", "save it as Parquet"),
    (rb"\x1f\x8b\x08", "compressed with gzip", "give it a name that ends in .gz"),
    (rb"BZh\d1AY", "compressed with bzip2", "give it a name that ends in .bz2"),
    (rb"\xfd7zXZ", "compressed with xz", "give it a name that ends in .xz"),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", "give it a name that ends in .zst"),
    (rb".{257}ustar[ \0]", "a tar archive", "give it a name that ends in .tar"),
    (rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18", "a 7z, RAR or LZ4 archive", _UNPACK),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP", "an image", _LEAVE_OUT),
    (rb"RIFF....(WAVE|AVI )|ID3[\x02-\x04]|OggS\0|fLaC|\0...ftyp", "sound or video", _LEAVE_OUT),
    (rb"\x7fELF|MZ\x90\0|\xcf\xfa\xed\xfe", "a program", _LEAVE_OUT),
    (rb"\x80[\x02-\x05]|\x93NUMPY|\x89HDF", "a pickle, NumPy or HDF5 file", "save it as Parquet"),
    (rb"mmap lm ", "a binary KenLM model", _LEAVE_OUT),
    (rb"version https://git-lfs", "a Git LFS pointer", "fetch the file with `git lfs pull`"),
)

# These decode like any text, so they are looked for before a file is read as words.
_NOT_WORDS = (
    (r"(?:\s*#.*\n)*\s*\\data\\\s+ngram \d+ ?=", "an ARPA model", "`lmstore score` can use it"),
    (
        r"(?>\S+(?: \S+){0,9}\t\d+(?:\n|\Z)){3,200}+(?:(?<=\n)\s*\Z|\Z)|"
        r"(?:\S+(?: \S+){0,9}\t\d+\n){200}|(?:\S[^\t\n]*(?:\t\d{4},\d+,\d+)+\n){3}",
        "n-gram counts",
        "ingest the text that they were counted from",
    ),
    (r"%PDF-\d|\{\\rtf\d|%!PS-", "a PDF, RTF or PostScript file", _EXPORT),
    (r"version https://git-lfs", "a Git LFS pointer", "fetch the file with `git lfs pull`"),
)


def check_words(head: str) -> None:
    """Refuses a file that is no kind of corpus."""
    for pattern, kind, remedy in _NOT_WORDS:
        if re.match(pattern, head):
            raise UnreadableSource(
                f"it is {kind}, not text: {remedy}; --input-format text reads it as words"
            )


def apparent_format(head: str) -> Format | None:
    """The format that a text is plainly in."""
    return next((each for pattern, each in _signatures() if pattern.match(head)), None)


@cache
def _signatures() -> list[tuple[re.Pattern[str], Format]]:
    formats = map(format_named, FORMAT_NAMES)
    return [(re.compile(each.signature), each) for each in formats if each.signature]


def explained(error: UnreadableSource, content: Content, reading: Reading) -> UnreadableSource:
    """A better error than the parser's, if the file's first bytes show one."""
    head = _first_bytes(content)
    for pattern, kind, remedy in _BINARY:
        if re.match(pattern, head, re.S):
            if remedy == f"pass --input-format {reading.format}" or (
                reading.format == "xlsx" and kind == "a zip archive"
            ):
                return error
            return UnreadableSource(f"it is {kind}, not {_called(reading)}: {remedy}")
    if not reading.encoding.startswith(("utf-16", "utf-32")):
        if wide := _wide_encoding(head):
            return UnreadableSource(f"it is {wide.upper()} text: pass --encoding {wide}")
        if len(re.findall(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]", head)) > 2 + len(head) // 50:
            if reading.format in ("parquet", "xlsx"):
                return error
            return UnreadableSource(f"it is binary data, not {_called(reading)}: {_LEAVE_OUT}")
    found = apparent_format(head.decode(reading.encoding, "replace").lstrip("\ufeff"))
    if found and reading.format != "text" and found.name[:4] != reading.format[:4]:
        return UnreadableSource(
            f"it holds {found.description}, not {reading.format}: pass --input-format {found.name}"
        )
    return error


def _called(reading: Reading) -> str:
    return "text" if reading.format == "text" else f"a {reading.format} file of text"


def _first_bytes(content: Content) -> bytes:
    # The failure may be in the opening itself, and then there is nothing to add to it.
    with suppress(Exception), open_binary(content) as binary:
        return binary.read(HEAD)
    with suppress(Exception), content.open() as stored:
        head = stored.read(HEAD)
        is_compressed = head.startswith((b"\x1f\x8b", b"BZh", b"\xfd7z", b"\x28\xb5"))
        return b"" if is_compressed and compression_of(content.name) else head
    return b""


def _wide_encoding(head: bytes) -> str | None:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if head[:4000].count(0) < max(2, len(head[:4000]) // 30):
        return None
    for encoding in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
        text = head[:4000].decode(encoding, "replace")
        is_spaced = sum(map(text.count, " \n,")) > len(text) // 30
        if is_spaced and not re.search("[\0-\x08]|\ufffd.", text):
            return encoding
    return None
