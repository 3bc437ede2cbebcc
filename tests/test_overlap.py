"""Which records repeat a store's text."""

import json
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import rows, run, write

import lmstore
from lmstore.filtering import matching, overlap, stream

FOX = "The quick brown fox jumps. It lands on the lazy dog. Then it sleeps until noon."
RESULTS = ["tokens", "matched_share", "longest_match", "source"]


def results(table):
    return [tuple(row[name] for name in RESULTS) for row in table.to_pylist()]


def naive(record, passages, n):
    """`passages` are (document, tokens), in the store's order."""

    def first_with(run):
        places = ((name, tokens, at) for name, tokens in passages for at in range(len(tokens)))
        return next(
            (name for name, tokens, at in places if tokens[at : at + len(run)] == run), None
        )

    def found(length):
        runs = (record[at : at + length] for at in range(len(record) - length + 1))
        return [name for name in map(first_with, runs) if name is not None]

    longest = next((length for length in range(len(record), n - 1, -1) if found(length)), 0)
    share = len(found(n)) / (len(record) - n + 1) if len(record) >= n else None
    return len(record), share, longest, min(found(longest)) if longest else None


def passages_of(store, split):
    passages, last = [], None
    query = "select document_id, position, tokens from sentences where ? in (split, 'all')"
    for document, position, tokens in sorted(store.sql(query, [split]).fetchall()):
        if last != (document, position - 1):
            passages.append((document, []))
        passages[-1][1].extend(tokens)
        last = document, position
    return passages


def sentences_of(words):
    return st.lists(st.lists(st.sampled_from(words), min_size=1, max_size=9), max_size=5)


@settings(max_examples=15)
@given(
    documents=st.lists(sentences_of("aab").filter(bool), min_size=1, max_size=6),
    records=st.lists(sentences_of("aaabbz"), min_size=1, max_size=8),
    sizes=st.tuples(*[st.sampled_from([1, 3, 1000])] * 3),
    collide=st.booleans(),
)
def test_it_equals_a_naive_search(tmp_path_factory, documents, records, sizes, collide):
    def text(sentences):
        return "\n".join(map(" ".join, sentences))

    def colliding(tokens, n, real=matching.window_hashes):
        return real(tokens, n) >> 62 << 62

    path = tmp_path_factory.mktemp("overlap") / "store.duckdb"
    lmstore.ingest(path, texts=map(text, documents), pretokenized=True, order=1, ratios="60,0,40")
    records = records + documents[:2]
    with lmstore.open(path) as store, pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "_SENTENCES_AT_ONCE", sizes[0])
        patch.setattr(stream, "_TOKENS_AT_ONCE", sizes[1] + 2)
        patch.setattr(matching, "_FEWEST_COMPARED", sizes[2])
        if collide:
            patch.setattr(matching, "window_hashes", colliding)
        passages = {split: passages_of(store, split) for split in ("all", "train", "test")}
        for n in (1, 3, 6):
            found = {"all": store.overlap(texts=map(text, records), n=n)}
            wanted = {"all": [list(chain(*record)) for record in records]}
            if passages["train"] and passages["test"]:
                found["train"] = store.overlap(n=n)
                wanted["train"] = [tokens for _, tokens in passages["test"]]
            for split, table in found.items():
                columns = table.select([*RESULTS[:3], "source_document_id"]).to_pydict().values()
                assert list(zip(*columns, strict=True)) == [
                    naive(record, passages[split], n) for record in wanted[split]
                ]


@pytest.fixture
def fox(tmp_path, store):
    write(tmp_path / "in/fox.txt", FOX)
    write(tmp_path / "in/owl.txt", "An owl hunts by night.")
    lmstore.ingest(store, tmp_path / "in", lowercase=True)
    with lmstore.open(store) as opened:
        yield opened


def test_matches_cross_sentences_but_not_documents(fox):
    texts = ["A FOX jumps. It lands on a cat", "until noon. An owl hunts", "the quick", "", None]
    assert results(fox.overlap(texts=texts, n=4)) == [
        (9, 3 / 6, 6, "in/fox.txt"),
        (6, 0.0, 0, None),
        (2, None, 0, None),
        (0, None, 0, None),
        (0, None, 0, None),
    ]


def test_the_longest_match_is_in_one_place(make_store):
    store = make_store("a b c d x / y b c d e")
    assert results(store.overlap(texts=["a b c d e"], n=3))[0][:3] == (5, 1.0, 4)


def test_text_that_repeats_itself_is_no_slower(make_store):
    store = make_store("a " * 60_000)
    assert results(store.overlap(texts=["a " * 50_000 + "b"]))[0][2] == 50_000


def test_records_keep_their_fields(fox, tmp_path):
    record = {"id": 7, "source": "quiz", "Tokens": ["x"], "question": FOX}
    path = write(tmp_path / "quiz.jsonl", json.dumps(record))
    [row] = rows("overlap", fox.path, path, "--text-field", "question")
    assert list(row)[:8] == ["id", "record_source", "record_Tokens", "question", *RESULTS]
    assert list(row.values())[:7] == [*record.values(), 19, 1.0, 19]
    assert row["source"].endswith("fox.txt")
    assert fox.overlap(pd.DataFrame([record]), text_field="question").to_pylist() == [row]
    assert fox.overlap(path, text_field="question", output=tmp_path / "out.parquet") == 1
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == [row]


def test_with_no_file_test_is_compared_with_train(make_store):
    store = make_store("a b c / d e f", test="b c d e / x y z / f")
    done = run("overlap", store.path, "--n", 3, "--format", "json")
    assert [(row["text"], row["matched_share"]) for row in json.loads(done.stdout)] == [
        ("b c d e", 1.0),
        ("x y z", 0.0),
        ("f", None),
    ]
    assert "1 of 3" in done.stderr and "Too short to compare: 1" in done.stderr
    [row] = rows("overlap", store.path, "-", "--n", 3, "--split", "train", stdin="x y z\n")
    assert row["matched_share"] == 0


def test_records_that_take_several_passes_keep_their_order(fox, monkeypatch):
    texts = np.random.default_rng(0).choice([FOX, "no match", FOX[20:]], 2500).tolist()
    whole = fox.overlap(texts=texts, n=5)
    monkeypatch.setattr(overlap, "_MEMORY_PER_TOKEN", 10**12)
    assert fox.overlap(texts=texts, n=5).equals(whole)
    assert whole["text"].to_pylist() == texts


@pytest.mark.parametrize(
    ("options", "message"),
    [({"n": 0}, "n must be"), ({}, "no text in test"), ({"split": "all"}, "found in itself")],
)
def test_what_cannot_be_compared_is_refused(make_store, options, message):
    with pytest.raises(lmstore.LmstoreError, match=message):
        make_store("a b c").overlap(**options)
