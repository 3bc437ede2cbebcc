"""Bootstrap intervals for perplexities, over the test sentences."""

from typing import Any

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from lmstore.models.estimator import Estimator
from lmstore.models.evaluation import Evaluation, perplexity
from lmstore.runtime.arrays import Floats, Keys
from lmstore.storage.bulk import insert
from lmstore.text.hashing import mix

COLUMNS = ("perplexity_low", "perplexity_high", "difference", "difference_low", "difference_high")


class Bootstrap:
    """Keeps each test sentence's score under each model that it evaluates."""

    def __init__(self, session: DuckDBPyConnection, sentences: pa.Table) -> None:
        session.execute("create temp table test_sentences (id bigint, items integer[])")
        insert(session, "test_sentences", sentences)
        self._predictions = np.empty(0)
        self._log2_likelihoods: list[Floats] = []

    def evaluate(self, model: Estimator) -> Evaluation:
        evaluation, predictions, scores = model.evaluate_by_sentence("test", "test_sentences")
        self._predictions = np.array(predictions)
        self._log2_likelihoods.append(np.array(scores))
        return evaluation

    def add_intervals(self, rows: list[dict[str, Any]], best: int, rounds: int, seed: int) -> None:
        """Fills in COLUMNS of these rows, which are in the order of the models."""
        samples = self._resampled_perplexities(rounds, seed)
        for row, own in zip(rows, samples, strict=True):
            row["perplexity_low"], row["perplexity_high"] = _interval(own)
            if rows[best]["perplexity"] < np.inf:
                row["difference"] = row["perplexity"] - rows[best]["perplexity"]
                row["difference_low"], row["difference_high"] = _interval(own - samples[best])

    def _resampled_perplexities(self, rounds: int, seed: int) -> Floats:
        """A row for each model, and a column for each round. All models see the same resamples.

        The draws are our own arithmetic, since NumPy's generators may change between versions.
        """
        log2_likelihoods, predictions = np.array(self._log2_likelihoods), self._predictions
        size = len(predictions)
        impossible = np.isinf(log2_likelihoods.sum(axis=1))[:, None]
        columns = np.vstack([np.where(impossible, 0, log2_likelihoods), predictions])
        counters = mix(np.arange(size, dtype=np.uint64))

        def resampled_sums(salt: Keys) -> Floats:
            picks = counters * (salt | np.uint64(1))
            picks >>= 32
            picks *= np.uint64(size)
            picks >>= 32
            return columns @ np.bincount(picks.view(np.int64), minlength=size).astype(np.float64)

        salts = mix(np.arange(rounds, dtype=np.uint64) ^ mix(np.array([seed], np.uint64)))
        sums = np.transpose([resampled_sums(salt) for salt in salts])
        return np.where(impossible, np.inf, perplexity(sums[:-1], sums[-1]))


def _interval(samples: Floats) -> tuple[float, float]:
    """The central 95%."""
    low, high = np.quantile(samples, [0.025, 0.975], method="inverted_cdf")
    return float(low), float(high)
