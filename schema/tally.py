"""Which counts to take of each n-gram, and the tables that hold them."""

from dataclasses import dataclass

from . import SPLITS, TRAIN


@dataclass(frozen=True)
class Tally:
    labels: tuple[str, ...]
    """Each sentence's `split_id` is a place in these, and each of them gets a count."""
    models: dict[str, tuple[int, ...]]
    """The labels that each model trains on. Each model gets a continuation count."""

    def count_columns(self, n: int, order: int) -> list[str]:
        return [f"{name}_count" for name in (*self.labels, *(self.models if n < order else ()))]

    @property
    def once_columns(self) -> list[str]:
        """An n-gram that occurs once needs no counts: only its label, if there is a choice."""
        return ["label"] if len(set().union(*self.models.values())) > 1 else []

    def tables(self, order: int) -> dict[str, tuple[int, list[str]]]:
        """By the suffix of its name, each table's number of words and its other columns."""
        tables = {"1": (1, self.count_columns(1, order))}
        for n in range(2, order + 1):
            tables[f"{n}_more"] = n, self.count_columns(n, order)
            tables[f"{n}_once"] = n, self.once_columns
        return tables


BY_SPLIT = Tally(SPLITS, {"continuation": (TRAIN,)})


def word_columns(n: int) -> list[str]:
    return [f"w{place}" for place in range(1, n + 1)]
