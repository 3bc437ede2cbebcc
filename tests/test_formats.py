"""The files that people have."""

import gzip
import json
import os

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import counts, metadata, query, rejection, rows, run, shared, texts, write
from xopen import xopen

import lmstore

RECORDS = [
    {"text": 'Café "one", then; more.', "year": "1999"},
    {"text": "Two.\nLines here.", "year": "2000"},
]
SENTENCES = ['Café " one " , then ; more .', "Two .", "Lines here ."]
JSON_LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
CSV = 'text,year\n"Café ""one"", then; more.",1999\n"Two.\nLines here.",2000\n'
FILES = {
    "a.jsonl": JSON_LINES,
    "blank-lines.NDJSON": "\n" + JSON_LINES.replace("\n", "\n \n").replace("text", "Text"),
    "a.json": json.dumps(RECORDS, indent=2),
    "lines.json": JSON_LINES,
    "array.jsonl": json.dumps(RECORDS, indent=2),
    "a.csv": CSV,
    "semicolons.CSV": (
        'sep=;\n\n Text ; year\n"Café ""one"", then; more.";1999\n;\n"Two.\nLines here.";2000'
    ),
    "trailing.csv": CSV.replace("year\n", "year,\n").replace("1999", "1999,"),
    "quoted.tsv": CSV.replace("text,", "text\t").replace('",1', '"\t1').replace('",2', '"\t2'),
    "it's [odd] 100%*.csv": CSV,
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("start", "line_end"), [("\ufeff", "\r\n"), ("", "\r")])
def test_records(store, tmp_path, name, start, line_end):
    (tmp_path / name).write_text(start + FILES[name], "utf-8", newline=line_end)
    lmstore.ingest(store, tmp_path / name)
    assert texts(store) == SENTENCES
    assert metadata(store) == [{"year": "1999"}, {"year": "2000"}]


@pytest.mark.parametrize("compression", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_compressed_and_damaged(store, tmp_path, compression):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "plain")
    for name, content in {
        "a.parquet": (tmp_path / "plain").read_bytes(),
        "b.csv": CSV.encode(),
    }.items():
        with xopen(tmp_path / f"{name}{compression}", "wb", threads=0) as file:
            file.write(content)
    whole = tmp_path / f"a.parquet{compression}"
    (tmp_path / f"cut.parquet{compression}").write_bytes(whole.read_bytes()[:-20])
    assert "not a whole" in rejection(store, tmp_path / f"cut.parquet{compression}")
    lmstore.ingest(store, [whole, tmp_path / f"b.csv{compression}"])
    assert texts(store) == SENTENCES * 2


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist, list])
def test_frames(store, make):
    lmstore.ingest(store, texts=make(RECORDS))
    assert texts(store) == SENTENCES
    assert metadata(store) == [{"year": "1999"}, {"year": "2000"}]
    assert lmstore.ingest(store, texts=make(RECORDS)).unchanged == 1


def test_a_tsv_whose_quotes_are_text(store, tmp_path):
    lmstore.ingest(store, write(tmp_path / "a.tsv", 'id\ttext / 1\t"Open only / 2\t"Hi," she said'))
    assert texts(store) == ['" Open only', '" Hi , " she said']


def test_no_ngram_crosses_a_document(store):
    lmstore.ingest(store, texts=["red fox", "", "blue hen"])
    assert sorted(query(store, "select w1, w2 from bigrams")) == [
        ("<s>", "blue"),
        ("<s>", "red"),
        ("blue", "hen"),
        ("fox", "</s>"),
        ("hen", "</s>"),
        ("red", "fox"),
    ]


def test_a_byte_order_mark_is_no_part_of_a_word(store):
    run("ingest", store, "-", "--pretokenized", stdin="\ufeffoak oak")
    assert query(store, "select word, count from zipf where split = 'all'") == [("oak", 2)]


def test_a_wrong_encoding_names_the_offset(store, tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes(b"a " * 3_000_000 + b"th\xe9\n")
    assert "offset 6000002" in rejection(store, path)
    path.write_bytes(b"th\xe9\n")
    assert "offset 2" in (message := rejection(store, path)) and "--encoding" in message
    lmstore.ingest(store, path, encoding="latin-1")
    assert texts(store) == ["thé"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "a\0b", "binary or damaged"),
        ("a.jsonl", '{"text": "a"}\n{"text": ', "line 2 is not valid JSON"),
        (
            "a.jsonl",
            '{"text": "a"}\n\n{"body": "b", "id": 1}',
            "line 3 has no field 'text'; its fields are 'body', 'id'",
        ),
        ("a.jsonl", '{"text": {"en": "a"}}', "line 1 holds dict"),
        ("a.jsonl", '{"t": {"en": "a"}}', "its fields are 't.en'"),
        ("a.jsonl", '{"text": "a", "b": ' + "[" * 500 + "]" * 500 + "}", "limit of 200 levels"),
        ("a.json", '[{"text": "a", "b": ' + "[" * 500 + "]" * 500 + "}]", "limit of 200 levels"),
        ("a.csv", "text," + ",".join(f"c{n}" for n in range(50_000)), "limit of 20,000 columns"),
        ("a.csv", JSON_LINES, "--input-format jsonl"),
        (
            "a.csv",
            "image,A cat.\nimage,A dog.\naudio,Rain.\nvideo,Snow.\ntext,Hi.\nx,y",
            "--no-header",
        ),
        ("a.xml", "<docs><doc>One.</doc><doc>Tw", "not whole"),
        ("a.xml", "<a>" * 5_000, "limit of 1,000 levels"),
        ("a.srt", "Only prose.", "no cue"),
        ("a.xlsx", "text\nOne.", "not a whole xlsx"),
        ("a.json", '[\n{"text": "a"},\n{"text" "b"}]', "line 3 is not valid JSON"),
        ("a.json", '[{"text": "a"},', "line 1 is not valid JSON"),
        ("a.csv", "body,id\na,1", "its fields are 'body', 'id'"),
        ("a.csv", "text,id\na,1\nb,c,2", "line 3 has 3 fields"),
        ("a.csv", 'text,id\na,1\n"b,2\nc,3', "line 3 is malformed"),
        ("a.tsv", 'id\ttext\n1\t"Open\n2\tshut"', "may join them"),
        ("a.conllu", "# text\nplain words", "line 2 is not CoNLL-U"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_files(store, tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    assert message in rejection(store, tmp_path / name)


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.txt", ""), ("a.jsonl", '{"text": "'), ("a.json", '[{"text": "'), ("a.csv", "text\n")],
)
def test_a_huge_record_from_a_small_file_is_refused(store, tmp_path, name, start):
    path = tmp_path / f"{name}.gz"
    path.write_bytes(gzip.compress(start.encode()) + gzip.compress(b"word " * 2_000_000) * 400)
    assert "over the limit of 64,000,000 characters" in rejection(store, path)


def test_a_large_file_gives_the_same_counts_as_its_parts(tmp_path):
    paragraphs = [
        f"Line {i % 977} of the long\ntext ends here. Then Mr. No{i % 89} came."
        for i in range(150_000)
    ]
    write(tmp_path / "whole.txt", "\n\n".join(paragraphs))
    (tmp_path / "whole.json").write_text(json.dumps(paragraphs))
    for kind in ("txt", "json"):
        lmstore.ingest(tmp_path / f"{kind}.duckdb", tmp_path / f"whole.{kind}")
    assert counts(tmp_path / "txt.duckdb")[0] == counts(tmp_path / "json.duckdb")[0]
    assert query(
        tmp_path / "txt.duckdb", "select count(distinct position), max(position) from sentences"
    ) == [(300_000, 300_000)]


def test_a_file_that_fails_late_leaves_nothing(store, tmp_path):
    write(tmp_path / "in/a.txt", "Before.")
    (tmp_path / "in/b.txt").write_bytes(b"Lost words.\n\n" * 800_000 + b"\xff")
    write(tmp_path / "in/c.txt", "After.")
    with pytest.raises(lmstore.SourcesRejected):
        lmstore.ingest(store, tmp_path / "in")
    assert texts(store) == ["Before .", "After ."]
    assert query(store, "from lm_words where word = 'Lost'") == []


def test_gutenberg_licences_are_left_out_of_every_book(store, tmp_path, alice):
    book = shared("data/books/11-0.txt").read_bytes()
    (tmp_path / "books.txt").write_bytes(
        b"My own preface.\n\n" + book * 30 + b"\n\nMy own afterword."
    )
    assert "Gutenberg" in lmstore.ingest(store, tmp_path / "books.txt").notes[0]
    one = texts(alice.path)
    assert texts(store) == ["My own preface .", *one * 30, "My own afterword ."]
    assert "gutenberg" not in " ".join(one).lower()
    assert one[-1] == "THE END"


def test_a_latin_1_book(store):
    lmstore.ingest(store, shared("data/books/22367-8.txt"), encoding="latin-1", language="de")
    assert any(
        text.startswith("Als Gregor Samsa eines Morgens aus unruhigen Träumen")
        for text in texts(store)
    )
    assert query(store, "from unigrams where w1 ilike '%gutenberg%'") == []


def test_conllu_brings_its_own_sentences_and_lemmas(tmp_path):
    path = shared("data/en-ewt-sample.conllu")
    lmstore.ingest(tmp_path / "forms.duckdb", path)
    lmstore.ingest(tmp_path / "lemmas.duckdb", path, normalize="lemma")
    assert len(texts(tmp_path / "forms.duckdb")) == 300
    assert texts(tmp_path / "forms.duckdb")[0] == "From the AP comes this story :"
    assert texts(tmp_path / "lemmas.duckdb")[0] == "from the AP come this story :"
    assert len(metadata(tmp_path / "forms.duckdb")) == path.read_text("utf-8").count("# newdoc")


def test_folders_and_path_patterns(tmp_path):
    store = tmp_path / "store.duckdb"
    for name in (
        "1999-a.txt",
        "deep/2001-b.txt",
        ".hidden.txt",
        ".git/c.txt",
        "skipped.md",
        os.fsdecode(b"2002-\xe9.txt"),
    ):
        write(tmp_path / name, f"Text {len(name)}.")
    options = ("--glob", "*.txt", "--path-pattern", r"(?P<year>\d{4})-[^/]*$")
    assert rows("ingest", store, tmp_path, *options)[0]["added"] == 3
    assert metadata(store) == [{"year": "1999"}, {"year": "2002"}, {"year": "2001"}]
    assert rows("ingest", store, tmp_path, "--sync") == [
        {"added": 1, "replaced": 0, "unchanged": 3, "removed": 0, "rejected": 0}
    ]


def test_python_values_never_become_their_repr(store):
    frame = pd.DataFrame({"text": pd.array(["One.", pd.NA], "string"), "mixed": [1, "x"]})
    reader = pa.table({"text": ["Three."]}).to_reader()
    lmstore.ingest(store, [frame, lmstore.Input(texts=[b"Two."]), reader, frame["text"]])
    assert texts(store) == ["One .", "Two .", "Three .", "One ."]
    for bad in ({"text": ["A b."]}, [b"\xff"], ["\ud83d"], 7):
        with pytest.raises(lmstore.LmstoreError):
            lmstore.ingest(store, texts=bad)


def test_text_between_gutenberg_books_is_kept(store, tmp_path):
    book = shared("data/books/11-0.txt").read_bytes()
    (tmp_path / "books.txt").write_bytes(book + b"A short story.\n\n" + book + b"The last word.")
    lmstore.ingest(store, tmp_path / "books.txt")
    assert {"A short story .", "The last word ."} < set(texts(store))


def test_a_path_pattern_looks_in_the_file_name_first(store, tmp_path):
    lmstore.ingest(
        store, write(tmp_path / "run1999/2020.txt", "A."), path_pattern=r"(?P<year>\d{4})"
    )
    assert metadata(store) == [{"year": "2020"}]


@pytest.mark.parametrize("name", ["a.parquet", "a.parquet.gzip", None])
@pytest.mark.parametrize("years", [pd.RangeIndex(1999, 2001), pd.Index([1999, 2000])])
def test_a_frame_keeps_its_index_and_times(store, tmp_path, name, years):
    times = pd.to_datetime(["2020-01-01 10:00"] * 2).astype("datetime64[ns]")
    frame = pd.DataFrame({"text": ["One.", "Two."], "at": times}, years.rename("year"))
    if name:
        frame.to_parquet(tmp_path / name)
        run("ingest", store, tmp_path / name)
    else:
        lmstore.ingest(store, frame)
    assert [json.loads(row[0]) for row in query(store, "select metadata from documents")] == [
        {"at": "2020-01-01T10:00:00", "year": year} for year in (1999, 2000)
    ]


def test_a_store_is_no_text(store, tmp_path):
    lmstore.ingest(tmp_path / "other.duckdb", texts=["One."])
    assert "it is a store" in rejection(store, tmp_path / "other.duckdb")


def test_a_folder_as_spark_leaves_it(store, tmp_path):
    folder = tmp_path / "out"
    write(folder / "_SUCCESS", "{}")
    write(folder / "MD5SUMS", "0cc175b9c0f1b6a8  part-0.json")
    write(folder / "part-0.json", '{"text": "<p>One.</p>", "date": 1} / {"te / {"text": "Two."}')
    table = pa.table({"Text": ["Three."], "Date": [2]})
    pq.write_table(table, folder / "part-1.c000.snappy.parquet")
    run("ingest", store, folder, "--max-bad-records", 1, "--strip-html")
    assert texts(store) == ["One .", "Two .", "Three ."]
    assert metadata(store) == [{"date": 1}, {}, {"date": 2}]
    [(reason,)] = query(store, "select reason from rejections")
    assert "line 2" in reason
