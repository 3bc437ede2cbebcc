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
