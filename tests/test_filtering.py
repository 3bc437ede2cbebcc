"""Scoring records: what is read, what is kept, and what is written."""

import csv
import gzip
import io
import json
import math
import sqlite3
import subprocess
import threading
import zipfile
from contextlib import closing, suppress
from datetime import date
from decimal import Decimal
from itertools import chain

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import LMSTORE, SAM, rows, run, write

import lmstore
from lmstore.filtering.commands import score

SCORES = ["tokens", "oov", "log2_likelihood", "perplexity"]
RECORDS = [
    {"id": 1, "text": "I am Sam"},
    {"id": 2, "text": "ham ham do\nSam I am"},
    {"id": 3, "text": ""},
    {"id": 4, "text": None},
]


def model_of(folder, text, **options):
    store = folder / "store.duckdb"
    lmstore.ingest(store, train=write(folder / "train.txt", text), order=2, **options)
    lmstore.load_model(store, smoothing="witten_bell").export(folder / "model.lm")
    return lmstore.load_model(folder / "model.lm")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return model_of(tmp_path_factory.mktemp("sam"), SAM, pretokenized=True)


@pytest.fixture
def docs(tmp_path):
    return jsonl(tmp_path / "docs.jsonl", RECORDS)


def jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def scored(model, records):
    scores = model.score([record["text"] for record in records]).select(SCORES).to_pylist()
    return [record | each for record, each in zip(records, scores, strict=True)]


def test_the_text_of_each_record_is_scored(model, docs):
    found = rows("score", model.path, docs)
    assert found == scored(model, RECORDS)
    assert [list(row) for row in found] == [["id", "text", *SCORES]] * 4
    assert [(row["tokens"], row["perplexity"]) for row in found[2:]] == [(0, None)] * 2
    [total] = rows("score", model.path, docs, "--total")
    assert total["log2_likelihood"] == pytest.approx(sum(row["log2_likelihood"] for row in found))
    assert [row["id"] for row in rows("score", model.path, docs, "--sort")] == [1, 2, 3, 4]


def test_every_kind_of_source_is_read(model, docs, tmp_path):
    with zipfile.ZipFile(tmp_path / "docs.zip", "w") as archive:
        archive.write(docs, "inner/docs.jsonl")
    with closing(sqlite3.connect(tmp_path / "docs.db")) as database, database:
        database.execute("create table docs (id integer, text text)")
        database.executemany("insert into docs values (:id, :text)", RECORDS)
    (tmp_path / "in").mkdir()
    jsonl(tmp_path / "in/a.jsonl", RECORDS[:1])
    pq.write_table(pa.Table.from_pylist(RECORDS[1:]), tmp_path / "in/b.parquet")
    expected = scored(model, RECORDS)
    for source in (tmp_path / "docs.zip", tmp_path / "in", docs.as_uri(), RECORDS):
        assert score(model, source).to_pylist() == expected
    url = f"sqlite:///{tmp_path}/docs.db"
    assert score(model, url, query="select * from docs").to_pylist() == expected
    piped = "score", model.path, "--input-format"
    assert rows(*piped, "jsonl", stdin=docs.read_text()) == expected
    assert rows(*piped, "json", stdin=json.dumps(RECORDS)) == expected
    assert rows(*piped, "csv", stdin="id,text\n1,I am Sam\n") == [expected[0] | {"id": "1"}]


def test_plain_text_has_a_row_for_each_line(model, tmp_path):
    first, second = write(tmp_path / "a.txt", "I am /  / Sam"), write(tmp_path / "b.txt", "")
    assert score(model, first).equals(model.score(["I am", "", "Sam"]))
    both = score(model, [first, second])
    assert both["file"].to_pylist() == [str(first)] * 3 + [str(second)]


def test_records_are_never_scored_as_lines_by_mistake(model, docs):
    done = run("score", model.path, stdin=docs.read_text(), code=1)
    assert "standard input" in done.stderr and "--input-format jsonl" in done.stderr


def test_annotated_text_keeps_its_own_tokens(tmp_path):
    model = model_of(tmp_path, "Sam can't go.")
    path = write(tmp_path / "a.txt", "Sam/np can't/md go./vb home/nn")
    assert score(model, path, input_format="tagged")["tokens"].to_pylist() == [4]


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("I am Sam", []),
        ('{"text": "I am Sam"}', ["--input-format", "jsonl"]),
        ('{"text": "I am Sam"}', ["--input-format", "jsonl", "--output", "-"]),
    ],
)
def test_endless_standard_input_streams(model, line, options):
    command = [*LMSTORE, "score", model.path, *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def feed():
            with suppress(BrokenPipeError), process.stdin:
                for _ in range(1000):
                    process.stdin.write(f"{line}\n".encode() * 10_000)

        feeding = threading.Thread(target=feed)
        feeding.start()
        assert b"perplexity" in process.stdout.readline()
        assert feeding.is_alive()
        process.stdout.close()
        feeding.join()
    assert process.returncode == 0


def test_a_field_that_comes_late_is_kept(model, tmp_path):
    records = [{"text": "I am Sam", "n": 1}] * 60_000 + [{"text": "Sam", "n": 0.5, "late": [1]}]
    path = jsonl(tmp_path / "late.jsonl", records)
    score(model, path, output=tmp_path / "out.parquet")
    table = pq.read_table(tmp_path / "out.parquet")
    assert table.column_names == ["text", "n", "late", *SCORES]
    assert table[-2:].select(["n", "late"]).to_pydict() == {"n": [1, 0.5], "late": [None, [1]]}

    def last_row(*source, **options):
        done = run("score", model.path, *source, "--format", "csv", **options)
        return list(csv.DictReader(io.StringIO(done.stdout)))[-1]

    assert last_row(path)["late"] == "[1]"
    piped = last_row("--input-format", "jsonl", stdin=path.read_text())
    assert piped["other_fields"] == '{"late": [1]}'


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.sampled_from([0, 7, 2**53 + 1, 2**70, 0.5, "", "7", "2020-01-01"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)


def without_nulls(value):
    """In a form that tells true from 1. A column cannot tell an absent field from a null one."""
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return list(map(without_nulls, value))
    return (value,) if isinstance(value, bool) else value


@settings(max_examples=60)
@given(
    st.lists(
        st.lists(st.dictionaries(st.sampled_from("xy"), VALUES), min_size=1, max_size=3),
        min_size=1,
        max_size=3,
    )
)
def test_no_value_is_lost_when_records_differ(model, tmp_path_factory, files):
    folder = tmp_path_factory.mktemp("differ")
    files = [[record | {"text": "Sam"} for record in records] for records in files]
    paths = [jsonl(folder / f"{number}.jsonl", each) for number, each in enumerate(files)]
    expected = scored(model, list(chain(*files)))
    score(model, paths, output=folder / "out.jsonl")
    assert (folder / "out.jsonl").read_text().splitlines() == list(map(json.dumps, expected))
    score(model, paths, output=folder / "out.parquet")
    table = pq.read_table(folder / "out.parquet")
    as_json = [field.name for field in table.schema if field.type == pa.json_()]
    found = [
        row | {name: json.loads(row[name] or "null") for name in as_json}
        for row in table.to_pylist()
    ]
    assert without_nulls(found) == without_nulls(expected)


def test_typed_fields_stay_as_they_are(model, tmp_path):
    table = pa.table(
        {
            "small": pa.array([1, None], pa.int8()),
            "day": [date(2020, 1, 2), None],
            "at": pa.array([1, 2], pa.timestamp("ns", "UTC")),
            "price": [Decimal("1.10"), Decimal("12345678901234567890.12")],
            "blob": [b"\xff", b""],
            "kind": pa.array(["a", "b"]).dictionary_encode(),
            "text": ["I am Sam", None],
        }
    )
    pq.write_table(table, tmp_path / "in.parquet")
    score(model, tmp_path / "in.parquet", output=tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").drop_columns(SCORES).equals(table)
    assert score(model, table).drop_columns(SCORES).equals(table)
    assert score(model, table[:0]).column_names == [*table.column_names, *SCORES]
    score(model, table, output=tmp_path / "out.jsonl.gz")
    first, second = map(
        json.loads, gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).splitlines()
    )
    assert (first["day"], first["price"], first["blob"]) == ("2020-01-02", 1.1, "/w==")
    assert second["price"] == "12345678901234567890.12"


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_frames_are_scored_and_filtered(model, make):
    records = [record | {"tags": ["a"]} for record in RECORDS]
    expected = scored(model, records)
    assert model.score(make(records)).to_pylist() == expected
    limit = expected[0]["perplexity"]
    assert model.score(make(records), max_perplexity=limit).to_pylist() == expected[:1]


def test_a_frame_may_mix_types_and_name_its_index(model):
    frame = pd.DataFrame({"key": [5, 6], "odd": [1, "a"], "body": ["Sam", None]}).set_index("key")
    table = model.score(frame, text_field="body")
    assert table.select(["key", "odd", "tokens"]).to_pydict() == {
        "key": [5, 6],
        "odd": ["1", '"a"'],
        "tokens": [1, 0],
    }


def test_sorting_changes_no_field(model, tmp_path):
    records = [{"id": "b", "text": "ham"}, {"id": 1, "text": "I am Sam", "more": True}]
    expected = sorted(scored(model, records), key=lambda row: -row["log2_likelihood"])
    assert rows("score", model.path, jsonl(tmp_path / "a.jsonl", records), "--sort") == expected


def test_own_fields_with_the_names_of_scores_are_renamed(model):
    record = {"tokens": ["a"], "record_tokens": 2, "Perplexity": "low", "text": "Sam"}
    [row] = score(model, [record]).to_pylist()
    assert list(row) == [
        "record_record_tokens",
        "record_tokens",
        "record_Perplexity",
        "text",
        *SCORES,
    ]
    assert list(row.values())[:5] == [*record.values(), 1]


def test_the_filter_says_how_many_it_kept(model, docs, tmp_path):
    limit = scored(model, RECORDS)[0]["perplexity"]
    done = run("score", model.path, docs, "--max-perplexity", limit, "-o", tmp_path / "out.csv")
    assert (done.stdout, done.stderr) == ("", "Kept 1 of 4.\n")
    assert pd.read_csv(tmp_path / "out.csv")["id"].tolist() == [1]
    assert score(model, docs, max_perplexity=1, output=tmp_path / "none.parquet") == 0
    assert pq.read_table(tmp_path / "none.parquet").column_names == ["id", "text", *SCORES]


def test_the_difference_is_of_cross_entropies(model, docs, tmp_path):
    general = model_of(tmp_path / "general", "ham ham do / green ham", pretokenized=True)
    found = rows("score", model.path, docs, "--against", general.path)
    for row, other in zip(found[:2], scored(general, RECORDS), strict=False):
        difference = math.log2(row["perplexity"]) - math.log2(other["perplexity"])
        assert row["cross_entropy_difference"] == pytest.approx(difference)
    assert found[0]["cross_entropy_difference"] < 0 and found[2]["cross_entropy_difference"] is None
    with pytest.raises(lmstore.LmstoreError, match="tokenizer"):
        score(model, docs, against=model_of(tmp_path / "letters", SAM, tokenizer="characters"))


def test_a_spreadsheet_runs_nothing_in_the_csv(model, tmp_path):
    score(model, [{"=name": -1, "text": '=HYPERLINK("x")\n,'}], output=tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        assert [row[:2] for row in csv.reader(file)] == [
            ["'=name", "text"],
            ["-1", '\'=HYPERLINK("x")\n,'],
        ]


def test_a_failure_leaves_every_file_as_it_was(model, docs, tmp_path):
    before, out = docs.read_text(), write(tmp_path / "out.jsonl", "earlier")
    bad = write(tmp_path / "bad.jsonl", '{"text": "Sam"} / {"text": ')
    for source, options, message in [
        (docs, {"output": docs, "replace": True}, "being read"),
        (docs, {"output": out}, "already exists"),
        (docs, {"output": tmp_path / "out.xlsx"}, "extension"),
        (docs, {"text_field": "body"}, "--text-field"),
        (bad, {"output": out, "replace": True}, "bad.jsonl: line 2"),
    ]:
        with pytest.raises(lmstore.LmstoreError, match=message):
            score(model, source, **options)
    assert (docs.read_text(), out.read_text()) == (before, "earlier\n")
    assert "line 2" in run("score", model.path, bad, "--max-bad-records", 1).stderr


def test_correct_and_mix_read_records(model, docs, tmp_path):
    typos = jsonl(tmp_path / "typos.jsonl", [{"id": 1, "text": "I do not like green egggs"}])
    [row] = rows("correct", model.path, typos)
    assert (row["id"], row["corrected"]) == (1, "I do not like green eggs")
    mixed = rows("mix", model.path, model.path, "--tune", docs, "--score", docs)
    assert [row["tokens"] for row in mixed] == [3, 6, 0, 0] and mixed[0]["id"] == 1
