"""Analytics against NLTK, scikit-learn and worked examples."""

import math
import random
import re
from collections import Counter

import duckdb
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


def test_top_takes_a_pattern_first_and_stop_words(make_store, tmp_path):
    store = make_store("of the day / of the Day / of the dog / 2 * 3")
    assert store.top("of the *").fetchall() == store.top(pattern="of the *").fetchall()
    assert store.top(2, limit=1).fetchall() == [("of the", 3)]
    assert store.top("the *", stop_words=["the", "DAY"]).fetchall() == [("the dog", 1)]
    assert store.top(r"\* *").fetchall() == [("* 3", 1)]
    for listed in (write(tmp_path / "stop.txt", "of / the / 2 3"), "of,the,2,3"):
        found = rows("top", store.path, "--stop-words", listed)
        assert {row["ngram"] for row in found} == {"day", "Day", "dog", "*"}
    found = rows("collocations", store.path, "--stop-words", "day,of,*")
    assert [(row["w1"], row["w2"]) for row in found] == [("the", "dog")]
    assert "no file" in run("top", store.path, "--stop-words", "english", code=1).stderr


def test_concordance_counts_as_top_does(store):
    text = (
        "The sailor sailed. We sail at dawn. "
        "The sail of the boat is red, and the sail of the ship is white."
    )
    lmstore.ingest(store, texts=[text])
    assert len(rows("concordance", store, "sail*")) == 5
    assert sum(row["count"] for row in rows("top", store, "sail*")) == 5
    found = rows("concordance", store, "the * of", "-i")
    assert [row["match"] for row in found] == ["The sail of", "the sail of"]


def test_patterns_windows_and_collocates_match_a_plain_search(make_store):
    draw = random.Random(0)
    words = ["a", "ab", "Ab", "b", "ba", "*", "a%", "a_", "\\%"]
    sentences = [draw.choices(words, k=draw.randint(1, 9)) for _ in range(60)]
    store = make_store(" / ".join(map(" ".join, sentences)))
    frequencies = Counter(word for sentence in sentences for word in sentence)
    for pattern in ["a*", "* b", "ab * a", "* *", r"\* *", "*%", "a_*", "b b", "\\%*", "*b* a *"]:
        slots = [
            re.escape(slot).replace(r"\\\*", "[*]").replace(r"\*", ".*") for slot in pattern.split()
        ]
        expected = [
            (each[max(0, at - 2) : at], each[at : at + len(slots)], each[at + len(slots) :][:2])
            for each in sentences
            for at in range(len(each) - len(slots) + 1)
            if all(map(re.fullmatch, slots, map(str.lower, each[at:])))
        ]
        found = store.concordance(pattern, 2, ignore_case=True).fetchall()
        assert [row[3:6] for row in found] == [tuple(map(" ".join, row)) for row in expected]

        before, after = (Counter(word for row in expected for word in row[side]) for side in (0, 2))
        near = before + after
        collocates = store.collocates(pattern, 2, ignore_case=True, limit=None).fetchall()
        assert {row[0]: row[1:4] for row in collocates} == {
            word: (count, before[word], after[word]) for word, count in near.items()
        }
        for word, count, _, _, pmi, log_likelihood, *_ in collocates:
            table = count, (near.total(), 4 * frequencies[word]), 4 * frequencies.total()
            g2 = nltk.BigramAssocMeasures.likelihood_ratio(*table)
            assert pmi == approx(nltk.BigramAssocMeasures.pmi(*table))
            assert log_likelihood == approx(math.copysign(g2, pmi), abs=1e-6)


def test_the_collocations_of_one_word_need_no_bigrams(make_store):
    store = make_store("strong tea now / very strong tea / weak ale is here now", order=1)
    [best] = rows("collocations", store.path, "strong", "--window", "1", "--stop-words", "very,")
    # Of 3 places beside "strong", "tea" has 2; it is 2 of all 11 tokens.
    assert (best["word"], best["after"], best["pmi"]) == ("tea", 2, approx(math.log2(11 / 3)))
    assert "name the word" in run("collocations", store.path, "--window", "2", code=2).stderr


@pytest.mark.parametrize(
    ("language", "text", "typed"), [("tr", "IŞIK ışık isik", "ışık"), ("el", "ΟΔΟΣ οδος", "οδος")]
)
def test_any_case_follows_the_language(make_store, language, text, typed):
    store = make_store(text, language=language)
    assert len(store.concordance(typed, ignore_case=True).fetchall()) == 2


def test_a_very_long_sentence_is_not_copied_for_each_match(make_store):
    path = make_store("the cat sat on the mat and the dog too " * 50_000, order=1).path
    with lmstore.open(path, memory="500MB") as store:
        assert [row[-1] for row in store.concordance("the", limit=100).fetchall()] == [
            150_000
        ] * 100
        assert len(store.concordance("cat").fetchall()) == 50_000
        assert store.collocates("cat", 1, limit=1).fetchall()[0][:2] == ("sat", 50_000)


def test_too_many_skipgrams_are_refused(documents):
    refused = run("skipgrams", documents.path, "--n", "10", "--k", "10", code=2)
    assert "limit is 1,000" in refused.stderr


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


@pytest.mark.parametrize(("n", "k"), [(7, 7), (0, 1), (11, 0), (2, -1), (2, 10**12)])
def test_sql_refuses_the_skipgrams_that_the_command_does(documents, n, k):
    with pytest.raises(lmstore.LmstoreError):
        documents.skipgrams(n, k)
    with pytest.raises(duckdb.InvalidInputException, match=r"lower n or k|must be from"):
        documents.connection.sql(f"from skipgrams({n}, {k})").fetchall()
