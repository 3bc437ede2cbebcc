"""How well a model predicts a text."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Evaluation:
    """A row of the `evaluation` view."""

    split: str | None
    n: int
    smoothing: str
    sentences: int
    tokens: int
    oov: int
    zero_probability: int
    log2_likelihood: float
    cross_entropy: float | None
    perplexity: float | None
    perplexity_known: float | None
    note: str | None = None

    def row(self) -> dict[str, Any]:
        return asdict(self)


def cross_entropy(log2_likelihood: Any, predictions: Any) -> Any:
    """Bits per prediction, for numbers or arrays: lm_cross_entropy, outside SQL."""
    return (0.0 - log2_likelihood) / predictions


def perplexity(log2_likelihood: Any, predictions: Any) -> Any:
    """2 to the power of the cross-entropy, for numbers or arrays: lm_perplexity, outside SQL."""
    import numpy as np

    with np.errstate(over="ignore"):
        return np.exp2(cross_entropy(log2_likelihood, predictions))
