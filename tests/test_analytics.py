"""Analytics against NLTK, scikit-learn and worked examples."""

import math
from collections import Counter

import nltk
import numpy as np
import pytest
from pytest import approx
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity
from support import rows, run, write

import lmstore

DOCUMENTS = ["a b b c", "b c d", "", "a a e", "a b c c"]


@pytest.fixture
def documents(store):
    lmstore.ingest(store, texts=DOCUMENTS)
    with lmstore.open(store) as opened:
        yield opened


@pytest.fixture
def speeches(store):
    texts = {"9": "War and war.", "10": "Peace, not WAR today.", "11": "Peace and peace."}
    lmstore.ingest(
        store,
        texts=[{"text": text, "year": year} for year, text in texts.items()],
        no_punctuation=True,
    )
    with lmstore.open(store) as opened:
        yield opened


def sentences_of(store):
    return [
        tokens
        for (tokens,) in store.sql(
            "select tokens from sentences order by document_id, position"
        ).fetchall()
    ]


def test_collocations_match_nltk(alice):
    pairs = Counter(pair for sentence in sentences_of(alice) for pair in nltk.bigrams(sentence))
    firsts, seconds = (Counter(pair[side] for pair in pairs.elements()) for side in (0, 1))
    measures, found = nltk.BigramAssocMeasures, alice.sql("from collocations").fetchall()
    assert len(found) == len(pairs)
    for w1, w2, count, *scores in found[::7]:
        table = pairs[w1, w2], (firsts[w1], seconds[w2]), pairs.total()
        expected = [
            measure(*table)
            for measure in (
                measures.pmi,
                measures.likelihood_ratio,
                measures.student_t,
                measures.dice,
            )
        ]
        assert [count, *scores] == approx([pairs[w1, w2], *expected], abs=1e-6)


def test_collocations_of_one_repeated_word(make_store):
    assert make_store("ho ho ho").collocations().fetchall() == [("ho", "ho", 2, 0, 0, 0, 1)]


@pytest.mark.parametrize(("n", "k"), [(2, 0), (2, 2), (3, 2), (4, 1), (1, 3)])
def test_skipgrams_match_nltk(make_store, n, k):
    store = make_store("a b c a b d e / a b / x")
    expected = Counter(
        " ".join(gram)
        for sentence in sentences_of(store)
        for gram in nltk.skipgrams(sentence, n, k)
    )
    assert dict(store.skipgrams(n, k, limit=None).fetchall()) == expected
    assert (
        store.skipgrams(n, k, limit=2).fetchall()
        == sorted(expected.items(), key=lambda each: (-each[1], each[0]))[:2]
    )


def test_tf_idf_and_similar_documents_match_scikit_learn(documents):
    vectorizer = TfidfVectorizer(analyzer=str.split)
    expected = vectorizer.fit_transform(DOCUMENTS)
    matrix, vocabulary = documents.bag_of_words("tf_idf")
    assert vocabulary == list(vectorizer.get_feature_names_out())
    assert matrix.toarray() == approx(expected.toarray())
    for document, word, weight in documents.sql(
        "select document_id, word, tf_idf from bag_of_words"
    ).fetchall():
        assert weight == approx(expected[document - 1, vocabulary.index(word)])
    cosines = cosine_similarity(expected)[0]
    assert {row[0]: row[2] for row in documents.similar_documents(1).fetchall()} == approx(
        {2: cosines[1], 4: cosines[3], 5: cosines[4]}
    )
    assert documents.bag_of_words("presence")[0].toarray()[0].tolist() == [1, 1, 1, 0, 0]


def test_the_bag_is_the_sum_of_one_hot_vectors(store):
    text = "John likes to watch movies. Mary likes movies too."
    lmstore.ingest(store, texts=[text], no_punctuation=True)
    with lmstore.open(store) as opened:
        matrix, vocabulary = opened.bag_of_words()
        bag = matrix.toarray()[0].tolist()
        assert dict(zip(vocabulary, bag, strict=True)) == {
            "John": 1,
            "likes": 2,
            "Mary": 1,
            "movies": 2,
            "to": 1,
            "too": 1,
            "watch": 1,
        }
        assert len(sentences_of(opened)) == 2
        assert opened.one_hot(text)[0].toarray().sum(axis=0).tolist() == bag
        assert opened.sql("select vector from one_hot(['Mary', 'nobody'])").fetchall() == [
            ([0, 1, 0, 0, 0, 0, 0],),
            ([0] * 7,),
        ]


def test_similar_words_are_cosines_of_positive_pmi(make_store):
    store = make_store(
        "the cat sat down / the dog sat down / a cat ran / a dog ran off off / birds sing"
    )
    words = sorted({word for sentence in sentences_of(store) for word in sentence})
    together = np.zeros((len(words), len(words)))
    for sentence in sentences_of(store):
        for first, second in nltk.skipgrams(sentence, 2, 1):
            together[words.index(first), words.index(second)] += 1
    together += together.T
    ratio = together * together.sum() / np.outer(together.sum(0), together.sum(0))
    cosines = cosine_similarity(np.log2(np.maximum(ratio, 1)))[words.index("cat")]
    assert dict(store.similar_words("cat").fetchall()) == approx(
        {
            word: each
            for word, each in zip(words, cosines, strict=True)
            if each > 0 and word != "cat"
        }
    )


def test_concordance(make_store):
    store = make_store("one two key four five six seven / key key", order=1)
    [first, *_] = found = rows("concordance", store.path, "key", "--window", "3")
    assert (first["left"], first["match"], first["right"], first["source"]) == (
        "one two",
        "key",
        "four five six",
        "train.txt",
    )
    assert [(row["left"], row["right"]) for row in found[1:]] == [("", "key"), ("key", "")]
    assert "first 1 of 3" in run("concordance", store.path, "key", "--limit", "1").stderr
    assert [
        row[4] for row in store.concordance("TWO key four five", ignore_case=True).fetchall()
    ] == ["two key four five"]
    assert store.concordance("seven key").fetchall() == []


def test_top_with_wildcards(make_store):
    store = make_store("of the day / of the day / of the dog / of the / of a 100% / of a 1000")
    assert store.top(pattern="of the *").fetchall() == [("of the day", 2), ("of the dog", 1)]
    assert store.top(pattern="the *", markers=True, limit=2).fetchall() == [
        ("the day", 2),
        ("the </s>", 1),
    ]
    assert store.top(pattern="d*y </s>").fetchall() == [("day </s>", 2)]
    rare = make_store("ɐɑ ǂa / xɑ ƿa")
    assert [rare.top(pattern=word).fetchall() for word in ("ɐɑ", "ǂa", "ƿ*")] == [
        [("ɐɑ", 1)],
        [("ǂa", 1)],
        [("ƿa", 1)],
    ]
    assert store.top(pattern="100%").fetchall() == [("100%", 1)]
    assert rows("top", store.path, "--n", "2", "--limit", "1") == [{"ngram": "of the", "count": 4}]


def test_trend(speeches, tmp_path):
    found = speeches.trend(["war", "peace and"], "year", smooth=1).fetchall()
    assert [row[:4] for row in found[:3]] == [
        ("war", "9", 2, 3),
        ("war", "10", 1, 4),
        ("war", "11", 0, 3),
    ]
    assert [row[5] for row in found[:3]] == approx([11 / 24, 11 / 36, 1 / 8])
    assert [row[2] for row in found[3:]] == [0, 0, 1]
    assert [
        row["count"]
        for row in rows(
            "trend",
            speeches.path,
            "war",
            "--by",
            "year",
            "--match-case",
            "--chart",
            tmp_path / "t.html",
        )
    ] == [1, 0, 0]
    assert "<polyline" in (tmp_path / "t.html").read_text("utf-8")
    assert (
        "did you mean 'year'" in run("trend", speeches.path, "war", "--by", "yaer", code=1).stderr
    )


def test_keywords(make_store):
    both, first, second = (
        make_store("x x x y", test="y y y z"),
        make_store("x x x y"),
        make_store("y y y z"),
    )
    best, *_ = by_group = both.keywords("source", "train*").fetchall()
    assert best == (
        "x",
        3,
        0,
        approx(nltk.BigramAssocMeasures.likelihood_ratio(3, (3, 4), 8)),
        approx(math.log2(6)),
    )
    assert first.keywords_against(second.path).fetchall() == by_group
    assert [row["word"] for row in rows("keywords", second.path, first.path)] == ["y", "z", "x"]


@pytest.mark.parametrize(
    ("exponent", "rho", "types"), [(1.2, 2.7, 20_000), (1.0, 10, 5_000), (1.6, 30, 10_000)]
)
def test_the_fit_recovers_a_known_law(store, tmp_path, exponent, rho, types):
    weights = (np.arange(1, types + 1) + rho) ** -exponent
    ranks = np.random.default_rng(0).choice(types, (20_000, 100), p=weights / weights.sum())
    path = write(
        tmp_path / "drawn.txt", "\n".join(" ".join(map(str, line)) for line in ranks.tolist())
    )
    lmstore.ingest(store, path, pretokenized=True, order=1)
    [fit] = rows("zipf", store, "--fit")
    assert (fit["B"], fit["rho"]) == (approx(exponent, rel=0.03), approx(rho, rel=0.2))
    assert (
        fit["P"] * (np.arange(1, len(np.unique(ranks)) + 1) + fit["rho"]) ** -fit["B"]
    ).sum() == approx(1, abs=1e-4)
    assert fit["ks"] < fit["zipf_ks"]


def test_the_long_tail(make_store):
    store = make_store("a a a a a b b b c d")
    assert store.long_tail().fetchall() == [("all", 10, 4, 0.5, 1, 3, 4)]
    assert store.frequency_spectrum().fetchall() == [("all", 1, 2), ("all", 3, 1), ("all", 5, 1)]
    assert [row[:2] for row in store.vocabulary_growth().fetchall()][4:] == [
        (5, 1),
        (6, 2),
        (7, 2),
        (8, 2),
        (9, 3),
        (10, 4),
    ]
    assert [row["types"] for row in rows("zipf", store.path, make_store("a").path, "--tail")] == [
        4,
        1,
    ]
