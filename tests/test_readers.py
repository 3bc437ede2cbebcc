"""What each format gives, and what is refused."""

import bz2
import csv
import datetime as dt
import gzip
import io
import itertools
import json
import lzma
import random
import tracemalloc
import uuid
import zipfile
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lmstore.errors import UnreadableSource
from lmstore.readers.content import Content
from lmstore.readers.documents import read
from lmstore.readers.fields import FieldNames
from lmstore.readers.formats import Reading, format_of
from lmstore.readers.markers import is_marker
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


def test_html_gives_what_a_browser_shows(tmp_path):
    page = Documents(
        tmp_path / "a.html",
        """<!DOCTYPE html><meta charset="iso-8859-1"><title>Tide\n times</title>
        <style>p { color: red }</style><script>if (a < b) write("<p>no</p>")</script>
        <h1>Caf\xe9 &amp; quay</h1><!-- no --><p>High <b>wa</b>ter

        at&#32;six.<p>Low<br>water.<ul><li>One<li>Two</ul><div hidden><p>No.</p></div>
        <span style="display: none">No.</span><table><tr><td>Left<td>Right</table>
        </body></html>After.""".encode("latin-1"),
    )
    assert page.paragraphs == [
        ["Café & quay", "High water at six.", "Low water.", "One", "Two", "Left", "Right", "After."]
    ]
    assert page.metadata == [{"title": "Tide times"}]


def test_strip_html(tmp_path):
    texts = ["<p>One &lt;b&gt;.</p><p>Two.</p>", "If a<b, stop.\n\nGo <i>on</i>.", "AT&T", "<br>"]
    found = Documents(tmp_path / "a.jsonl", json_lines(*texts), strip_html=True)
    assert found.paragraphs == [["One <b>.", "Two."], ["If a<b, stop.", "Go on."], ["AT&T"], []]


XML = {
    "a dump without a root": (
        '<doc id="1">\nR&D if a<b.\n\nSee <me@example.org>.\n</doc>\n<doc id="2">Two.</doc>',
        [["R&D if a<b.", "See <me@example.org>."], ["Two."]],
        [{"id": "1"}, {"id": "2"}],
    ),
    "TEI": (
        """<?xml version="1.0"?><TEI xmlns="x"><teiHeader><title>No</title></teiHeader><text><body>
        <head>Rain</head><p>It <hi>fell</hi> on <choice><sic>teh</sic><corr>the</corr></choice>
        <geogName>hill</geogName>.</p><list><item>One</item></list>
        <s><w>It</w><w>ran</w></s></body></text></TEI>""",
        [["Rain", "It fell on the hill.", "One", "It ran"]],
        [{}],
    ),
    "RSS": (
        """<rss><channel><title>Feed</title><link>https://example.org</link><item><title>Fog</title>
        <link>https://example.org/1</link><description>It&amp;nbsp;is...</description>
        <content:encoded><![CDATA[<p>It is <b>thick</b>.</p><p>Wait.</p>]]></content:encoded></item>
        <item><description>&lt;p&gt;Sun.&lt;/p&gt;</description></item></channel></rss>""",
        [["Fog", "It is thick.", "Wait."], ["Sun."]],
        [{"title": "Fog", "link": "https://example.org/1"}, {}],
    ),
    "Atom": (
        """<feed><title>Feed</title><entry><title>Fog</title><link href="/1"/><id>7</id>
        <author><name>Desk</name></author><summary>Thick.</summary></entry></feed>""",
        [["Fog", "Thick."]],
        [{"title": "Fog", "link": "/1", "id": "7", "author": "Desk"}],
    ),
    "newswire SGML": (
        """<!DOCTYPE lewis SYSTEM "lewis.dtd"><REUTERS NEWID="1"><DATE>1-MAR-1987</DATE>
        <TOPICS><D>oats</D><D>rye</D></TOPICS><TEXT>&#2;<TITLE>OATS UP</TITLE>
        <BODY>Oats at &lt;MILL> rose.&#3;</BODY></TEXT></REUTERS>""",
        [["OATS UP", "Oats at <MILL> rose."]],
        [{"newid": "1", "date": "1-MAR-1987", "topics": "oats rye"}],
    ),
    "records": (
        "<data><row><n>1</n><text>One.</text></row><row><n>2</n><text>Two.</text></row></data>",
        [["One."], ["Two."]],
        [{"n": "1"}, {"n": "2"}],
    ),
    "other scripts": (
        "<корпус><абзац>Один.</абзац><文><![CDATA[a<b <文>]]> <![x]></文></корпус>",
        [["Один.", "a<b <文> <![x]>"]],
        [{}],
    ),
    "any other": (
        "<play><act><cast>Miller</cast><line>Who <aside2>is</aside2> it?</line></act></play>",
        [["Miller", "Who is it?"]],
        [{}],
    ),
}


@pytest.mark.parametrize("kind", XML)
def test_xml(tmp_path, kind):
    content, paragraphs, metadata = XML[kind]
    found = Documents(tmp_path / "a.xml", content)
    assert (found.paragraphs, found.metadata) == (paragraphs, metadata)


def test_a_text_field_names_an_xml_element_or_attribute(tmp_path):
    path = tmp_path / "a.xml"
    found = Documents(path, XML["newswire SGML"][0], text_field="body")
    assert found.paragraphs == [["Oats at <MILL> rose."]]
    posts = '<posts><row Id="4" Body="&lt;p&gt;Why?&lt;/p&gt;"/></posts>'
    found = Documents(path, posts, text_field="Body", strip_html=True, id_field="id")
    assert (found.texts, found.ids, found.metadata) == (["Why?"], ["4"], [{"id": "4"}])
    assert "no field 'lead'" in refusal(path, text_field="lead")


def test_xml_entities_fetch_nothing_and_do_not_multiply(tmp_path):
    (tmp_path / "private").write_text("secret")
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    content = f"""<!DOCTYPE a [<!ENTITY file SYSTEM "{(tmp_path / "private").as_uri()}">
        <!ENTITY e0 "mill">{nested}]><a>The &e0; &file;&e12;shut&hellip;</a>"""
    assert Documents(tmp_path / "a.xml", content).texts == ["The mill shut…"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.srt",
            "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}- We left in\n\n2\n"
            '00:00:02,000 --> 00:00:03,000\n<font color="red">1984</font>\n\n'
            "3\n00:01:00,000 --> 00:01:02,000\nFish & tea.",
        ),
        (
            "a.vtt",
            "WEBVTT\nKind: captions\n\nSTYLE\n::cue {}\n\nfirst\n"
            "00:01.000 --> 00:02.000 align:start\n<v Ann>We<00:01.500><c> left in</c>\n\n"
            "NOTE not\nsaid\n\n00:02.000 --> 00:03.000\nWe left in\n1984\n\n"
            "01:00.000 --> 01:02.000\nFish &amp; tea.",
        ),
        (
            "a.ass",
            "[Script Info]\nTitle: x\n\n[Events]\n"
            "Dialogue: 0,0:00:01.00,0:00:03.00,Default,,0,0,0,,{\\i1}We left\\Nin 1984\n"
            "Dialogue: 0,0:01:00.00,0:01:02.00,Default,,0,0,0,,Fish & tea.",
        ),
    ],
)
def test_subtitles(tmp_path, name, content):
    assert Documents(tmp_path / name, content).paragraphs == [["We left in 1984", "Fish & tea."]]
    assert "--input-format subtitles" in refusal(tmp_path / "film", content)


@pytest.mark.parametrize(
    "content",
    [
        "\n\tIt/pps cost/vbd 1/2/cd ./.\n\n\tGo/vb on/rp\n",
        "<Sentence id=1>\nIt_PRP cost_VBD 1/2_CD ._.\n</Sentence>\nGo_VB on_RP",
        "=====\n\n[ It/PRP ]\ncost/VBD\n[ 1\\/2/CD ]\n./.\nGo/VB on/RP",
        "It_PRP\ncost_VBD\n1/2_CD\n._.\nGo_VB\non_RP",
        "It PRP B\ncost VBD B\n1/2 CD B\n. . O\n\nGo VB B\non RP B",
    ],
)
def test_tagged_text(tmp_path, content):
    assert Documents(tmp_path / "a", content, format="tagged").texts == ["It cost 1/2 .\nGo on\n"]


def test_conllu_comments_of_a_sentence_are_no_metadata(tmp_path):
    word = "1\t{}" + "\t_" * 8 + "\n\n"
    content = (
        f"# year = 1990\n# newdoc id = a\n# mood = x\n# sent_id = 1\n# text = Hi\n"
        f"{word.format('Hi')}# mood = y\n{word.format('Ho')}1\tbroken\n\n"
        f"# newdoc\n# text_en = Ha\n{word.format('Ha')}"
    )
    found = Documents(tmp_path / "a.conllu", content, max_bad_records=1)
    assert (found.texts, found.bad_lines) == (["Hi\nHo\n", "Ha\n"], [11])
    assert found.metadata == [{"year": "1990", "id": "a"}, {}]


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    for title, rows in {
        "May": [["Log"], [], [None, "Text", "day"], [None, "One.", dt.date(2024, 5, 1)]],
        "June": [["text", "n"], [1984, 2.5], [], ["#N/A", 3]],
        "Hidden": [["text"], ["No."]],
    }.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    sheet.sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    found = Documents(tmp_path / "a.xlsx")
    assert found.texts == ["One.", "1984", ""]
    assert found.metadata == [
        {"day": "2024-05-01", "sheet": "May"},
        {"n": 2.5, "sheet": "June"},
        {"n": 3, "sheet": "June"},
    ]
    by_number = Documents(tmp_path / "a.xlsx", text_field="2", no_header=True)
    assert by_number.texts == ["Text", "One.", "n", "2.5", "3"]
    assert "no field 'body'" in refusal(tmp_path / "a.xlsx", text_field="body")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("# fields: id, text, more\n# by a script\nid,text\n1,One.\n2,Two.", {}),
        ("Speech, text, and more\n\nid,text\n1,One.\n2,Two.", {}),
        ("Export;\nMade:;today\n;\nid;text\n1;One.\n2;Two.", {}),
        ("Notes\ntext\nOne.\nTwo.", {}),
        ("#,text\n1,One.\n2,Two.", {}),
        ("id,text\n1,One.\nid,text\n2,Two.\n# end", {}),
        ('id, text\n1, "One."\n2, "Two."', {}),
        ('"id","text"\n"a",1,"One."\n"b",2,"Two."', {}),
        ("id,body\n1,One.\n2,Two.", {"text_field": "2"}),
        (",0,1\n0,x,One.\n1,y,Two.", {"text_field": "1"}),
        ("1;One.\n2;Two.", {"text_field": "2", "no_header": True}),
        ("Title\n\n1,One.\n2,Two.", {"text_field": "2", "no_header": True}),
        ("One.\nTwo.", {"no_header": True}),
    ],
)
def test_layouts_of_a_table(tmp_path, content, options):
    assert Documents(tmp_path / "a.csv", content, **options).texts == ["One.", "Two."]


def test_a_record_is_not_taken_for_a_header(tmp_path):
    assert "--no-header" in refusal(tmp_path / "a.csv", "ham,Ok then\nham,Later", text_field="2")


def test_any_table_that_the_csv_module_writes_is_read_back(tmp_path):
    generator = random.Random(1)
    for trial in range(150):
        name, delimiter = generator.choice([("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
        rows = [
            [
                f"x{''.join(generator.choices(' ,;é#a' + chr(34) + chr(92) + chr(10), k=6))}"
                for _ in "ab"
            ]
            for _ in range(4)
        ]
        with open(tmp_path / name, "w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows([["note", "text"], *rows])
        found = Documents(tmp_path / name)
        assert found.texts == [text for _, text in rows], trial
        assert found.metadata == [{"note": note} for note, _ in rows]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet"])
def test_text_in_lists_and_nested_fields(tmp_path, name):
    record = {
        "body": ["One", "Two"],
        "turns": [{"by": "a", "Says": "Hi"}, {"by": "b", "Says": "Ho"}],
    }
    path = tmp_path / name
    path.write_text(json.dumps(record))
    if name == "a.parquet":
        pq.write_table(pa.Table.from_pylist([record]), path)
    assert Documents(path, text_field="body").paragraphs == [["One", "Two"]]
    found = Documents(path, text_field="turns.says")
    assert found.paragraphs == [["Hi", "Ho"]]
    assert found.metadata == [{"body": ["One", "Two"], "turns": [{"by": "a"}, {"by": "b"}]}]


@pytest.mark.parametrize("layout", ["lines", "array", "indented", "wrapped", "values"])
def test_json_values_stay_as_they_are(tmp_path, layout, monkeypatch):
    monkeypatch.setattr("lmstore.readers.formats.json.BATCH_SIZE", 7)
    fields = [{"n": 2**70, "at": "2020-01-01", "x": [1.0, 1, 1e-7]}, {"n": 'NaN \\ud83d "😀'}, {}]
    records = [{"text": "a\0b\ud83d", **each, "nan": float("nan")} for each in fields]
    content = {
        "lines": json_lines(*records),
        "array": json.dumps(records),
        "indented": json.dumps(records, indent=1),
        "wrapped": json.dumps({"count": 3, "items": records}),
        "values": "".join(json.dumps(each, indent=1) for each in records),
    }[layout]
    found = Documents(tmp_path / "a.json", content)
    assert found.texts == ["a b"] * 3
    assert repr(found.metadata) == repr([each | {"nan": None} for each in fields])
    assert len(found.notes) == 2


def test_json_lines_of_nearly_one_shape_keep_their_values(tmp_path):
    generator = random.Random(2)
    values = [1, 1.0, 0.1 + 0.2, 1e-320, 2**63, True, None, "1", "2020-01-01", 'é"\n', [], [1], {}]
    values += [[1.5, 2], {"a": 1}, {"a": None}, [{"a": "x"}], [{}], -0.0, [None], [[]]]
    for first, second in itertools.product(values, repeat=2):
        fields = [{"v": first, "x": generator.random()}, {"v": second, "x": generator.random()}]
        content = json_lines(*({"text": "a"} | each for each in fields))
        assert repr(Documents(tmp_path / "a.jsonl", content).metadata) == repr(fields)


def test_every_parquet_type_is_metadata(tmp_path):
    moment = 1_577_872_800_000_000_001
    columns = {
        "far": (pa.array([2**31 - 1], pa.date32()), 2**31 - 1),
        "day": (pa.array([dt.date(2020, 1, 2)]), "2020-01-02"),
        "times": (pa.array([[moment]], pa.list_(pa.timestamp("ns"))), ["2020-01-01T10:00:00"]),
        "zoned": (pa.array([moment], pa.timestamp("ns", "UTC")), "2020-01-01T10:00:00Z"),
        "span": (pa.array([10**9 + 1], pa.duration("ns")), "PT1S"),
        "map": (pa.array([[(1, "a")]], pa.map_(pa.int8(), pa.string())), {"1": "a"}),
        "price": (pa.array([Decimal("1.50")]), "1.50"),
        "bytes": (pa.array([b"\xff"]), "_w=="),
        "label": (pa.array(['"é"']).dictionary_encode(), '"é"'),
        "half": (pa.array([1.5]).cast(pa.float16()), 1.5),
        "nan": (pa.array([float("nan")]), None),
        "none": (pa.nulls(1), None),
        "flag": (pa.array([True]), True),
        "big": (pa.array([2**64 - 1], pa.uint64()), 2**64 - 1),
        "pair": (pa.array([[1, 2]], pa.list_(pa.int8(), 2)), [1, 2]),
        "struct": (pa.array([None], pa.struct([("a", pa.int8())])), None),
        "uuid": (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), str(uuid.UUID(int=1))),
    }
    table = pa.table({"text": [b"One."]} | {name: pair[0] for name, pair in columns.items()})
    pq.write_table(table, tmp_path / "a.parquet")
    found = Documents(tmp_path / "a.parquet", path_fields={"year": "1999"})
    assert found.texts == ["One."]
    assert found.metadata == [{"year": "1999"} | {name: pair[1] for name, pair in columns.items()}]


def test_a_field_has_one_spelling(tmp_path):
    names = FieldNames(["date"])
    refusal(tmp_path / "a.jsonl", '{"text": "a", "BY": 1}\n{', names=names)
    content = json_lines({"text": "a", "Date": 1, "By": 2}, {"text": "b", "DATE": 3, "date": 4})
    found = Documents(tmp_path / "a.jsonl", content, names, {"DATE": "0"})
    assert found.metadata == [{"date": 1, "By": 2}, {"date": 4, "DATE": 3}]
    pq.write_table(pa.table({"text": ["a"], "by ": [5]}), tmp_path / "a.parquet")
    assert Documents(tmp_path / "a.parquet", names=names).metadata == [{"By": 5}]
    assert names.names == ["date", "By"]


def test_ids(tmp_path):
    ids = [7, 7.0, "7", "07", 7.5, None, ""]
    content = json_lines(*({"text": "a", "id": each} for each in ids), {"text": "a"})
    found = Documents(tmp_path / "a.jsonl", content, id_field="id", max_bad_records=3)
    assert (found.ids, found.bad_lines) == (["7", "7", "7", "07", "7.5"], [6, 7, 8])
    assert found.metadata[0] == {"id": 7}


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("a.jsonl", b'{"text":"a"}\n{"text\n\n{"text":"\xe9"}\n{"x":1}\n{"text":"b"}', [2, 4, 5]),
        ("a.json", b'{"text":"a"}\n{"text":1}\n{"te\n[\n{"text":"b"}', [2, 3, 4]),
        ("a.json", b'[{"text":"a"},\n{\n"text":1},\n{},\n2,{"text":"b"}]', [2, 4, 5]),
        ("a.csv", b'n,text\n1,a\n2,x,y\n3,\xe9\n4,"open\n5,b', [3, 4, 5]),
        ("a.tsv", b'n\ttext\n1\t"a"\n2\n3\n4\tx\ty\n5\t"b"', [3, 4, 5]),
    ],
)
def test_bad_records(tmp_path, name, content, lines):
    assert "--max-bad-records" in refusal(tmp_path / name, content)
    assert "--max-bad-records 2" in refusal(tmp_path / name, max_bad_records=2)
    found = Documents(tmp_path / name, max_bad_records=3)
    assert (found.texts, sorted(found.bad_lines)) == (["a", "b"], lines)
    refusal(tmp_path / name, text_field="other", max_bad_records=99)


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


def test_a_dialogue_is_no_gutenberg_header(tmp_path):
    dialogue = "".join(f"Interviewer: Question {number}?\n\n" for number in range(500))
    text = f"Project Gutenberg ebooks were our topic.\n\n{dialogue}"
    text += "*** START OF THE PROJECT GUTENBERG EBOOK X ***\n"
    assert len(Documents(tmp_path / "a.txt", text).paragraphs[0]) == 501


def test_a_reply_inside_a_post_is_text(tmp_path):
    forum = "<forum><post><text>Why?</text><post><text>Because.</text></post></post></forum>"
    assert Documents(tmp_path / "a.xml", forum).paragraphs == [["Why?", "Because."]]


def test_a_record_may_begin_with_a_hash_or_hold_the_word_text(tmp_path):
    assert Documents(tmp_path / "a.csv", "id,text\n#1,Hello.\n2,text\n").texts == ["Hello.", "text"]
