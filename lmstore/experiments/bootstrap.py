"""Bootstrap intervals for perplexities, over the test sentences."""

import numpy as np

from lmstore.runtime.arrays import Floats
from lmstore.text.hashing import mix


def resampled_perplexities(
    log2_likelihoods: Floats, predictions: Floats, rounds: int, seed: int
) -> Floats:
    """A row for each model, and a column for each round. All models see the same resamples.

    The draws are our own arithmetic, since NumPy's generators may change between versions.
    """
    size = len(predictions)
    impossible = np.isinf(log2_likelihoods.sum(axis=1))
    columns = np.vstack([np.where(impossible[:, None], 0, log2_likelihoods), predictions])
    counters = mix(np.arange(size, dtype=np.uint64))
    sums = np.empty((len(columns), rounds))
    for number, salt in enumerate(
        mix(np.arange(rounds, dtype=np.uint64) ^ mix(np.array([seed], np.uint64)))
    ):
        picks = (counters * (salt | np.uint64(1)) >> 32) * np.uint64(size) >> 32
        sums[:, number] = columns @ np.bincount(picks.view(np.int64), minlength=size).astype(
            np.float64
        )
    return np.where(impossible[:, None], np.inf, np.exp2(-sums[:-1] / sums[-1]))


def interval(samples: Floats) -> tuple[float, float]:
    """The central 95%."""
    low, high = np.quantile(samples, [0.025, 0.975], method="inverted_cdf")
    return float(low), float(high)
