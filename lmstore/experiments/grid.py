"""Runs an experiment's models, and gives the rows of its results."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from lmstore.counting.tables import count_temporarily, shadow_counts
from lmstore.counting.tally import BY_SPLIT, Tally
from lmstore.errors import EmptyTrain, LmstoreError
from lmstore.experiments import bootstrap
from lmstore.experiments.design import Design
from lmstore.experiments.folds import MOST_AT_ONCE, FoldGroup
from lmstore.experiments.sample import Division, Sample, as_stored, holding_out, keeping_share
from lmstore.models.estimator import Estimator, has_text
from lmstore.models.evaluation import Evaluation
from lmstore.models.vocabulary import VocabularyLimit, with_unknowns
from lmstore.runtime.arrays import Flags
from lmstore.runtime.progress import progress
from lmstore.runtime.workspace import Workspace
from lmstore.schema import DEV, SPLITS, TEST, TRAIN
from lmstore.schema.methods import methods
from lmstore.settings import Settings

Row = dict[str, Any]


class Grid:
    def __init__(
        self, session: DuckDBPyConnection, settings: Settings, design: Design, workspace: Workspace
    ) -> None:
        self._session, self._settings, self._design = session, settings, design
        self._workspace = workspace
        self._orders = design.orders or [settings.order]
        if max(self._orders) > settings.order:
            raise LmstoreError(
                f"experiment.orders: the store has order {settings.order}, not "
                f"{max(self._orders)}: lower it, or build a store with --order"
            )
        self._sample = Sample(session, settings, workspace)
        self._held_out = [
            split for split in (DEV, TEST) if len(self._sample.hashes(as_stored, split))
        ]
        self._check_has_text()

    def rows(self, recount: bool) -> list[Row]:
        """With `recount`, no stored count is used, even for the full vocabulary."""
        design = self._design
        sizes: list[int | None] = [*design.vocabulary_size] or [None]
        limits = [
            VocabularyLimit(count, size) for count, size in product(design.min_count or [1], sizes)
        ]
        rows = []
        for number, limit in enumerate(limits):
            # An earlier vocabulary leaves its own counts in the place of the stored ones.
            kept = self._recount(as_stored, limit) if limit or recount or number > 0 else None
            for step, row in enumerate(self._rows_for(limit, kept), 1):
                rows.append(row)
                progress("Scoring", (number + step / self._steps) / len(limits))
        return rows

    @property
    def _steps(self) -> int:
        design = self._design
        per_model = len(self._held_out) * (1 + len(design.learning_curve)) + (design.folds or 0)
        return per_model * len(self._orders) * len(design.smoothing)

    def _rows_for(self, limit: VocabularyLimit, kept: Flags | None) -> Iterator[Row]:
        models = [self._tuned(*each) for each in product(self._orders, self._design.smoothing)]
        yield from self._held_out_rows(models, limit, kept)
        yield from self._fold_rows(models, limit)
        yield from self._learning_curve_rows(models, limit)

    def _held_out_rows(
        self, models: list[Estimator], limit: VocabularyLimit, kept: Flags | None
    ) -> Iterator[Row]:
        """Rows are given as they are scored, and completed once all are."""
        dev: list[Row] = []
        test: list[Row] = []
        if DEV in self._held_out:
            yield from _noted(self._scores(models, limit, as_stored, DEV), dev)
        if TEST in self._held_out:
            resampling = bootstrap.Bootstrap(self._session, self._sample.test_sentences(kept))
            yield from _noted(
                self._scores(models, limit, as_stored, TEST, resampling.evaluate), test
            )
            design = self._design
            resampling.add_intervals(test, _best(dev or test), design.bootstrap, design.seed)
        if dev and dev[best := _best(dev)]["perplexity"] < np.inf:
            for rows in filter(None, (dev, test)):
                rows[best]["chosen"] = True

    def _fold_rows(self, models: list[Estimator], limit: VocabularyLimit) -> Iterator[Row]:
        count, seed, order = self._design.folds or 0, self._design.seed, self._settings.order
        # Under a limit each fold has its own vocabulary, so no two can be counted together.
        for group in FoldGroup.all_of(count, seed, 1 if limit else MOST_AT_ONCE):
            self._count(group.division, limit, group.tally)
            for fold in group.folds:
                shadow_counts(self._session, order, partial(group.rows, "recounted", order, fold))
                for row in self._scores(models, limit, holding_out(fold, count, seed), TEST):
                    yield row | {"fold": fold, "split": SPLITS[TRAIN]}

    def _learning_curve_rows(
        self, models: list[Estimator], limit: VocabularyLimit
    ) -> Iterator[Row]:
        for share in sorted(set(self._design.learning_curve) - {1.0}):
            division = keeping_share(share, self._design.seed)
            self._recount(division, limit)
            for split in self._held_out:
                yield from (
                    row | {"train_share": share}
                    for row in self._scores(models, limit, division, split)
                )

    def _recount(self, division: Division, limit: VocabularyLimit) -> Flags | None:
        kept = self._count(division, limit, BY_SPLIT)
        shadow_counts(self._session, self._settings.order, "from recounted_{}".format)
        return kept

    def _count(self, division: Division, limit: VocabularyLimit, tally: Tally) -> Flags | None:
        """Returns the words that the limit kept."""
        kept = limit.kept(self._session, self._sample.sentences(division))
        sentences = with_unknowns(kept, self._sample.sentences(division))
        count_temporarily(
            self._session, "recounted", sentences, self._settings.order, self._workspace, tally
        )
        return kept

    def _tuned(self, order: int, smoothing: str) -> Estimator:
        models = [
            self._model(order, smoothing, each) for each in self._design.candidates(smoothing)
        ]
        return (
            models[_best([model.evaluate("dev").row() for model in models])]
            if len(models) > 1
            else models[0]
        )

    def _model(self, order: int, smoothing: str, parameters: dict[str, Any]) -> Estimator:
        return Estimator(self._session, self._settings.order, order, smoothing, parameters)

    def _scores(
        self,
        models: list[Estimator],
        limit: VocabularyLimit,
        division: Division,
        split: int,
        evaluate: Callable[[Estimator], Evaluation] | None = None,
    ) -> Iterator[Row]:
        if not (has_text(self._session, "train") and has_text(self._session, SPLITS[split])):
            raise LmstoreError(
                "a fold or a share of train holds no sentence: "
                "use fewer folds, larger shares or more text"
            )
        seen = self._sample.seen_in_train(division, split)
        for tuned in models:
            # A new estimator, since the counts may have changed under the tuned one.
            model = self._model(tuned.order, tuned.smoothing, tuned.parameters)
            evaluation = evaluate(model) if evaluate else model.evaluate(SPLITS[split])
            yield evaluation.row() | {
                "fold": None,
                "train_share": 1.0,
                "vocabulary": str(limit),
                "vocabulary_size": model.vocabulary_size,
                "chosen": False,
                "parameters": json.dumps(model.parameters),
                "seen_in_train": seen,
                **dict.fromkeys(bootstrap.COLUMNS),
            }

    def _check_has_text(self) -> None:
        design = self._design
        if not len(self._sample.hashes(as_stored, TRAIN)):
            raise EmptyTrain
        if not self._held_out and not design.folds:
            raise LmstoreError(
                "dev and test are both empty: name text with --dev or --test, or set folds"
            )
        for smoothing in design.smoothing if DEV not in self._held_out else ():
            first, *others = design.candidates(smoothing)
            if others or (methods()[smoothing].needs_tuning and not first):
                raise LmstoreError(
                    f"{smoothing} is to be tuned on dev, which is empty: "
                    "ingest text with --dev, or give each parameter one value"
                )


def _best(rows: list[Row]) -> int:
    """The first with the lowest perplexity, rounded so that noise in the sums cannot choose."""
    return min(range(len(rows)), key=lambda place: float(f"{rows[place]['perplexity']:.9g}"))


def _noted(rows: Iterator[Row], seen: list[Row]) -> Iterator[Row]:
    for row in rows:
        seen.append(row)
        yield row
