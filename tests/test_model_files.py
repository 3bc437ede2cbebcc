""".lm files, and what every export has in common."""

import os
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx
from support import SAM, rows, run

import lmstore

LINES = ["I am Sam", "Sam likes green ham", "I do not like Bob and eggs"]


def scores(model):
    return model.score(LINES)["log2_likelihood"].to_pylist()


@pytest.fixture
def lm(make_store, tmp_path):
    make_store(SAM).export(tmp_path / "sam.lm")
    return tmp_path / "sam.lm"


@pytest.mark.parametrize("order", [1, 4])
@pytest.mark.parametrize("smoothing", ["kneser_ney", "katz", "laplace", "mle", "stupid_backoff"])
def test_a_file_answers_as_its_store_does(make_store, tmp_path, smoothing, order):
    stored = make_store(SAM, order=order).model(smoothing=smoothing)
    stored.export(tmp_path / "a.lm")
    filed = lmstore.load_model(tmp_path / "a.lm")
    assert filed.total(LINES).row() == approx(stored.total(LINES).row())
    assert filed.predict("I")["word"] == stored.predict("I")["word"]
    assert filed.generate(20, seed=1) == stored.generate(20, seed=1)
    assert filed.probability("Sam", "<s> I am") == approx(stored.probability("Sam", "<s> I am"))
    assert f"order {order}, {smoothing}" in repr(filed)
    filed.export(tmp_path / "b.lm")
    for copy in (filed, lmstore.load_model(tmp_path / "b.lm"), pickle.loads(pickle.dumps(filed))):
        for context in ("", "am", "I am"):
            assert copy.probability("Sam", context) == approx(stored.probability("Sam", context))


def test_a_pruned_file_answers_a_short_context_with_a_lower_order(make_store, tmp_path):
    store = make_store(SAM)
    store.export(tmp_path / "a.lm", smoothing="laplace", max_ngrams=30)
    assert lmstore.load_model(tmp_path / "a.lm").probability("Sam", "am") == approx(2 / 14)


def test_a_file_holds_its_text_settings(make_store, tmp_path):
    store = make_store("The cat sat. The cat ran.", pretokenized=None, lowercase=True)
    run("export", store.path, tmp_path / "a.lm")
    assert rows("score", tmp_path / "a.lm", stdin="THE CAT SAT.")[0]["oov"] == 0
    assert rows("correct", tmp_path / "a.lm", stdin="Teh cat.")[0]["corrected"] == "The cat."
    with pytest.raises(lmstore.LmstoreError, match="its own text settings"):
        lmstore.load_model(tmp_path / "a.lm", pretokenized=True)


def test_many_shards_make_the_same_file(wikitext, tmp_path, monkeypatch):
    wikitext.export(tmp_path / "one.lm", order=3)
    monkeypatch.setattr("lmstore.models.building._ROWS_PER_SHARD", 500)
    wikitext.export(tmp_path / "many.lm", order=3)
    lines = (wikitext.path.parent / "test.txt").read_text("utf-8").split("\n")
    for name in ("one.lm", "many.lm"):
        assert lmstore.load_model(tmp_path / name).total(lines).perplexity == approx(379.2510)


def test_every_kind_of_model_pickles(make_store, lm, tmp_path):
    store = make_store(SAM)
    store.export(tmp_path / "a.arpa")
    models = [store.model(), lmstore.load_model(lm), lmstore.load_model(tmp_path / "a.arpa")]
    for model in [*models, lmstore.Mixture(models)]:
        assert scores(pickle.loads(pickle.dumps(model))) == approx(scores(model), rel=1e-12)
    assert pickle.loads(pickle.dumps(store.model(smoothing="mle"))).probability("I") == approx(
        3 / 17
    )


def test_a_file_pickles_as_its_path(make_store, lm):
    model = lmstore.load_model(lm)
    pickled, before = pickle.dumps(model), scores(model)
    assert len(pickled) < lm.stat().st_size / 2
    make_store(SAM).export(lm, replace=True, smoothing="kneser_ney", discount=0.1)
    assert scores(model) == before
    with pytest.raises(lmstore.LmstoreError, match="has changed"):
        pickle.loads(pickled)


def test_threads_share_a_model(make_store, lm):
    store = make_store(SAM)
    expected = scores(store.model())
    for model in (store.model(), store.model(partial=True), lmstore.load_model(lm)):
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(scores, [model] * 8)) == [approx(expected)] * 8


def test_a_model_outlives_its_store_only_if_loaded(make_store):
    store = make_store(SAM)
    loaded, late = store.model().load(), store.model()
    store.close()
    assert loaded.total("I am Sam").perplexity == approx(2.173517)
    with pytest.raises(lmstore.LmstoreError, match="store is closed"):
        late.score("I")


def test_a_damaged_or_newer_file_is_refused(lm, tmp_path):
    whole = lm.read_bytes()
    cases = {whole[:length]: "cut short" for length in (3, 20, 100, len(whole) - 1)}
    cases[whole[:12] + struct.pack("<I", 2) + whole[16:]] = "newer .* upgrade lmstore"
    cases[whole[:-5] + b"?" + whole[-4:]] = "checksum"
    cases[whole.replace(b"\r\n", b"\n")] = "first bytes"
    for content, message in cases.items():
        (tmp_path / "bad.lm").write_bytes(content)
        with pytest.raises(lmstore.LmstoreError, match=message):
            lmstore.load_model(tmp_path / "bad.lm")


def test_evaluate_on_a_model_file_points_to_score(lm, tmp_path):
    run("export", lm, tmp_path / "a.arpa.gz")
    (tmp_path / "a.bin").write_bytes(b"mmap lm http://kheafield.com/code format version 5\n")
    for path in (lm, tmp_path / "a.arpa.gz", tmp_path / "a.bin"):
        assert f"score {path} FILE --total" in run("evaluate", path, code=1).stderr


def test_an_export_says_what_it_was_trained_on(make_store, tmp_path):
    store = make_store("a b c", test="a b")
    for source, name in ((store.path, "a.lm"), (tmp_path / "a.lm", "a.arpa")):
        assert "3 of the store's 5 tokens" in run("export", source, tmp_path / name).stderr
    refused = run("export", store.path, tmp_path / "b.arpa", "--split", "all", code=2)
    assert "always trained on train" in refused.stderr


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.parquet.gz", {}, "compressed inside"),
        ("a.lm.gz", {}, "cannot be compressed"),
        ("a.arpa", {"smoothing": "mle"}, "no back-off form"),
        ("a.lm", {"smoothing": "stupid_backoff", "max_ngrams": 20}, "cannot be pruned"),
        ("a.lm", {"max_ngrams": 3}, "13 unigrams"),
        ("a.lm", {"prune": "0,2,1"}, "never fall"),
        ("a.lm", {"prune": [0, -1]}, "such as 0,1,1"),
        ("a.counts", {"prune": "0,1"}, "exported whole"),
    ],
)
def test_a_refused_export_leaves_no_file(make_store, tmp_path, name, options, message):
    (tmp_path / "out").mkdir()
    with pytest.raises(lmstore.LmstoreError, match=message):
        make_store(SAM).export(tmp_path / "out" / name, **options)
    assert os.listdir(tmp_path / "out") == []


@pytest.mark.parametrize("smoothing", ["laplace", "mle"])
def test_a_loaded_model_answers_short_contexts_and_pickles_without_its_store(make_store, smoothing):
    store = make_store(SAM, order=4)
    contexts = "", "I", "I am", "<s> I am"
    expected = [store.model(smoothing=smoothing).probability("am", each) for each in contexts]
    model = store.model(smoothing=smoothing).load()
    store.close()
    copy = pickle.loads(pickle.dumps(model))
    for each in (model, copy):
        assert [each.probability("am", context) for context in contexts] == approx(expected)
    assert not any(lower.lower_orders for lower in copy.lower_orders.values())


def test_misuse_from_python_names_the_remedy(lm):
    model = lmstore.load_model(lm)
    for misuse, message in (
        (model.evaluate, "use model.total"),
        (lambda: lmstore.Mixture([lm, lm]), "lmstore.load_model"),
        (lambda: model.probability(None), "a word is a string"),
        (lambda: model.score(5), "text or null"),
    ):
        with pytest.raises(lmstore.LmstoreError, match=message):
            misuse()


@pytest.mark.parametrize("null", [None, float("nan")])
def test_one_null_is_a_null_line(lm, null):
    assert lmstore.load_model(lm).score(null)["perplexity"].to_pylist() == [None]
