"""Textbook values, and KenLM's on real text. KenLM computes in single precision."""

from math import inf

import pytest
from pytest import approx
from support import SAM, shared

import lmstore


def test_textbook_mle(make_store):
    store = make_store(SAM)
    expected = {
        ("<s>", "I"): 2 / 3, ("<s>", "Sam"): 1 / 3, ("I", "am"): 2 / 3, ("I", "do"): 1 / 3,
        ("am", "Sam"): 1 / 2, ("Sam", "</s>"): 1 / 2, ("<s> I", "am"): 1 / 2, ("", "I"): 3 / 17,
    }  # fmt: skip
    view = {
        (context, word): p
        for context, word, p in store.sql(
            "select context, word, probability from mle where split = 'train'"
        ).fetchall()
    }
    model = store.model(smoothing="mle")
    assert ("", "<s>") not in view
    for (context, word), probability in expected.items():
        assert view[context, word] == approx(probability)
        assert model.probability(word, context.split()) == approx(probability)


@pytest.mark.parametrize(
    ("order", "smoothing", "sam", "bob", "bob_known"),
    [
        (1, "mle", 6.940221, inf, 6.486714),
        (2, "mle", 1.732051, inf, 1.5),
        (3, "mle", 1.565085, inf, 1.732051),
        (2, "laplace", 5.916080, 8.050305, 6.694330),
        (2, "witten_bell", 2.677303, 6.824188, 3.286567),
        (2, "kneser_ney", 2.971265, 8.008518, 4.905865),
        (3, "kneser_ney", 2.173517, 9.157259, 4.655754),
    ],
)
def test_textbook_perplexities(make_store, order, smoothing, sam, bob, bob_known):
    store = make_store(SAM, dev="I am Sam", test="I am Bob")
    view = (
        "select perplexity, perplexity_known from evaluation where split != 'train' and n = "
        f"{order} and smoothing = '{smoothing}' order by split"
    )
    assert store.sql(view).fetchall() == [approx((sam, sam)), approx((bob, bob_known))]
    total = store.model(order, smoothing).total(["I am Bob"])
    assert (total.perplexity, total.perplexity_known, total.oov) == approx((bob, bob_known, 1))


@pytest.mark.parametrize(
    ("order", "smoothing", "perplexity", "known"),
    [
        (1, "mle", inf, 673.0957),
        (2, "mle", inf, 39.0736),
        (2, "laplace", 2526.5000, 2292.2996),
        (3, "witten_bell", 542.4058, 362.5174),
        (2, "kneser_ney", 399.6638, 288.3144),
        (3, "kneser_ney", 379.2510, 272.6275),
        (4, "kneser_ney", 376.0884, 270.4533),
        (5, "kneser_ney", 375.0524, 269.7430),
    ],
)
def test_wikitext(wikitext, order, smoothing, perplexity, known):
    result = wikitext.model(order, smoothing).evaluate("test")
    assert (result.sentences, result.tokens, result.oov, result.note) == (2891, 241211, 11896, None)
    assert (result.perplexity, result.perplexity_known) == approx((perplexity, known), rel=1e-5)


def test_wikitext_counts(wikitext):
    stats = "select sentences, tokens, types, hapaxes from corpus_stats where split = 'train'"
    assert wikitext.sql(stats).fetchall() == [(2461, 213886, 13776, 4566)]
    sizes = (
        "select count(*) from ngrams where train_count > 0 and n in (2, 3) group by n order by n"
    )
    assert wikitext.sql(sizes).fetchall() == [(96257,), (167173,)]


def test_a_literal_unk_is_trained_yet_counts_as_oov(store):
    folder = shared("data/wikitext-2")
    lmstore.ingest(store, train=folder / "valid.txt", test=folder / "test.txt", pretokenized=True)
    result = lmstore.load_model(store).evaluate("test")
    assert (result.perplexity, result.perplexity_known) == approx((238.0103, 331.9959), rel=1e-5)


def test_tokens_types_and_relative_frequency(make_store):
    store = make_store("the cat sat on the mat")
    assert store.sql("select tokens, types from corpus_stats where split = 'all'").fetchall() == [
        (6, 5)
    ]
    assert store.zipf(limit=2).fetchall() == [
        ("all", 1, "the", 2, 1 / 3, 1 / 3),
        ("all", 2, "cat", 1, 1 / 6, 0.5),
    ]


def test_an_unseen_context_falls_to_the_lower_order(make_store):
    model = make_store("a b / c d").model()
    assert model.probability("b", ["d", "a"]) == model.probability("b", ["a"]) > 0


def test_discounts_do_not_depend_on_line_order(make_store):
    first, second = (
        make_store(text).sql("from probabilities order by all").fetchall()
        for text in ("x y / x z / x z", "x z / x z / x y")
    )
    assert [row[-1] for row in first] == approx([row[-1] for row in second])


def test_fallback_discounts_are_reported(make_store):
    assert make_store("a b").model().evaluate("train").note == "fallback discounts at order 1, 2, 3"


def test_laplace_with_an_unknown_word(make_store):
    result = make_store("a b", test="a q").model(2, "laplace").evaluate()
    assert (result.perplexity, result.perplexity_known, result.oov) == approx(
        (3.6840, 3.1623, 1), abs=1e-4
    )


def test_perplexity_is_pooled_over_tokens(make_store):
    result = make_store("a / a / a / b c", test="a / b c").model(2, "mle").evaluate()
    assert result.perplexity == approx(2 ** (-(-0.4150375 - 2) / 5))
    assert result.perplexity == approx(1.3977, abs=1e-4)


def test_predict_under_mle(make_store):
    predicted = make_store("a b / a b / a c").model(smoothing="mle").predict("a").to_pydict()
    assert predicted == {"word": ["b", "c"], "probability": approx([2 / 3, 1 / 3])}


def test_literal_markers_are_sentence_boundaries(make_store):
    store = make_store("<s> a b </s> <s> c </s>")
    assert store.sql("select tokens from sentences order by position").fetchall() == [
        (["a", "b"],),
        (["c"],),
    ]


def probabilities(store, context, **options):
    """After this opening of a sentence: by the arrays, and checked against the SQL."""
    model = store.model(2, **options)
    found = dict(zip(*model.distribution([context]).to_pydict().values(), strict=True))
    arguments = "".join(f", {name} := {value!r}" for name, value in options.items())
    assert dict(
        store.sql(f"from next_words(['{context}'], n := 2{arguments})").fetchall()
    ) == approx(found, rel=1e-6)
    return found


def test_absolute_discounting_by_arithmetic(make_store):
    # Unigrams a 3, b 2, c 1, </s> 3: n1 = n2 = 1, so D = 1/3. With <unk>, V = 5.
    # Bigrams <s> a 3, a b 2, b </s> 2, a c 1, c </s> 1: n1 = n2 = 2, so D = 1/3 too.
    found = probabilities(make_store("a b / a b / a c"), "a", smoothing="absolute")
    unigram_b, unigram_unknown = (2 - 1 / 3 + 4 / 3 / 5) / 9, (4 / 3 / 5) / 9
    assert found["b"] == approx((2 - 1 / 3 + 2 / 3 * unigram_b) / 3)
    assert found["<unk>"] == approx(2 / 3 * unigram_unknown / 3)


def test_jelinek_mercer_by_arithmetic(make_store):
    store, options = make_store("a b / a b / a c"), {"weights": [0.3, 0.6]}
    found = probabilities(store, "a", smoothing="jelinek_mercer", **options)
    assert found["b"] == approx(0.6 * 2 / 3 + 0.3 * 2 / 9 + 0.1 / 5)
    assert found["a"] == approx(0.3 * 3 / 9 + 0.1 / 5)
    unseen = probabilities(store, "q", smoothing="jelinek_mercer", **options)
    assert unseen["b"] == approx((0.3 * 2 / 9 + 0.1 / 5) / 0.4)


def test_katz_by_arithmetic(make_store):
    # Each sentence is one word. So many words occur 1, 2... 6 times: 127 words in all.
    classes = {1: 84, 2: 21, 3: 10, 4: 6, 5: 4, 6: 2}
    text = [f"w{c}_{i}" for c, words in classes.items() for i in range(words) for _ in range(c)]
    sentences, vocabulary = len(text), 127 + 2
    found = probabilities(make_store(" / ".join(text)), "w1_0", smoothing="katz")

    # A = 6 n6 / n1 = 1/7, so count 1 keeps (2 n2 / n1 - A) / (1 - A) = 5/12, and count 2 keeps
    # (3 n3 / 2 n2 - A) / (1 - A) = 2/3. Each bigram class is twice as large, with the same shares.
    # In all, Good-Turing takes n1 = 84 from the unigrams, and spreads it evenly.
    def unigram(kept):
        return (kept + 84 / vocabulary) / (2 * sentences)

    assert found["</s>"] == approx(5 / 12)
    assert found["w2_0"] == approx(7 / 12 * unigram(2 * 2 / 3) / (1 - unigram(sentences)))
    assert found["<unk>"] == approx(7 / 12 * unigram(0) / (1 - unigram(sentences)))
