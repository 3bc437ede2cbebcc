"""Scoring, prediction, generation, spelling, ARPA files and mixtures."""

import gzip
import math

import numpy as np
import pyarrow.parquet as pq
import pytest
from pytest import approx
from support import SAM, rows, run, shared, texts, write

import lmstore

SMALL_ARPA = "\\data\\\nngram  1=   3\n\n\\1-grams:\n-99 <s>\n-0.30103 a\n-0.30103 </s>\n\\end\\\n"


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


def test_kenlm_reads_our_arpa(wikitext, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    lines = [
        line
        for line in (wikitext.path.parent / "test.txt").read_text("utf-8").split("\n")
        if line.strip()
    ]
    for smoothing in ("kneser_ney", "katz", "laplace"):
        model = wikitext.model(3, smoothing)
        model.export(tmp_path / "model.arpa", replace=True)
        theirs = kenlm.Model(str(tmp_path / "model.arpa"))
        log10 = sum(score for line in lines for score, *_ in theirs.full_scores(line))
        assert 10 ** (-log10 / (241211 + 2891)) == approx(model.evaluate().perplexity, rel=1e-5)


def test_srilm_arpa_scores_as_in_kenlm():
    [total] = rows(
        "score",
        shared("data/arpa/srilm-3gram.arpa"),
        shared("data/arpa/srilm-3gram.train.txt"),
        "--total",
    )
    assert (total["perplexity"], total["perplexity_known"]) == approx(
        (5.165272, 9.089192), rel=1e-5
    )
    assert (total["oov"], total["tokens"] + total["sentences"]) == (415, 1096)


@pytest.mark.parametrize("name", ["srilm-3gram", "cmuclmtk-3gram", "quicklm-turtle"])
def test_other_toolkits_arpa_files_load(name):
    model = lmstore.load_model(shared(f"data/arpa/{name}.arpa"))
    assert model.order == 3
    assert len(model.predict("", top=3)) == 3
    assert model.total(filter(None, model.generate(count=20, seed=1))).oov == 0


@pytest.mark.parametrize(
    "text", [SMALL_ARPA, "\ufeffA preamble\r\n" + SMALL_ARPA.replace("\n", "\r\n").rstrip()]
)
def test_a_loosely_written_arpa_file(tmp_path, text):
    (tmp_path / "a.lm").write_text(text, "utf-8", newline="")
    assert lmstore.load_model(tmp_path / "a.lm").total(["a"]).perplexity == approx(2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\\n", "", "line 7 .* cut short"),
        ("-0.30103 a", "oops a", "line 6 .* 'oops' is not a number"),
        ("-0.30103 a", "nan a", "line 6 .* not a number"),
        ("-0.30103 a", "-0.30103", "line 6 .* 1 word"),
        ("-0.30103 </s>", "-0.30103 a", "line 7 .* already among the 1-grams"),
        ("-0.30103 a\n", "", "line 7 .* 3 declared"),
        ("\\data\\", "", "neither a store nor an ARPA file"),
    ],
)
def test_a_malformed_arpa_file_names_its_line(tmp_path, old, new, message):
    (tmp_path / "a.arpa").write_text(SMALL_ARPA.replace(old, new))
    with pytest.raises(lmstore.LmstoreError, match=message):
        lmstore.load_model(tmp_path / "a.arpa")


def test_arpa_words_in_either_unicode_form(tmp_path):
    words = "-1 caf\u00e9\n-2 cafe\u0301\n-3 the\u0301\n"
    text = SMALL_ARPA.replace("   3", "5").replace("-0.30103 a\n", words)
    model = lmstore.load_model(write(tmp_path / "a.arpa", text))
    assert [model.probability(word) for word in ("caf\u00e9", "th\u00e9")] == approx([0.1, 0.001])

    mixed = text.replace("5\n", "5\nngram 2=1\n").replace(
        "\\end", "\\2-grams:\n-1 <s> th\u00e9\n\\end"
    )
    with pytest.raises(lmstore.LmstoreError, match=r"line 12 .* 'thé' .* another Unicode form"):
        lmstore.load_model(write(tmp_path / "a.arpa", mixed))
    (tmp_path / "a.arpa").write_bytes(text.encode("latin-1", "ignore"))
    with pytest.raises(lmstore.LmstoreError, match="convert the model to UTF-8"):
        lmstore.load_model(tmp_path / "a.arpa")


def test_no_output_replaces_a_store(make_store):
    store, other = make_store("a b"), make_store("c d")
    for path in (store.path, other.path):
        for output in (store.model().export, store.report):
            with pytest.raises(lmstore.LmstoreError, match="is a store"):
                output(path, replace=True)
    assert (texts(store.path), texts(other.path)) == (["a b"], ["c d"])


def test_mix_knows_an_arpa_file_by_its_content(make_store, tmp_path):
    models = make_store("a b / a a").path, write(tmp_path / "small.lm", SMALL_ARPA)
    found = rows("mix", *models, "--order", 2, "--tune", write(tmp_path / "dev.txt", "a a"))
    assert sum(row["weight"] for row in found[:2]) == approx(1)


def test_arpa_text_is_pretokenized_unless_options_are_given(tmp_path):
    path = write(tmp_path / "a.arpa", SMALL_ARPA)
    assert rows("score", path, stdin="A, a")[0]["oov"] == 1
    assert rows("score", path, "--lowercase", "--no-punctuation", stdin="A, a")[0]["oov"] == 0


def test_arpa_with_an_empty_order(make_store, tmp_path):
    model = make_store("a / b", order=5).model()
    model.export(tmp_path / "a.arpa")
    assert lmstore.load_model(tmp_path / "a.arpa").total(["a b"]).perplexity == approx(
        model.total(["a b"]).perplexity
    )


def test_counts_export(make_store, tmp_path):
    store = make_store("a a", test="a", order=2)
    run("export", store.path, tmp_path / "all.counts.gz")
    lines = gzip.decompress((tmp_path / "all.counts.gz").read_bytes()).decode().splitlines()
    assert sorted(lines) == ["</s>\t2", "<s>\t2", "<s> a\t2", "a\t3", "a </s>\t2", "a a\t1"]
    store.export(tmp_path / "test.parquet", split="test")
    assert pq.read_table(tmp_path / "test.parquet")["count"].to_pylist() == [1] * 5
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


def test_an_arpa_export_that_spills_is_the_same(wikitext, tmp_path):
    wikitext.export(tmp_path / "whole.arpa", order=3)
    with lmstore.open(wikitext.path) as store:
        model = store.model(order=3)
        model.estimator.session.execute("set debug_force_external = true")
        model.export(tmp_path / "spilled.arpa")
    whole, spilled = (
        lmstore.load_model(tmp_path / f"{name}.arpa") for name in ("whole", "spilled")
    )
    lines = (wikitext.path.parent / "test.txt").read_text("utf-8").split("\n")[:300]
    assert spilled.total(lines).perplexity == approx(whole.total(lines).perplexity)


def test_a_model_that_nearly_fits_the_budget_is_evaluated(store, tmp_path):
    words = np.random.default_rng(0).zipf(1.2, (180_000, 20)) % 200_000
    np.savetxt(tmp_path / "a.txt", words, "%d")
    lmstore.ingest(store, tmp_path / "a.txt", pretokenized=True)
    ample, tight = (
        [row["perplexity"] for row in rows("evaluate", store, "--smoothing", "katz", *budget)]
        for budget in ([], ["--memory", "500MB"])
    )
    assert tight == approx(ample, rel=1e-9)
