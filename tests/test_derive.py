"""A derived store against a fresh ingest."""

import json
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import counts, query, rows, run, write

import lmstore

WORDS = ["The", "the", "Cats", "cats", "ran", "running", ",", "?!", "Geese", "<S>", "naïve"]
SENTENCE = st.lists(st.sampled_from(WORDS), min_size=1, max_size=7).map(" ".join)
RECORDS = st.lists(
    st.fixed_dictionaries(
        {"text": st.lists(SENTENCE, max_size=3).map("\n".join), "keep": st.booleans()}
    ),
    max_size=8,
)
CHANGES = st.fixed_dictionaries(
    {},
    optional={
        "order": st.sampled_from([1, 3, 4]),
        "ratios": st.just((40, 30, 30)),
        "seed": st.integers(0, 3),
        "split_by": st.just("document"),
        "lowercase": st.just(True),
        "no_punctuation": st.just(True),
        "normalize": st.sampled_from(["stem", "lemma"]),
    },
)
ALWAYS = {"text": "The cats ran , running Geese", "keep": True}


def contents(store):
    return (
        counts(store),
        query(store, "select * exclude (ingested_at) from documents order by all"),
        query(store, "from sentences order by all"),
        query(store, "from withheld"),
        query(store, "from settings where name not like 'derived%' order by all"),
        query(store, "select word from lm_words where word is not null order by all"),
    )


@settings(max_examples=15)
@given(body=RECORDS, held=st.none() | RECORDS, changes=CHANGES)
def test_it_equals_a_fresh_ingest(tmp_path_factory, body, held, changes):
    def ingest(folder, keeps, **options):
        files = {
            split: write(
                folder / f"{split}.jsonl",
                "\n".join(json.dumps(each) for each in [ALWAYS, *records] if keeps(each)),
            )
            for split, records in {"paths": body, "test": held}.items()
            if records is not None
        }
        lmstore.ingest(folder / "store.duckdb", **files, pretokenized=True, **options)
        return folder / "store.duckdb"

    whole = ingest(tmp_path_factory.mktemp("whole"), lambda _: True)
    fresh = ingest(tmp_path_factory.mktemp("fresh"), lambda each: each["keep"], **changes)
    derived = whole.with_name("derived.duckdb")
    lmstore.derive(whole, derived, "(metadata ->> 'keep')::boolean", **changes)
    assert contents(derived) == contents(fresh)


def test_it_holds_nothing_of_the_other_documents(store, tmp_path):
    lmstore.ingest(
        store, write(tmp_path / "zanzibarish.jsonl", '{"text": "Zanzibarish.", "zanzibarish": 1}')
    )
    lmstore.ingest(
        store,
        [{"text": "Kept text here.", "id": 1}, {"text": "zanzibarish", "id": 2}],
        id_field="id",
    )
    store.chmod(0o600)
    new = tmp_path / "new.duckdb"
    assert (
        rows("derive", store, new, "--where", "tokens > 2 -- long", "--lowercase")[0]["added"] == 1
    )
    assert b"zanzibarish" not in new.read_bytes().lower()
    assert stat.S_IMODE(new.stat().st_mode) == 0o600
    origin = dict(query(new, "from settings"))
    assert (str(store) in origin["derived_from"], origin["derived_where"]) == (
        True,
        "tokens > 2 -- long",
    )
    lmstore.ingest(new, [{"text": "Corrected.", "id": 1}], id_field="id")
    assert query(new, "select text from sentences") == [("corrected .",)]
    assert rows("check", new)[0]["status"] == "ok"


def test_what_cannot_be_derived_is_refused_by_name(store, tmp_path):
    lmstore.ingest(store, texts=["Some text."], lowercase=True)
    new = tmp_path / "new.duckdb"
    for options in [{"lowercase": False}, {"normalize": "lemma"}, {"tokenizer": "characters"}]:
        with pytest.raises(
            lmstore.LmstoreError, match=f"changing {min(options)} needs the original"
        ):
            lmstore.derive(store, new, **options)
    assert "no document meets" in run("derive", store, new, "--where", "false", code=1).stderr
    assert "yeer" in run("derive", store, new, "--where", "yeer = 1", code=1).stderr
    assert "already exists" in run("derive", store, store, code=1).stderr
    assert not new.exists()
    assert "lmstore derive" in run("ingest", store, "-", "--order", 4, stdin="", code=1).stderr
