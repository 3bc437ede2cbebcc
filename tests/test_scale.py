"""What only a large corpus would bring about, on a small one with the thresholds lowered."""

import random

import pytest
from pytest import approx

import lmstore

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
    monkeypatch.setattr("lmstore.models.parts._QUICKEST_SIZE", 1)
    monkeypatch.setattr("lmstore.models.parts._ENOUGH_PARTS", 3)
    assert scores() == [approx(row) for row in whole]
    store.export(tmp_path / "parts.lm")
    lines = text(2, 60, words).split("\n")
    assert lmstore.load_model(tmp_path / "parts.lm").total(lines).perplexity == approx(
        store.model().evaluate().perplexity, rel=1e-5
    )
