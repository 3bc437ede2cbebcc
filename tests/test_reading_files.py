"""Telling what a file holds, unpacking it, and reading plain text."""

import bz2
import gzip
import io
import lzma
import random
import tracemalloc
import zipfile

import pytest
from reading import Documents, json_lines, refusal

from lmstore.errors import UnreadableSource
from lmstore.readers.content import Content
from lmstore.readers.documents import read
from lmstore.readers.formats import Reading
from lmstore.readers.markers import is_marker
from lmstore.settings import Settings


def office_file(part):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(part), "<a/>")
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", b"%PDF-1.4\n1 0 obj\n", "a PDF file"),
        ("a.txt", b"%PDF-1.7\n%\xe2\xe3\n", "a PDF file"),
        ("a.docx", office_file("word/document.xml"), "a Word document"),
        ("a.csv", office_file("xl/workbook.xml"), "--input-format xlsx"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0", "an image"),
        ("a.txt", gzip.compress(b"One.", mtime=0), ".gz"),
        ("a.bin", random.Random(1).randbytes(3000), "binary data"),
        ("a.arpa", b"\n\\data\\\nngram 1=3\n", "an ARPA model"),
        ("a.parquet", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.log.1", json_lines({"text": "One."}), "--input-format jsonl"),
        ("a", '[\n {\n  "text": "One."}]', "--input-format json"),
        ("a.php", "<!doctype html>\n<p>One.", "--input-format html"),
        ("a", "<DOC>\n<DOCNO>1</DOCNO>\n</DOC>", "--input-format xml"),
        ("ca01", "\n\tThe/at old/jj mill/nn shut/vbd ./.\n", "--input-format tagged"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_is_named_for_what_it_is(tmp_path, name, content, message):
    found = refusal(tmp_path / name, content)
    assert message in found and "--encoding" not in found


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.jsonl"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_is_named(tmp_path, name, encoding):
    content = ("text\nOne two." if name != "a.jsonl" else '{"text": "a b"}').encode(encoding)
    assert f"--encoding {encoding}" in refusal(tmp_path / name, content)
    assert Documents(tmp_path / name, encoding=encoding).texts


@pytest.mark.parametrize(
    "content",
    [
        "<s> one two </s>\n<s> three </s>",
        "<unk> one <unk> two",
        "<ann> hello\n<bob> hi <3",
        "{Aside} He left.\n{Exit}",
        "[1] A note.",
        "Use <b>bold</b> here.",
        "Contents\t1\nThe mill was shut. Nobody came.",
        "a/b c/d e/f g/h i/j k/l",
    ],
)
def test_text_that_only_resembles_a_format_is_text(tmp_path, content):
    assert Documents(tmp_path / "a", content).texts == [content]


def test_markers():
    for name in ("_SUCCESS", "part-0.csv.crc", "_common_metadata", "MD5SUMS", "a.sha256"):
        assert is_marker(name)
    for name in ("_notes.txt", "success.txt", "metadata.csv", "part-00000", "sums"):
        assert not is_marker(name)


@pytest.mark.parametrize(("name", "module"), [("a.txt.bz2", bz2), ("a.txt.xz", lzma)])
def test_every_stream_is_read_or_the_file_is_refused(tmp_path, name, module):
    streams = [module.compress(f"Part {n}.\n".encode() * 50) for n in range(3)]
    whole = Documents(tmp_path / name, bytes(8).join([*streams, b""])).texts
    assert whole == ["".join(f"Part {n}.\n" * 50 for n in range(3))]
    content = b"".join(streams)
    for place in range(len(streams[0]), len(content), 3):
        damaged = content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :]
        try:
            assert Documents(tmp_path / name, damaged).texts == whole
        except UnreadableSource as error:
            assert "not a whole" in str(error)
    assert "not a whole" in refusal(tmp_path / name, content[:-1])


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize(
    "first", ["I like Project Gutenberg.", "The Project Gutenberg eBook of Emma is my subject."]
)
def test_text_around_a_quoted_gutenberg_marker_is_kept(tmp_path, gap, first):
    own = [first, *(f"Sentence {n} is mine." for n in range(500))]
    marker = "*** {} OF THE PROJECT GUTENBERG EBOOK EMMA ***".format
    content = gap.join([*own, marker("START"), "Quoted.", marker("END"), *own])
    assert (
        Documents(tmp_path / "a.txt", content).texts[0].split()
        == " ".join([*own, "Quoted.", *own]).split()
    )


def test_a_dialogue_is_no_gutenberg_header(tmp_path):
    dialogue = "".join(f"Interviewer: Question {number}?\n\n" for number in range(500))
    text = f"Project Gutenberg ebooks were our topic.\n\n{dialogue}"
    text += "*** START OF THE PROJECT GUTENBERG EBOOK X ***\n"
    assert len(Documents(tmp_path / "a.txt", text).paragraphs[0]) == 501


@pytest.mark.parametrize("kind", ["txt", "jsonl", "json", "csv", "conllu", "srt"])
def test_a_flood_of_blank_lines_takes_no_memory(tmp_path, kind):
    path = tmp_path / f"a.{kind}.gz"
    path.write_bytes(gzip.compress(b"\n" * 10_000_000) * 4)
    Documents(tmp_path / f"warm.{kind}", "")
    tracemalloc.start()
    try:
        found = Documents(path)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
    assert not any(found.paragraphs)


def test_one_long_line_of_sentences_comes_in_small_pieces(tmp_path):
    (tmp_path / "a.txt").write_text(text := "The mill reopened. " * 200_000)
    pieces = list(read(Content.of_file(str(tmp_path / "a.txt")), Reading("text"), Settings(), {}))
    assert "".join(piece.text for piece in pieces) == text + "\0"
    assert all(len(piece.text) < 1_200_000 for piece in pieces)
    assert all(piece.text.endswith(". ") for piece in pieces[:-1])
