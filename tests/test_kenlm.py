"""KenLM's values for the generated corpus, so that exactness is checked in every clone.

They come from KenLM at commit 4cb443e: `lmplz -o ORDER [--prune ...]` on train, and `query` on
test. It computes in single precision.
"""

import pytest
from generated import corpus
from pytest import approx
from support import write

import lmstore

TRAIN, TEST = corpus()


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    train, test = (
        write(folder / name, "\n".join(lines)) for name, lines in [("a", TRAIN), ("b", TEST)]
    )
    lmstore.ingest(folder / "store.duckdb", train=train, test=test, order=5, pretokenized=True)
    with lmstore.open(folder / "store.duckdb") as store:
        yield store


@pytest.mark.parametrize(
    ("order", "prune", "ngrams", "perplexity", "known", "oov"),
    [
        (2, None, [1504, 17163], 75.180511, 69.830621, 95),
        (3, None, [1504, 17163, 27889], 70.746460, 65.615627, 95),
        (4, None, [1504, 17163, 27889, 29507], 71.298798, 66.138299, 95),
        (5, None, [1504, 17163, 27889, 29507, 27097], 71.357716, 66.195105, 95),
        (3, "0,1,1", [1504, 4301, 2575], 71.287613, 66.278446, 95),
        (3, "0,0,2", [1504, 17163, 1100], 72.555669, 67.371688, 95),
        (4, "1,1,2", [1070, 4301, 1100, 382], 70.730004, 62.639893, 170),
    ],
)
def test_models_are_kenlms(generated, tmp_path, order, prune, ngrams, perplexity, known, oov):
    results = [] if prune else [generated.model(order).evaluate("test")]
    for name in ("m.lm", "m.arpa"):
        assert list(generated.export(tmp_path / name, order=order, prune=prune).ngrams) == ngrams
        results.append(lmstore.load_model(tmp_path / name).total(TEST))
    for result in results:
        assert (result.perplexity, result.perplexity_known) == approx((perplexity, known), rel=1e-5)
        assert result.oov == oov
