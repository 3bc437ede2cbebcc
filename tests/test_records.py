"""Records with ids."""

import json
import shutil

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import changes, counts, query, rows, run, texts, write

import lmstore

BY_ID = {"id_field": "id", "pretokenized": True}


def records(path, *pairs):
    return write(path, "\n".join(json.dumps({"id": key, "text": text}) for key, text in pairs))


def by_id(store):
    return query(
        store,
        "select metadata ->> 'id', text from sentences join documents using (document_id) "
        "order by all",
    )


def test_the_later_ingest_file_and_line_win(store, tmp_path):
    records(tmp_path / "in/a.jsonl", (1, "one"), (2, "two"), (1, "uno"), (3, "three"))
    write(tmp_path / "in/b.csv", "id,text / 2,dos")
    assert "2 record(s) were replaced" in lmstore.ingest(store, tmp_path / "in", **BY_ID).notes[0]
    lmstore.ingest(store, [{"id": "3", "text": "tres"}], id_field="id")
    assert by_id(store) == [("1", "uno"), ("2", "dos"), ("3", "tres")]
    assert query(store, "from vocabulary where word in ('one', 'two', 'three')") == []
    assert rows("check", store)[0]["status"] == "ok"


def test_unchanged_records_stay_the_documents_that_they_were(store, tmp_path):
    path = records(tmp_path / "a.jsonl", (1, "one"), (2, "two"), (3, "three"))
    lmstore.ingest(store, path, **BY_ID)
    documents = "select document_id, ingested_at from documents order by all"
    first, *_ = query(store, documents)
    assert changes(store, records(path, (4, "four"), (2, "dos"), (1, "one"))) == {"replaced": 1}
    assert by_id(store) == [("1", "one"), ("2", "dos"), ("4", "four")]
    assert query(store, documents)[0] == first


FILES = st.lists(
    st.tuples(
        st.sampled_from("ab"),
        st.lists(
            st.tuples(st.integers(1, 4), st.sampled_from(["x", "y z", "z"])), min_size=1, max_size=5
        ),
    ),
    min_size=2,
    max_size=4,
)


@settings(max_examples=12)
@given(FILES)
def test_any_history_of_corrections(tmp_path_factory, history):
    folder = tmp_path_factory.mktemp("history")
    store, sent = folder / "store.duckdb", {}
    for time, (name, pairs) in enumerate(history):
        lmstore.ingest(store, records(folder / f"{name}.jsonl", *pairs), **BY_ID)
        before = sent.get(name, {})
        sent[name] = {record: before.get(record, time) for record in dict(pairs).items()}
        oldest_first = sorted(
            (time, record) for each in sent.values() for record, time in each.items()
        )
        expected = {str(key): text for _, (key, text) in oldest_first}
        assert by_id(store) == sorted(expected.items())
    lmstore.ingest(folder / "fresh.duckdb", texts=texts(store), pretokenized=True)
    assert counts(store)[0] == counts(folder / "fresh.duckdb")[0]
    shutil.rmtree(folder)


def test_a_corrected_test_record_stays_in_test_and_in_its_run(store, tmp_path):
    train = records(tmp_path / "train.jsonl", (1, "a b"), (2, "b c"))
    lmstore.ingest(store, train=train, test=records(tmp_path / "test.jsonl", (3, "a c")), **BY_ID)
    lmstore.experiment(store, {"bootstrap": 100})
    for text in ("a d", "a e"):
        fixes = records(tmp_path / "fixes.jsonl", (3, text), (1, "b b"))
        lmstore.ingest(store, fixes, id_field="id")
        assert query(store, "select text from sentences where split = 'test'") == [(text,)]
    run("reproduce", store, 1)


def test_a_deleted_copy_takes_no_record_with_it(store, tmp_path):
    held = records(tmp_path / "in/t.jsonl", (1, "held out"))
    lmstore.ingest(store, held.parent, test=held, **BY_ID)
    copy = records(tmp_path / "in/copy.jsonl", (1, "held out again"))
    for text in ("held out again", "held out"):
        lmstore.ingest(store, held.parent, sync=True, id_field="id")
        assert query(store, "select text, split from sentences") == [(text, "test")]
        copy.unlink(missing_ok=True)
    assert rows("check", store)[0]["status"] == "ok"


def test_another_id_field_gives_other_ids(store, tmp_path):
    path = write(tmp_path / "a.jsonl", '{"id": 1, "url": "u", "text": "old"}')
    for field in ("id", "url"):
        lmstore.ingest(store, path, id_field=field)
    lmstore.ingest(store, [{"url": "u", "text": "new"}], id_field="url")
    assert texts(store) == ["new"]


def test_remove_takes_one_record_out(store, tmp_path):
    path = records(tmp_path / "a.jsonl", (7, "zanzibarish"), (8, "stays"))
    lmstore.ingest(store, path, **BY_ID)
    assert "no record with the id 9" in run("remove", store, "--id", 7, "--id", 9, code=1).stderr
    assert rows("remove", store, "--id", 7)[0]["removed"] == 1
    assert changes(store, path) == {"unchanged": 1}
    assert (texts(store), b"zanzibarish" in store.read_bytes()) == (["stays"], False)


def test_a_failed_version_takes_no_record_away(store, tmp_path):
    path = records(tmp_path / "a.jsonl", (1, "one"), (2, "two"))
    lmstore.ingest(store, path, **BY_ID)
    path.write_text(path.read_text().replace("two", "dos") + '{"text": "no id"}\n')
    with pytest.raises(lmstore.SourcesRejected, match="line 3"):
        lmstore.ingest(store, path)
    assert by_id(store) == [("1", "one"), ("2", "two")]
    assert changes(store, path, max_bad_records=1) == {"replaced": 1}
    assert by_id(store) == [("1", "one"), ("2", "dos")]
    assert "line 3" in query(store, "select reason from rejections")[0][0]


def test_a_named_frame_replaces_its_earlier_version(store):
    for text, outcome in [("One.", "added"), ("Two.", "replaced"), ("Two.", "unchanged")]:
        assert changes(store, pd.DataFrame({"text": [text]}), name="feed") == {outcome: 1}
    assert (texts(store), query(store, "select source from sources")) == (["Two ."], [("feed",)])
    with pytest.raises(lmstore.LmstoreError, match="one would be lost"):
        lmstore.ingest(store, [{"text": "A."}], test=[{"text": "B."}], name="feed")
    assert lmstore.remove(store, "feed").removed == 1
