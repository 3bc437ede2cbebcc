"""What only a large corpus would bring about, on a small one with the thresholds lowered."""

import random

import pytest
from pytest import approx
from support import counts

import lmstore
from lmstore.counting import keys, runs

METHODS = ["kneser_ney", "katz", "witten_bell", "absolute", "laplace", "mle", "jelinek_mercer"]


def text(seed, sentences, words):
    rng = random.Random(seed)
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return "\n".join(
        " ".join(rng.choices(words, weights, k=rng.randint(1, 9))) for _ in range(sentences)
    )


@pytest.mark.parametrize("unknown", ["UNK", "<unk>"])
def test_a_model_in_parts_scores_as_the_whole_does(make_store, monkeypatch, tmp_path, unknown):
    words = ["a", "b", unknown, *(f"w{number}" for number in range(150))]
    store = make_store(text(1, 200, words), text(2, 60, words), text(3, 60, words))

    def scores():
        found = store.evaluate(["train", "dev", "test"], [3], METHODS)
        return [each.row() for each in found + store.evaluate(["test"], [1, 2])]

    whole = scores()
    monkeypatch.setattr("lmstore.models.estimator._NGRAMS_PER_PART", 600)
    monkeypatch.setattr("lmstore.models.stored._NGRAMS_PER_PART", 600)
    assert scores() == [approx(row) for row in whole]
    store.export(tmp_path / "parts.lm")
    lines = text(2, 60, words).split("\n")
    assert lmstore.load_model(tmp_path / "parts.lm").total(lines).perplexity == approx(
        store.model().evaluate().perplexity, rel=1e-5
    )


@pytest.mark.parametrize(
    ("smoothing", "prune"), [("kneser_ney", None), ("katz", None), ("katz", [0, 0, 1])]
)
def test_a_model_exported_in_parts_is_the_same(make_store, monkeypatch, tmp_path, smoothing, prune):
    words = [f"w{number}" for number in range(150)]
    store = make_store(text(1, 400, words), order=4)

    def scores(name):
        store.export(tmp_path / name, smoothing=smoothing, prune=prune)
        return lmstore.load_model(tmp_path / name).total(text(2, 60, words).split("\n")).row()

    whole = scores("whole.lm")
    monkeypatch.setattr("lmstore.models.stored._NGRAMS_PER_PART", 600)
    assert scores("parts.lm") == approx(whole)


@pytest.mark.parametrize(("order", "types"), [(5, 9000), (6, 1500), (7, 400), (10, 100)])
def test_bands_and_small_shards_count_the_same(make_store, monkeypatch, order, types):
    words = [f"w{number}" for number in range(types)]
    train, test = "\n".join([text(1, 400, words), *words]), text(2, 50, words)
    whole = make_store(train, test, order=order)
    monkeypatch.setattr(keys, "_NARROWEST_BAND_BITS", 0)
    for name in ("_SHARD_ROWS", "_RUN_ROWS"):
        monkeypatch.setattr(runs, name, 200)
    for name in ("_LEAST_SLICE_ROWS", "_SAMPLE_STEP"):
        monkeypatch.setattr(runs, name, 7)
    assert counts(make_store(train, test, order=order).path) == counts(whole.path)
