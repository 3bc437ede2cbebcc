"""Random corpora against the naive implementation."""

import random
from collections import Counter

import naive
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pytest import approx
from support import counts

import lmstore
from lmstore.counting import runs
from lmstore.schema.methods import methods


def corpora(words):
    return st.lists(
        st.lists(st.sampled_from(words), min_size=1, max_size=7), min_size=1, max_size=12
    )


def as_text(sentences):
    return " / ".join(map(" ".join, sentences))


def zipfian(seed, sentences, types):
    rng = random.Random(seed)
    words, weights = (
        [f"w{rank}" for rank in range(types)],
        [1 / (rank + 1) for rank in range(types)],
    )
    return [rng.choices(words, weights, k=rng.randint(1, 9)) for _ in range(sentences)]


def parameters_for(smoothing, order):
    return {"jelinek_mercer": {"weights": [0.9 / order] * order}, "laplace": {"k": 0.3}}.get(
        smoothing, {}
    )


TRAIN, HELD_OUT = (
    corpora(["a", "b", "c", "d", "<unk>"]),
    corpora(["a", "b", "c", "x", "y", "<unk>"]),
)


@settings(max_examples=20)
@given(train=TRAIN, dev=HELD_OUT, test=HELD_OUT, order=st.integers(1, 10))
@example(train=zipfian(1, 3000, 5000), dev=[["a"]], test=zipfian(2, 300, 9000), order=10)
def test_counts_match(make_store, train, dev, test, order):
    store = make_store(as_text(train), as_text(test), as_text(dev), order=order)
    by_split = [naive.count(sentences, order) for sentences in (train, dev, test)]
    expected = [
        (len(gram), " ".join(gram[:-1]), gram[-1], total, *(each[gram] for each in by_split))
        for gram, total in sum(by_split, Counter()).items()
    ]
    assert sorted(store.sql("from ngrams").fetchall()) == sorted(expected)


@pytest.mark.parametrize("order", [1, 3, 10])
def test_a_shard_that_is_merged_in_parts_counts_the_same(make_store, monkeypatch, order):
    train, test = as_text(zipfian(1, 300, 5) + zipfian(2, 100, 500)), as_text(zipfian(3, 50, 5))
    whole = make_store(train, test, order=order)
    monkeypatch.setattr(runs, "_MOST_SHARD_ROWS", 0)
    monkeypatch.setattr(runs, "_RUN_ROWS", 200)
    assert counts(make_store(train, test, order=order).path) == counts(whole.path)


@pytest.mark.parametrize("smoothing", methods())
@settings(max_examples=8)
@given(train=TRAIN, test=HELD_OUT, order=st.integers(1, 4))
@example(train=[["a", "b"]], test=[["a", "b"]], order=3)
@example(train=[["a"]] * 7, test=[["x"]], order=4)
@example(train=[["a", "a"], ["a", "<unk>"], ["a"]], test=[["a", "x"]], order=2)
@example(train=zipfian(3, 900, 400), test=zipfian(4, 20, 500), order=2)
@example(
    train=[["a", "<unk>", "<unk>", "b"]] * 2 + [["<unk>", "b"]], test=[[*"axyb"], [*"yb"]], order=4
)
def test_models_match_and_sum_to_one(make_store, smoothing, train, test, order):
    store, parameters = (
        make_store(as_text(train), as_text(test), order=4),
        parameters_for(smoothing, order),
    )
    model, reference = (
        store.model(order, smoothing, **parameters),
        naive.Model(train, order, smoothing, **parameters),
    )
    for context in (
        ["<s>"],
        ["<s>", *train[0]],
        ["<s>", *test[0]],
        ["x", "y", "x"],
        ["x", "x", "a"],
    ):
        distribution = model.distribution(context).to_pydict()
        assert sorted(distribution["word"]) == reference.vocabulary
        expected = [reference.probability(word, context) for word in distribution["word"]]
        assert distribution["probability"] == approx(expected)
        if smoothing != "stupid_backoff" and (smoothing != "mle" or any(expected)):
            assert sum(distribution["probability"]) == approx(1)

    tokens = model.score_tokens([" ".join(test[0])])
    expected = [
        reference.probability(word, ["<s>", *test[0][:i]])
        for i, word in enumerate([*test[0], "</s>"])
    ]
    assert np.exp2(-tokens["surprisal"].to_numpy()) == approx(expected)
    if smoothing != "stupid_backoff":
        for result in (model.evaluate("test"), model.total(map(" ".join, test))):
            assert (result.perplexity, result.perplexity_known) == approx(
                reference.perplexities(test)
            )


@pytest.mark.parametrize("smoothing", methods())
def test_macros_views_and_arpa_agree_with_the_model(make_store, tmp_path, smoothing):
    store, parameters = (
        make_store(as_text(zipfian(5, 400, 80)), test="w1 w0 new w2"),
        parameters_for(smoothing, 3),
    )
    model, sentence = store.model(3, smoothing, **parameters), ["w0", "w1", "new", "w0", "w0"]
    arguments = f"smoothing := '{smoothing}'" + "".join(
        f", {name} := {value}" for name, value in parameters.items()
    )
    surprisals = model.score_tokens(" ".join(sentence))["surprisal"].to_pylist()
    assert [
        row[0]
        for row in store.sql(
            f"select surprisal from score_tokens({sentence}, {arguments})"
        ).fetchall()
    ] == approx(surprisals)
    assert store.model(3, smoothing, partial=True, **parameters).score_tokens(" ".join(sentence))[
        "surprisal"
    ].to_pylist() == approx(surprisals)
    next_words = dict(
        store.sql(f"from next_words(['w0', 'w1'], {arguments}) where probability > 0").fetchall()
    )
    assert next_words == approx(
        dict(zip(*model.predict("w0 w1", top=None).to_pydict().values(), strict=True))
    )

    if not parameters and smoothing != "stupid_backoff":
        seen = store.sql(
            "select context, word, probability from probabilities where n = 3 and smoothing = "
            f"'{smoothing}'"
        ).fetchall()
        assert (
            len(seen)
            == store.sql("select count(*) from trigrams where train_count > 0").fetchall()[0][0]
        )
        assert [p for *_, p in seen[:200]] == approx(
            [model.probability(word, context) for context, word, _ in seen[:200]]
        )
    if smoothing in ("mle", "stupid_backoff"):
        with pytest.raises(lmstore.LmstoreError, match="no back-off form"):
            model.export(tmp_path / "model.arpa")
    else:
        model.export(tmp_path / "model.arpa.gz")
        from_file = lmstore.load_model(tmp_path / "model.arpa.gz").score_tokens(" ".join(sentence))
        assert from_file["surprisal"].to_pylist() == approx(surprisals, abs=1e-5)
        macro = store.sql(f"select perplexity from evaluate('test', {arguments})").fetchall()
        assert macro == [(approx(model.evaluate().perplexity),)]


def test_held_out_text_moves_no_probability(make_store):
    train = as_text(zipfian(6, 100, 30))
    alone, beside = (
        make_store(train, test, test).sql("from probabilities order by all").fetchall()
        for test in (None, as_text(zipfian(7, 100, 60)))
    )
    assert [row[:-1] for row in alone] == [row[:-1] for row in beside]
    assert [row[-1] for row in alone] == approx([row[-1] for row in beside])


@pytest.mark.parametrize(
    "limit",
    [{"min_count": 3}, {"vocabulary_size": 7}, {"vocabulary": ["w0", "w3", "w5", "absent"]}],
)
def test_a_vocabulary_limit_equals_text_with_unknowns(make_store, limit):
    train, test = zipfian(8, 60, 40), zipfian(9, 20, 50)
    seen = Counter(word for sentence in train for word in sentence)
    ranked = sorted(seen, key=lambda word: (-seen[word], word))[: limit.get("vocabulary_size")]
    kept = {
        word
        for word in ranked
        if seen[word] >= limit.get("min_count", 1) and word in limit.get("vocabulary", seen)
    }
    reference = naive.Model(
        [[word if word in kept else "<unk>" for word in sentence] for sentence in train],
        3,
        "kneser_ney",
    )
    store = make_store(as_text(train), as_text(test))
    result = store.model(**limit).evaluate()
    assert (result.perplexity, result.perplexity_known) == approx(reference.perplexities(test))
    assert store.model().estimator.vocabulary_size == len(seen) + 2


def test_fitted_weights_beat_their_neighbours_on_dev(make_store):
    train = zipfian(10, 300, 40)
    store = make_store(as_text(train), dev=as_text(train[:30] + zipfian(11, 100, 60)))
    fitted = store.model(smoothing="jelinek_mercer")
    for place, change in [(place, change) for place in range(3) for change in (0.97, 1.01)]:
        weights = np.array(fitted.parameters["weights"])
        weights[place] *= change
        if weights.sum() < 1:
            nearby = store.model(smoothing="jelinek_mercer", weights=weights.tolist())
            assert nearby.evaluate("dev").perplexity > fitted.evaluate("dev").perplexity


@pytest.mark.parametrize(
    ("smoothing", "options"),
    [
        ("kneser_ney", {}),
        ("katz", {}),
        ("mle", {}),
        ("laplace", {}),
        ("katz", {"temperature": 0.4}),
        ("witten_bell", {"temperature": 2}),
        ("kneser_ney", {"top_k": 3}),
    ],
)
def test_sampling_frequencies_match_the_probabilities(make_store, smoothing, options):
    model, draws = (
        make_store(as_text([*zipfian(12, 60, 12), ["w0", "<unk>"]])).model(smoothing=smoothing),
        20_000,
    )
    predicted = [
        row for row in model.predict("w0", top=None).to_pylist() if row["word"] != "<unk>"
    ][: options.get("top_k")]
    weights = {
        row["word"]: row["probability"] ** (1 / options.get("temperature", 1)) for row in predicted
    }
    drawn = Counter(
        [*text.split(), "</s>"][1]
        for text in model.generate(draws, seed=1, prompt="w0", max_tokens=1, **options)
    )
    assert drawn.keys() <= weights.keys()
    assert {word: drawn[word] / draws for word in weights} == approx(
        {word: weight / sum(weights.values()) for word, weight in weights.items()}, abs=0.012
    )


@settings(max_examples=8)
@given(first=TRAIN, second=HELD_OUT, weight=st.floats(0, 1))
def test_a_mixture_sums_to_one(make_store, first, second, weight):
    models = [
        make_store(as_text(first)).model(),
        make_store(as_text(second)).model(2, "witten_bell"),
    ]
    mixture = lmstore.Mixture(models, [weight, 1 - weight])
    for context in (["<s>"], ["<s>", "a"], ["x", "d"]):
        distribution = mixture.distribution(context).to_pydict()
        assert sum(distribution["probability"]) == approx(1)
        assert distribution["probability"] == approx(
            [mixture.probability(word, context) for word in distribution["word"]]
        )
    expected = mixture.probability("x", ["<s>"]) * mixture.probability("</s>", ["<s>", "x"])
    assert 2 ** mixture.total(["x"]).log2_likelihood == approx(expected)
