"""Count cut-offs, and pruning to a size."""

import math
import random

import pytest
from pytest import approx
from support import SAM, run, shared

import lmstore


@pytest.fixture(scope="module")
def lines(wikitext):
    text = (wikitext.path.parent / "test.txt").read_text("utf-8")
    return list(filter(str.strip, text.split("\n")))


def total_after(model, context):
    return sum(model.distribution(context)["probability"].to_pylist())


# From `lmplz -o 3 --prune CUTS` on the lines of valid.txt that are not blank, and then `query`.
@pytest.mark.parametrize(
    ("cuts", "ngrams", "perplexity"),
    [("0,1", [13779, 25231, 18484], 414.9454), ("1,1,2", [9213, 25231, 6855], 392.9897)],
)
def test_cut_offs_give_the_model_of_lmplz(wikitext, lines, tmp_path, cuts, ngrams, perplexity):
    assert wikitext.export(tmp_path / "a.lm", order=3, prune=cuts).ngrams == ngrams
    found = lmstore.load_model(tmp_path / "a.lm").total(lines)
    assert found.perplexity == approx(perplexity, rel=1e-5)


def test_a_size_limit_beats_cut_offs_of_that_size(wikitext, lines, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    stored = wikitext.model(3)
    size = sum(stored.export(tmp_path / "cut.lm", prune=[0, 10]).ngrams)
    by_count = lmstore.load_model(tmp_path / "cut.lm").total(lines).perplexity
    stored.export(tmp_path / "whole.arpa")
    for model in (stored, lmstore.load_model(tmp_path / "whole.arpa")):
        assert sum(model.export(tmp_path / "a.arpa", True, max_ngrams=size).ngrams) == size
        total = lmstore.load_model(tmp_path / "a.arpa").total(lines)
        assert stored.evaluate().perplexity < total.perplexity < by_count
        log10 = sum(map(kenlm.Model(str(tmp_path / "a.arpa")).score, lines))
        assert log10 == approx(total.log2_likelihood * math.log10(2), rel=1e-5)


@pytest.mark.parametrize("smoothing", ["kneser_ney", "witten_bell", "katz", "laplace"])
def test_a_pruned_model_has_its_size_and_sums_to_one(make_store, tmp_path, smoothing):
    chance = random.Random(smoothing)
    text = [chance.choices("abcdefg", range(7, 0, -1), k=chance.randint(1, 6)) for _ in range(80)]
    stored = make_store(" / ".join(map(" ".join, text)), order=4).model(smoothing=smoothing)
    whole = sum(stored.export(tmp_path / "whole.lm").ngrams)
    contexts = [["<s>", *each][:stop][-3:] for each in text[:8] for stop in range(5)] + [["new"]]
    filed = lmstore.load_model(tmp_path / "whole.lm")
    cases = [(model, None, size) for model in (stored, filed) for size in (10, 11, 60, whole - 1)]
    for model, prune, size in [*cases, (stored, "0,1,2", None), (stored, "0,0,1", 30)]:
        written = model.export(tmp_path / "a.lm", True, prune, size)
        assert sum(written.ngrams) == size if size else sum(written.ngrams) < whole
        pruned = lmstore.load_model(tmp_path / "a.lm")
        assert [total_after(pruned, each) for each in contexts] == approx([1] * len(contexts))


def test_dropping_one_ngram_hardly_changes_the_model(wikitext, lines, tmp_path):
    stored = wikitext.model(3)
    size = sum(stored.export(tmp_path / "whole.lm").ngrams)
    stored.export(tmp_path / "a.lm", max_ngrams=size - 1)
    assert lmstore.load_model(tmp_path / "a.lm").total(lines).perplexity == approx(379.2510, 1e-4)


@pytest.mark.parametrize("name", ["srilm-3gram", "cmuclmtk-3gram", "quicklm-turtle"])
def test_other_toolkits_models_are_pruned(tmp_path, name):
    model = lmstore.load_model(shared(f"data/arpa/{name}.arpa"))
    unigrams, *longer = model.export(tmp_path / "whole.lm").ngrams
    size = unigrams + sum(longer) // 2
    assert sum(model.export(tmp_path / "a.arpa", max_ngrams=size).ngrams) == size
    pruned = lmstore.load_model(tmp_path / "a.arpa")
    for sentence in model.generate(10, seed=1):
        assert total_after(pruned, ["<s>", *sentence.split()[:1]]) == approx(1, abs=1e-4)


def test_kenlm_reads_a_model_pruned_to_its_unigrams(make_store, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    assert make_store(SAM).export(tmp_path / "a.arpa", max_ngrams=13).ngrams == [13, 0, 0]
    log2 = lmstore.load_model(tmp_path / "a.arpa").total("I am Sam").log2_likelihood
    assert kenlm.Model(str(tmp_path / "a.arpa")).score("I am Sam") == approx(log2 * math.log10(2))


def test_cut_offs_need_a_store(make_store, tmp_path):
    run("export", make_store(SAM).path, tmp_path / "a.lm", "--prune", "0,1")
    refused = run("export", tmp_path / "a.lm", tmp_path / "b.lm", "--prune", "0,1", code=2)
    assert "use --max-ngrams" in refused.stderr
