"""ARPA files, in and out."""

import gzip
import math
import random

import pytest
from pytest import approx
from support import SAM, rows, run, shared, write

import lmstore

SMALL_ARPA = "\\data\\\nngram  1=   3\n\n\\1-grams:\n-99 <s>\n-0.30103 a\n-0.30103 </s>\n\\end\\\n"
ODD_WORDS = [
    *(f"a{each}b" for each in "\xa0\x85\x1c\x01\x7f\xad\u2028\u3000\ufeff\\"),
    *("caf\xe9", "cafe\u0301", "the\u0301", "\xa0", "\\end\\", "#", "-1", "<UNK>", "x" * 70),
]


def arpa_text(*sections):
    counts = "".join(f"ngram {n}={len(lines)}\n" for n, lines in enumerate(sections, 1))
    bodies = (f"\n\\{n}-grams:\n" + "\n".join(lines) + "\n" for n, lines in enumerate(sections, 1))
    return f"\\data\\\n{counts}{''.join(bodies)}\n\\end\\\n"


def log10_scores(model, lines):
    return [log2 * math.log10(2) for log2 in model.score(lines)["log2_likelihood"].to_pylist()]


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
        ("-0.30103 </s>", "-0.30103 a", "has no </s>"),
        ("-0.30103 a\n", "", "line 7 .* 3 declared"),
        ("\\data\\", "", "neither a store nor an ARPA file"),
    ],
)
def test_a_malformed_arpa_file_names_its_line(tmp_path, old, new, message):
    (tmp_path / "a.arpa").write_text(SMALL_ARPA.replace(old, new))
    with pytest.raises(lmstore.LmstoreError, match=message):
        lmstore.load_model(tmp_path / "a.arpa")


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


def test_mix_knows_an_arpa_file_by_its_content(make_store, tmp_path):
    models = make_store("a b / a a").path, write(tmp_path / "small.lm", SMALL_ARPA)
    found = rows("mix", *models, "--order", 2, "--tune", write(tmp_path / "dev.txt", "a a"))
    assert sum(row["weight"] for row in found[:2]) == approx(1)


@pytest.mark.parametrize("seed", range(6))
def test_odd_words_and_entries_score_as_in_kenlm(tmp_path, seed):
    kenlm = pytest.importorskip("kenlm")
    chance = random.Random(seed)
    # Some have no <unk>, and some n-grams are listed twice or lack their suffix.
    words = [*ODD_WORDS, "<unk>"] if seed % 2 else [each for each in ODD_WORDS if each != "<UNK>"]
    unigrams = ["<s>", "</s>", *words]
    bigrams = [
        f"{chance.choice(['<s>', *words])} {chance.choice(unigrams[1:])}" for _ in range(300)
    ]
    trigrams = [f"{gram} {chance.choice(words)}" for gram in bigrams[:40] if "</s>" not in gram]

    def listed(grams, backoff):
        return [
            f"{-3 * chance.random():.4f}\t{gram}" + f"\t{-chance.random():.3e}" * backoff
            for gram in grams
        ]

    path = tmp_path / "odd.arpa"
    path.write_bytes(
        arpa_text(listed(unigrams, 1), listed(bigrams, 1), listed(trigrams, 0)).encode()
    )
    lines = [" ".join(chance.choices([*ODD_WORDS, "th\xe9"], k=8)) for _ in range(200)]
    lines += [gram.removeprefix("<s> ") for gram in trigrams]
    expected = approx(list(map(kenlm.Model(str(path)).score, lines)), rel=1e-5)
    model = lmstore.load_model(path)
    assert log10_scores(model, lines) == expected
    for name in ("copy.lm", "copy.arpa"):
        model.export(tmp_path / name)
        assert log10_scores(lmstore.load_model(tmp_path / name), lines) == expected


def test_the_first_of_two_entries_counts():
    found = rows("score", *(shared(f"cases/files/end-twice.{each}") for each in ("arpa", "txt")))
    assert [row["log2_likelihood"] for row in found] == approx([-1.99316, -1.32877], abs=1e-5)


def test_a_context_that_is_not_listed_backs_off(tmp_path):
    unigrams = ["-99 <s> -0.1", "-0.5 a -0.2", "-0.6 b -0.3", "-0.7 </s>"]
    path = write(tmp_path / "a.arpa", arpa_text(unigrams, [], [], ["-0.05 <s> a b </s>"]))
    expected = (-0.1 - 0.5) + (-0.2 - 0.6) - 0.05
    assert log10_scores(lmstore.load_model(path), ["a b"]) == approx([expected])


def test_words_that_are_not_utf_8_are_read_by_byte(tmp_path):
    text = arpa_text(["-99 <s>", "-1 th\xe9", "-1 </s>"], ["-0.5 th\xe9 </s>"])
    (tmp_path / "a.arpa").write_bytes(text.encode("latin-1"))
    assert log10_scores(lmstore.load_model(tmp_path / "a.arpa"), ["th\xe9"]) == approx([-1.5])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"mmap lm http://kheafield.com/code format version 5\n\0\0", "KenLM binary"),
        (b"Trie Language Model\3\0", "Sphinx binary"),
        (b"\x11\0\0\0Darpa Trigram LM\0", "Sphinx binary"),
        (b"iARPA\n\n" + SMALL_ARPA.encode(), "IRSTLM iARPA"),
        (b"blmt 3 10 20\n", "IRSTLM binary"),
        (b"", "neither a store nor an ARPA file"),
        (arpa_text(["-1 </s>"], ["-1 a </s>"]).encode(), "line 9 .* 'a' is not among the 1-grams"),
        (SMALL_ARPA.encode().replace(b"-99", b"\xff9"), "line 5 .* not a number"),
    ],
)
def test_a_file_that_is_no_model_is_named(tmp_path, content, message):
    (tmp_path / "model.bin").write_bytes(content)
    with pytest.raises(lmstore.LmstoreError, match=message):
        lmstore.load_model(tmp_path / "model.bin")


def test_a_damaged_compressed_file_is_an_error(tmp_path):
    (tmp_path / "a.arpa.gz").write_bytes(gzip.compress(SMALL_ARPA.encode())[:-12])
    with pytest.raises(lmstore.LmstoreError, match="not a whole gz file"):
        lmstore.load_model(tmp_path / "a.arpa.gz")


def test_an_order_that_stock_kenlm_cannot_read_is_noted(make_store, tmp_path):
    store = make_store(SAM, order=7)
    assert "orders 2 to 6" in run("export", store.path, tmp_path / "7.arpa").stderr
    for order, is_noted in ((1, True), (2, False), (6, False)):
        notes = store.export(tmp_path / f"{order}.arpa", order=order).notes()
        assert ("KenLM" in notes[-1]) == is_noted


def test_a_word_that_arpa_would_take_for_unknown_is_noted(make_store, tmp_path):
    assert "<UNK>" in make_store("a <UNK>").export(tmp_path / "a.arpa").notes()[-1]
