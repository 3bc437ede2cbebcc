"""Fits mixture weights to held-out text by expectation maximisation."""

from typing import TYPE_CHECKING

import numpy as np

from lmstore.runtime.arrays import Floats

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_TOLERANCE = 1e-9
_MOST_ROUNDS = 500


def fit_weights(probabilities: Floats, occurrences: Floats | None = None) -> Floats:
    """Weights for the rows, each of which is one model's probability of every prediction.

    NaN means that a model has no say in a prediction, and the others' weights are scaled up to 1.
    """
    present = (~np.isnan(probabilities)).astype(np.float64)
    probabilities = np.nan_to_num(probabilities)
    occurrences = np.ones(probabilities.shape[1]) if occurrences is None else occurrences
    possible = probabilities.any(axis=0)
    probabilities, present, occurrences = (
        probabilities[:, possible],
        present[:, possible],
        occurrences[possible],
    )
    weights = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(_MOST_ROUNDS if possible.any() else 0):
        credit = weights * (probabilities @ (occurrences / (weights @ probabilities)))
        chances = present @ (occurrences / (weights @ present))
        updated = np.divide(credit, chances, out=np.zeros_like(credit), where=chances > 0)
        updated = np.maximum(updated / updated.sum(), 1e-12)
        change, weights = abs(updated - weights).max(), updated
        if change < _TOLERANCE:
            break
    return weights / weights.sum()


def fit_interpolation(
    session: "DuckDBPyConnection", order: int, vocabulary_size: int
) -> list[float]:
    """Jelinek-Mercer's weights."""
    frequencies = [f"coalesce(f{n}, 'nan') as f{n}" for n in range(1, order + 1)]
    query = f"""
        select {", ".join(frequencies)}, sum(dev_count)::double
        from lm_order_frequencies({order})
        group by all
        order by all
    """
    *by_order, occurrences = session.sql(query).fetchnumpy().values()
    uniform = np.full(len(occurrences), 1 / vocabulary_size)
    return fit_weights(np.array([uniform, *by_order]), occurrences)[1:].tolist()
