"""A model whose probabilities come from a store's counts, through the macros in the schema."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from duckdb import DuckDBPyConnection

from lmstore.errors import EmptyTrain, LmstoreError, UsageError, check_choice, check_range
from lmstore.models.evaluation import Evaluation
from lmstore.models.parameters import checked_parameters
from lmstore.schema import END, SPLITS, START, UNKNOWN
from lmstore.schema.methods import methods
from lmstore.storage.connection import value, within_memory


class Estimator:
    """One method at one order, over the counts that a session sees. It loads no arrays."""

    def __init__(
        self,
        session: DuckDBPyConnection,
        store_order: int,
        order: int,
        smoothing: str,
        parameters: Mapping[str, Any],
    ) -> None:
        check_range("order", order, 1)
        if order > store_order:
            raise LmstoreError(
                f"the store has order {store_order}, so it has no model of order {order}: "
                f"ingest into a new store with --order {order}"
            )
        self.session, self.order, self.smoothing = session, order, smoothing
        self.parameters = checked_parameters(smoothing, parameters, order)
        self.method = methods()[smoothing]
        if not has_text(session, "train"):
            raise EmptyTrain
        if self.method.needs_tuning and not self.parameters:
            self.parameters = {"weights": self._weights_fitted_on_dev()}

    def rows(self, scope: str, context_ids: Iterable[int] = ()) -> str:
        """SQL for the model's rows in a scope of lm_model."""
        ids = ", ".join(map(str, context_ids))
        return (
            f"lm_model_{self.smoothing}({self.order}, '{scope}', context_words := "
            f"[{ids}]::integer[]{self._arguments})"
        )

    def evaluate(self, split: str) -> Evaluation:
        return self.evaluate_each([split])[0]

    def evaluate_each(self, splits: Sequence[str]) -> list[Evaluation]:
        if self.method.scores_only:
            raise UsageError(
                f"{self.smoothing} gives scores for ranking and has no perplexity: "
                "choose another method"
            )
        for split in splits:
            check_choice("split", split, SPLITS)
            if not has_text(self.session, split):
                raise LmstoreError(
                    f"the {split} split is empty: ingest more text, or name some with --{split}"
                )
        scopes = set(splits)
        if {"dev", "test"} <= scopes:
            scopes ^= {"dev", "test", "held_out"}
        found: dict[str, Evaluation] = {}
        for scope in scopes:
            query = f"from lm_evaluate_{self.smoothing}({self.order}, '{scope}'{self._arguments})"
            found |= self._evaluations(query)
        return [found[split] for split in splits]

    def evaluate_by_sentence(self, split: str, sentences: str) -> tuple[Evaluation, dict[str, Any]]:
        """With the columns of lm_sentence_scores, for a table that holds the split's sentences."""
        self._run(
            f"create or replace temp table split_rows as from {self.rows(split)} "
            f"where length = 0 or lm_is_prediction(length, w1, {self.order})"
        )
        evaluations = self._evaluations(f"from lm_evaluate('split_rows', {self.order}, '{split}')")
        scores = self.session.sql(
            f"from lm_sentence_scores('{sentences}', 'split_rows', {self.order})"
        )
        return evaluations[split], within_memory(self.session, scores.fetchnumpy)

    def _evaluations(self, query: str) -> dict[str, Evaluation]:
        return {
            split: Evaluation(split, self.order, self.smoothing, *metrics)
            for split, *metrics in self._run(query)
        }

    def _run(self, query: str) -> list[Any]:
        return within_memory(self.session, lambda: self.session.execute(query).fetchall())

    @cached_property
    def vocabulary_size(self) -> int:
        """The words of train, </s> and <unk>."""
        return value(
            self.session,
            f"select count(*) from lm_counts_1 where {IN_VOCABULARY} and w1 != {START}",
        )

    @property
    def _arguments(self) -> str:
        # Every value is a checked number. In quotes, DuckDB does not take it for a decimal.
        return "".join(
            f", {name} := '{number}'::double{'[]' * isinstance(number, list)}"
            for name, number in self.parameters.items()
        )

    def _weights_fitted_on_dev(self) -> list[float]:
        from lmstore.models.fitting import fit_interpolation

        if not has_text(self.session, "dev"):
            raise LmstoreError(
                f"{self.smoothing} fits its weights on dev, which is empty: "
                "name text with --dev, or give --weights"
            )
        return fit_interpolation(self.session, self.order, self.vocabulary_size)


IN_VOCABULARY = f"(train_count > 0 or w1 = {UNKNOWN})"


def has_text(session: DuckDBPyConnection, split: str) -> bool:
    return value(session, f"select {split}_count > 0 from lm_counts_1 where w1 = {END}")
