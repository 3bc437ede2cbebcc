"""Scoring, prediction, generation, spelling and mixtures."""

import gzip
import math
import subprocess
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from support import LMSTORE, SAM, rows, run, texts, write

import lmstore
from lmstore.text.tokenizer import tokens_of


def test_score_has_a_row_for_every_line(make_store):
    store = make_store(SAM)
    sam, blank, twice = rows("score", store.path, stdin="I am Sam\r\n\r\nI am Sam </s> I am Sam")
    assert (sam["text"], sam["tokens"], sam["oov"], sam["perplexity"]) == (
        "I am Sam",
        3,
        0,
        approx(2.173517),
    )
    assert blank == {"text": "", "tokens": 0, "oov": 0, "log2_likelihood": 0, "perplexity": None}
    assert twice["log2_likelihood"] == approx(2 * sam["log2_likelihood"])
    [total] = rows("score", store.path, "--total", stdin="I am Sam\n\n")
    assert (total["sentences"], total["perplexity"]) == (1, approx(2.173517))
    assert [
        row["text"] for row in rows("score", store.path, "--sort", stdin="\nam Sam I\nI am Sam\n")
    ] == ["I am Sam", "am Sam I", ""]
    by_token = rows("score", store.path, "--tokens", stdin="I am Bob\n")
    assert [(row["token"], row["order"], row["oov"]) for row in by_token] == [
        ("I", 2, False),
        ("am", 3, False),
        ("Bob", 1, True),
        ("</s>", 1, False),
    ]
    assert rows("score", store.path, stdin="") == []


def test_long_texts_do_not_underflow(make_store):
    model = make_store(SAM).model()
    [row] = model.score(["ham Sam " * 50_000]).to_pylist()
    assert -math.inf < row["log2_likelihood"] < -100_000
    many = model.score(["I am Sam", "Sam I am", ""] * 15_000)
    assert many["perplexity"].to_pylist() == approx(many["perplexity"].to_pylist()[:3] * 15_000)


def test_text_goes_through_the_stores_settings(make_store):
    model = make_store(
        "The cats sat. The cats ran.", pretokenized=None, lowercase=True, normalize="stem"
    ).model()
    assert model.score("THE CAT SAT.")["oov"].to_pylist() == [0]
    assert model.predict("The", top=1)["word"].to_pylist() == ["cat"]
    assert model.predict("the cats", prefix="R")["word"].to_pylist() == ["ran"]


def test_predict_breaks_ties_by_word(make_store):
    assert make_store("a z / a m / a b").model().predict("a", top=2)["word"].to_pylist() == [
        "b",
        "m",
    ]


def test_generation_is_seeded_and_reads_as_text(make_store):
    text = 'She said, "It costs $5 (really)!"'
    for tokenizer in ("words", "characters"):
        model = make_store(text, pretokenized=None, tokenizer=tokenizer, order=5).model(
            smoothing="mle"
        )
        assert model.generate(seed=1) == model.generate(prompt="She ") == [text]
    model = make_store(SAM + " / <unk> <unk>").model()
    sentences = model.generate(count=200, seed=3, max_tokens=6)
    assert (
        sentences
        == model.generate(count=200, seed=3, max_tokens=6)
        != model.generate(count=200, seed=4, max_tokens=6)
    )
    assert max(len(sentence.split()) for sentence in sentences) == 6
    assert "<" not in "".join(sentences)


def test_correct_mends_non_words_and_real_words(make_store):
    train = (
        "It is fifteen minutes from the station. We went to their house. They're late again. "
        "The band played two minuets. The house is near the station. I think they're here. "
    )
    store = make_store(train * 3, pretokenized=None)
    typed = {
        "It is  fifteen minuets from the STATOIN.": "It is  fifteen minutes from the STATION.",
        "We went to they’re house.": "We went to their house.",
        "Teh band played two minuets.": "The band played two minuets.",
        "\tI think they're here, Xylophonist 42.": "\tI think they're here, Xylophonist 42.",
        "": "",
    }
    assert {
        row["text"]: row["corrected"]
        for row in rows("correct", store.path, stdin="\n".join(typed) + "\n")
    } == typed


def test_no_output_replaces_a_store(make_store):
    store, other = make_store("a b"), make_store("c d")
    for path in (store.path, other.path):
        for output in (store.model().export, store.report):
            with pytest.raises(lmstore.LmstoreError, match="is a store"):
                output(path, replace=True)
    assert (texts(store.path), texts(other.path)) == (["a b"], ["c d"])


def test_counts_export(make_store, tmp_path):
    store = make_store("a a", test="a", order=2)
    run("export", store.path, tmp_path / "all.counts.gz")
    lines = gzip.decompress((tmp_path / "all.counts.gz").read_bytes()).decode().splitlines()
    assert sorted(lines) == ["</s>\t2", "<s>\t2", "<s> a\t2", "a\t3", "a </s>\t2", "a a\t1"]
    store.export(tmp_path / "test.parquet", split="test")
    assert pq.read_table(tmp_path / "test.parquet")["count"].to_pylist() == [1] * 5
    assert pq.read_metadata(tmp_path / "test.parquet").metadata[b"generator"] == b"lmstore"
    assert "--replace" in run("export", store.path, tmp_path / "test.parquet", code=1).stderr


def test_mix_fits_weights_that_beat_each_model(make_store, tmp_path):
    first, second = make_store("a b c / a b d"), make_store("x y z / x y a")
    second.export(tmp_path / "second.arpa")
    tune = write(tmp_path / "tune.txt", "a b c / a b d / a b c / x y z")
    one, other, mixed = rows("mix", first.path, tmp_path / "second.arpa", "--tune", tune)
    assert one["weight"] + other["weight"] == approx(1)
    assert one["weight"] > other["weight"] > 0
    assert mixed["perplexity"] < min(one["perplexity"], other["perplexity"])
    assert len(rows("mix", first.path, second.path, "--weights", "3,1", "--score", tune)) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 4}, "order 3"),
        ({"smoothing": "kneserney"}, "did you mean 'kneser_ney'"),
        ({"smoothing": "laplace", "k": 0}, "above 0"),
        ({"k": 1}, "no parameter 'k'"),
        ({"smoothing": "jelinek_mercer"}, "--dev"),
        ({"smoothing": "jelinek_mercer", "weights": [0.5, 0.5, 0.5]}, "sum to at most 1"),
    ],
)
def test_a_model_that_cannot_be_made(make_store, options, message):
    with pytest.raises(lmstore.LmstoreError, match=message):
        make_store(SAM).model(**options)


def test_correct_keeps_endings_and_sees_past_punctuation(make_store):
    store = make_store(
        "the film was released . / the haven is its home . / we have the film . / it is" * 3
    )
    typed = ["the film was relased.", "we haven't the film's home."]
    assert store.correct(typed)["corrected"].to_pylist() == ["the film was released.", typed[1]]


def test_stupid_backoff_ranks_lines_with_unknown_words(make_store):
    ranked = make_store(SAM).model(smoothing="stupid_backoff").ranked(["am I Bob", "I am Bob"])
    assert ranked["text"].to_pylist() == ["I am Bob", "am I Bob"]


def test_a_model_that_nearly_fits_the_budget_is_evaluated(store, tmp_path):
    words = np.random.default_rng(0).zipf(1.2, (180_000, 20)) % 200_000
    np.savetxt(tmp_path / "a.txt", words, "%d")
    lmstore.ingest(store, tmp_path / "a.txt", pretokenized=True)
    ample, tight = (
        [row["perplexity"] for row in rows("evaluate", store, "--smoothing", "katz", *budget)]
        for budget in ([], ["--memory", "500MB"])
    )
    assert tight == approx(ample, rel=1e-9)


def test_score_takes_columns_with_nulls(make_store):
    model, lines = make_store(SAM).model(), ["I am Sam", None, "Sam\nI am", ""]
    expected = model.score(lines)
    assert expected["text"].to_pylist() == lines
    assert expected["tokens"].to_pylist() == [3, 0, 3, 0]
    assert expected["perplexity"].is_null().to_pylist() == [False, True, False, True]
    for column in (
        iter(lines),
        pa.array(["x", *lines])[1:],
        pa.chunked_array([lines[:1], [], lines[1:]], pa.large_string()),
        pa.array(lines).dictionary_encode(),
        pa.array(lines, pa.string_view()),
        pd.Series(lines),
        pd.Series([each if each is not None else math.nan for each in lines], dtype=object),
        pd.Series(lines, dtype="category"),
    ):
        assert model.score(column) == expected
    assert model.score(pa.array([], pa.string())).schema == expected.schema
    assert model.score([None])["perplexity"].to_pylist() == [None]
    for wrong in ([1], ["a", 1], b"a", pa.table({"text": lines})):
        with pytest.raises(lmstore.LmstoreError, match="text"):
            model.total(wrong)


def test_pretokenized_lines_are_cut_as_an_ingest_cuts_them(make_store):
    store = make_store("a b caf\xe9 / abcdefghijklmnopq b")
    model = store.model()
    pieces = ["a", "b", "caf\xe9", "cafe\u0301", "abcdefghijklmnopq", "<s>", "</s>", "<unk>"]
    pieces += [*"    \t\n\r\0\x01\x0b\x7f\x85\xa0\u3000"]

    @given(st.lists(st.lists(st.sampled_from(pieces)).map("".join), max_size=4))
    def check(lines):
        expected = [
            (number, token, token not in pieces[:5] and token != "</s>")
            for number, line in enumerate(lines, 1)
            for sentence in tokens_of(line, store.settings)
            for token in (*sentence, "</s>")
        ]
        found = model.score_tokens(lines).select(["line", "token", "oov"]).to_pydict()
        assert list(zip(*found.values(), strict=True)) == expected

    check()


def test_predict_takes_tokens_and_any_top(make_store):
    store = make_store("One of us. One of them.", pretokenized=None, lowercase=True)
    assert store.model().predict(["One", "of"]) == store.model().predict("one of")
    assert len(rows("predict", store.path, "--top", 10**20)) == 7


def test_generate_streams(make_store):
    command = [*LMSTORE, "generate", make_store(SAM).path, "--count", str(10**12)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline().strip() == b"text"
        child.stdout.close()
        assert child.wait() == 0


def test_samples_follow_the_distribution(make_store):
    model = make_store(SAM).model()
    drawn = Counter(model.generate(20_000, seed=1, prompt="I", max_tokens=1))
    expected = dict(zip(*model.distribution("<s> I").to_pydict().values(), strict=True))
    known = 1 - expected.pop("<unk>")
    for word, probability in expected.items():
        share = drawn[f"I {word}".removesuffix(" </s>")] / 20_000
        assert share == approx(probability / known, abs=0.01)


def test_a_partial_model_draws_the_same_sentences(make_store, monkeypatch):
    monkeypatch.setattr("lmstore.models.stored._TOKENS_PER_QUERY", 0.1)
    store = make_store(SAM)
    for options in ({"seed": 1}, {"seed": 2, "top_k": 2}):
        assert store.model(partial=True).generate(2, **options) == store.model().generate(
            2, **options
        )


def test_a_merged_mixture_keeps_its_ngrams_and_sums_to_one(make_store, tmp_path):
    first, second = make_store("a b c / a b d"), make_store("x y z / x y a", order=2)
    run("mix", first.path, second.path, "--weights", "3,1", "--output", tmp_path / "both.lm")
    live = lmstore.Mixture([first.model(), second.model()], [3, 1])
    merged = lmstore.load_model(tmp_path / "both.lm")
    for word, context in (("c", "a b"), ("z", "y"), ("x", ""), ("new", "")):
        assert merged.probability(word, context) == approx(live.probability(word, context))
    for context in ("", "<s>", "a b", "x y", "new a", "y a"):
        for model in (live, merged):
            assert sum(model.distribution(context)["probability"].to_pylist()) == approx(1)


def test_kenlm_reads_a_merged_mixture_that_is_close_to_the_live_one(wikitext, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    lines = list(filter(str.strip, (wikitext.path.parent / "test.txt").read_text().split("\n")))
    lmstore.ingest(
        tmp_path / "b.duckdb",
        train=write(tmp_path / "b.txt", "\n".join(lines[500:])),
        pretokenized=True,
    )
    live = lmstore.Mixture([wikitext.model(3), lmstore.load_model(tmp_path / "b.duckdb")])
    live.fit(lines[:200]).export(tmp_path / "both.arpa")
    merged = lmstore.load_model(tmp_path / "both.arpa").total(lines[200:500])
    assert merged.perplexity == approx(live.total(lines[200:500]).perplexity, rel=0.02)
    log10 = sum(map(kenlm.Model(str(tmp_path / "both.arpa")).score, lines[200:500]))
    assert log10 == approx(merged.log2_likelihood * math.log10(2), rel=1e-5)


def test_a_merged_model_of_unlike_texts_backs_off_as_srilm_defines(make_store, tmp_path):
    live = lmstore.Mixture(
        [make_store(text, order=2).model() for text in ("a b c / a b d", "x y a / x a y b")]
    )
    live.export(tmp_path / "both.lm")
    merged = lmstore.load_model(tmp_path / "both.lm")
    # Only the first text has "a b", and only the second "a y" and "a </s>".
    listed = "b", "y", "</s>"
    left, lower_left = (
        1 - sum(live.probability(word, context) for word in listed) for context in ("a", "")
    )
    for word in ("c", "x", "a", "new"):
        assert merged.probability(word, "a") == approx(left / lower_left * live.probability(word))
