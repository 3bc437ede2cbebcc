"""A model whose probabilities come from a store's counts, through the macros in the schema."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from duckdb import DuckDBPyConnection

from lmstore.errors import EmptyTrain, LmstoreError, UsageError, check_choice, check_range
from lmstore.models.evaluation import Evaluation
from lmstore.models.parameters import checked_parameters
from lmstore.models.parts import WHOLE, parts_of
from lmstore.schema import END, SPLITS, START, UNKNOWN
from lmstore.schema.methods import methods
from lmstore.storage.connection import value

IN_VOCABULARY = f"(train_count > 0 or w1 = {UNKNOWN})"
_NGRAMS_PER_PART = 50_000_000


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
                f"make one that has with `lmstore derive --order {order}`"
            )
        self.session, self.order, self.smoothing = session, order, smoothing
        self._store_order = store_order
        self.parameters = checked_parameters(smoothing, parameters, order)
        self.method = methods()[smoothing]
        if not has_text(session, "train"):
            raise EmptyTrain
        if self.method.needs_tuning and not self.parameters:
            self.parameters = {"weights": self._weights_fitted_on_dev()}

    def __repr__(self) -> str:
        given = "".join(f", {name}={number}" for name, number in self.parameters.items())
        return f"<Estimator {self.smoothing}, order {self.order}{given}>"

    @cached_property
    def vocabulary_size(self) -> int:
        """The words of train, </s> and <unk>."""
        return value(
            self.session,
            f"select count(*) from lm_counts_1 where {IN_VOCABULARY} and w1 != {START}",
        )

    def evaluate(self, split: str) -> Evaluation:
        return self.evaluate_each([split])[0]

    def evaluate_each(self, splits: Sequence[str]) -> list[Evaluation]:
        self._check_can_evaluate(splits)
        # Train has all the n-grams but never backs off, so it takes far less memory on its own.
        groups = {"train"} & set(splits), set(splits) - {"train"}
        found = {each.split: each for group in groups if group for each in self._evaluated(group)}
        return [found[split] for split in splits]

    def _evaluated(self, splits: Collection[str]) -> list[Evaluation]:
        is_read = " or ".join(["train_count > 1", *(f"{split}_count > 0" for split in splits)])
        for part in parts_of(self.session, self.order, _NGRAMS_PER_PART, is_read):
            into = (
                "insert into lm_part_sums"
                if part.start
                else "create or replace temp table lm_part_sums as"
            )
            ids = "null, null" if part == WHOLE else f"{part.start}, {part.stop - 1}"
            self.session.execute(f"""
                {into}
                from lm_split_sums({self._scoring(splits)}, {ids})
                where {self._is_this_model}
            """)
        rows = self.session.execute(f"from lm_summaries('lm_part_sums', {self._given})").fetchall()
        return [Evaluation(*row) for row in rows]

    def evaluate_by_sentence(
        self, split: str, sentences: str
    ) -> tuple[Evaluation, list[int], list[float]]:
        """Also each sentence's predictions and log2 likelihood, in the order of their ids.

        `sentences` names a table of dev's or test's sentences, with `id` and `items` (word ids).
        """
        self._check_can_evaluate([split])
        [(*row, predictions, log2_likelihoods)] = self.session.execute(f"""
            with models as materialized (
                from lm_split_models({self._scoring([split])})
                where top = {self.order} and is_prediction
            ),
            model as (from lm_model('models', '{self.smoothing}', {self.order})),
            model_sums as (from lm_sums('models', {[split]}) where {self._is_this_model})
            from lm_summaries('model_sums', {self._given}), (
                select list(predictions order by id), list(log2_likelihood order by id)
                from lm_sentence_scores('{sentences}', 'model', {self.order})
            )
        """).fetchall()
        return Evaluation(*row), predictions, log2_likelihoods

    def backoff_rows(
        self,
        part: range = WHOLE,
        context_ids: Iterable[int] | None = None,
        prune: Sequence[int] = (),
    ) -> str:
        """SQL for the model's rows in back-off form, as schema/model/lm_backoff_rows.sql has them.

        The unigrams are in the first `part`.
        `context_ids` keeps the n-grams whose contexts are made of those words.
        `prune` has a count cut-off for each order from 1, and its last one goes for higher orders.
        """
        if any(prune) and (self.method.scores_only or self.method.gives_zeros):
            raise UsageError(f"{self.smoothing} cannot be pruned: choose another method")
        cutoffs = [*prune, *[prune[-1] if prune else 0] * self._store_order][: self._store_order]
        ids = "null" if context_ids is None else sorted(map(int, context_ids))
        return (
            f"(from lm_backoff_rows('{self.smoothing}', {self.order}, {self._given}, {cutoffs}, "
            f"{part.start}, {part.stop - 1}, {ids}::integer[]) where length > {min(part.start, 1)})"
        )

    @cached_property
    def unseen_backoff(self) -> float:
        """The back-off weight of a context that train lacks."""
        if self.method.top_order_only:
            return 1.0
        return value(self.session, f"from lm_unseen_backoff('{self.smoothing}', {self._given})")

    def _check_can_evaluate(self, splits: Sequence[str]) -> None:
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

    @property
    def _is_this_model(self) -> str:
        return f"top = {self.order} and method_name = '{self.smoothing}'"

    def _scoring(self, splits: Collection[str]) -> str:
        """The arguments of lm_split_models."""
        return f"{sorted(splits)}, {self.order}, '{self.smoothing}', {self._given}"

    @property
    def _given(self) -> str:
        declared = self.method.parameters
        given = (f'"{name}" := {declared[name].literal(x)}' for name, x in self.parameters.items())
        return f"lm_parameters({', '.join(given)})"

    def _weights_fitted_on_dev(self) -> list[float]:
        from lmstore.models.fitting import fit_interpolation

        if not has_text(self.session, "dev"):
            raise LmstoreError(
                f"{self.smoothing} fits its weights on dev, which is empty: "
                "name text with --dev, or give --weights"
            )
        return fit_interpolation(self.session, self.order, self.vocabulary_size)


def has_text(session: DuckDBPyConnection, split: str) -> bool:
    return value(session, f"select {split}_count > 0 from lm_counts_1 where w1 = {END}")
