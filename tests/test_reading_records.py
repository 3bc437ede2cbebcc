"""Tables, JSON and Parquet: their layouts, fields, ids and bad records."""

import csv
import datetime as dt
import itertools
import json
import random
import uuid
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading import Documents, json_lines, refusal

from lmstore.readers.fields import FieldNames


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


def test_a_record_may_begin_with_a_hash_or_hold_the_word_text(tmp_path):
    assert Documents(tmp_path / "a.csv", "id,text\n#1,Hello.\n2,text\n").texts == ["Hello.", "text"]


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
