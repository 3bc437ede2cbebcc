"""Runs an experiment's models, and gives the rows of its results."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from lmstore.errors import EmptyTrain, LmstoreError
from lmstore.experiments import bootstrap
from lmstore.experiments.design import Design
from lmstore.experiments.folds import MOST_AT_ONCE, FoldGroup
from lmstore.experiments.sample import Division, Sample, as_stored, holding_out, keeping_share
from lmstore.models.estimator import Estimator, has_text
from lmstore.models.variants import derived_session, recounted_session, shared_counts
from lmstore.models.vocabulary import VocabularyLimit, with_unknowns
from lmstore.runtime.arrays import Flags
from lmstore.runtime.progress import progress
from lmstore.runtime.workspace import Workspace
from lmstore.schema import DEV, SPLITS, TEST, TRAIN
from lmstore.schema.methods import methods
from lmstore.settings import Settings
from lmstore.storage.connection import another_session

Row = dict[str, Any]
Variant = FoldGroup | float
"""Another training text: train less each of some folds, or a share of train."""


class Choice(NamedTuple):
    """A model, apart from the counts that it is trained on."""

    order: int
    smoothing: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Tuned:
    """The models of one vocabulary, and their rows for dev and test."""

    limit: VocabularyLimit
    models: list[Choice]
    rows: list[Row]


class Grid:
    """An experiment on one snapshot of a store.

    `rows` runs it all. Its steps can also run apart, each on a grid of its own: `tune` for each of
    the `vocabularies`, then `variant_rows` for each of that one's `variants`. What they take and
    give can be pickled, and the results are their rows in that order.
    """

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
        rows, limits = [], self.vocabularies()
        for number, limit in enumerate(limits):
            tuned, variants = self.tune(limit, recount), self.variants(limit)
            rows += tuned.rows
            for done, variant in enumerate(variants, 1):
                progress("Scoring", (number + done / (1 + len(variants))) / len(limits))
                rows += self.variant_rows(tuned, variant)
            progress("Scoring", (number + 1) / len(limits))
        return rows

    def vocabularies(self) -> list[VocabularyLimit]:
        sizes: list[int | None] = [*self._design.vocabulary_size] or [None]
        return [VocabularyLimit(*each) for each in product(self._design.min_count or [1], sizes)]

    def variants(self, limit: VocabularyLimit) -> list[Variant]:
        design = self._design
        # Under a limit each fold has its own vocabulary, so no two can be counted together.
        groups = FoldGroup.all_of(design.folds or 0, design.seed, 1 if limit else MOST_AT_ONCE)
        return [*groups, *sorted(set(design.learning_curve) - {1.0})]

    def tune(self, limit: VocabularyLimit, recount: bool = False) -> Tuned:
        """Picks each model's parameters on dev, and scores it on dev and test."""
        kept = self._kept(as_stored, limit)
        stored = not (limit or recount)
        with (
            another_session(self._session) if stored else self._counted(as_stored, kept) as session
        ):
            models = [
                self._tuned(session, *each)
                for each in product(self._orders, self._design.smoothing)
            ]
            dev: list[Row] = []
            test: list[Row] = []
            if DEV in self._held_out:
                dev = self._scores(session, models, limit, as_stored, DEV)
            if TEST in self._held_out:
                resampling = bootstrap.Bootstrap(session, self._sample.test_sentences(kept))
                test = self._scores(session, models, limit, as_stored, TEST, resampling)
                design = self._design
                resampling.add_intervals(test, _best(dev or test), design.bootstrap, design.seed)
        if dev and dev[best := _best(dev)]["perplexity"] < np.inf:
            for rows in filter(None, (dev, test)):
                rows[best]["chosen"] = True
        return Tuned(limit, models, dev + test)

    def variant_rows(self, tuned: Tuned, variant: Variant) -> list[Row]:
        """The scores of the tuned models when they are trained on another text."""
        if isinstance(variant, FoldGroup):
            return [row for rows in self.fold_rows(tuned, variant) for row in rows]
        division = keeping_share(variant, self._design.seed)
        with self._counted(division, self._kept(division, tuned.limit)) as session:
            return [
                row | {"train_share": variant}
                for split in self._held_out
                for row in self._scores(session, tuned.models, tuned.limit, division, split)
            ]

    def fold_rows(self, tuned: Tuned, group: FoldGroup) -> Iterator[list[Row]]:
        """The `variant_rows` of a group of folds, one fold at a time."""
        order = self._settings.order
        sentences = self._sentences(group.division, self._kept(group.division, tuned.limit))
        with shared_counts(self._session, sentences, order, self._workspace, group.tally) as prefix:
            for fold in group.folds:
                division = holding_out(fold, group.count, group.seed)
                counts = partial(group.rows, prefix, order, fold)
                with derived_session(self._session, order, counts) as session:
                    rows = self._scores(session, tuned.models, tuned.limit, division, TEST)
                yield [row | {"fold": fold, "split": SPLITS[TRAIN]} for row in rows]

    def _kept(self, division: Division, limit: VocabularyLimit) -> Flags | None:
        return limit.kept(self._session, self._sample.sentences(division))

    def _sentences(self, division: Division, kept: Flags | None) -> Iterator[pa.RecordBatch]:
        return with_unknowns(kept, self._sample.sentences(division))

    def _counted(self, division: Division, kept: Flags | None) -> DuckDBPyConnection:
        sentences = self._sentences(division, kept)
        return recounted_session(self._session, sentences, self._settings.order, self._workspace)

    def _tuned(self, session: DuckDBPyConnection, order: int, smoothing: str) -> Choice:
        models = [
            self._estimator(session, Choice(order, smoothing, parameters))
            for parameters in self._design.candidates(smoothing)
        ]
        best = _best([model.evaluate("dev").row() for model in models]) if len(models) > 1 else 0
        return Choice(order, smoothing, models[best].parameters)

    def _estimator(self, session: DuckDBPyConnection, model: Choice) -> Estimator:
        return Estimator(session, self._settings.order, *model)

    def _scores(
        self,
        session: DuckDBPyConnection,
        models: list[Choice],
        limit: VocabularyLimit,
        division: Division,
        split: int,
        resampling: bootstrap.Bootstrap | None = None,
    ) -> list[Row]:
        if not (has_text(session, "train") and has_text(session, SPLITS[split])):
            raise LmstoreError(
                "a fold or a share of train holds no sentence: "
                "use fewer folds, larger shares or more text"
            )
        seen = self._sample.seen_in_train(division, split)
        return [
            (
                resampling.evaluate(estimator) if resampling else estimator.evaluate(SPLITS[split])
            ).row()
            | {
                "fold": None,
                "train_share": 1.0,
                "vocabulary": str(limit),
                "vocabulary_size": estimator.vocabulary_size,
                "chosen": False,
                "parameters": json.dumps(estimator.parameters),
                "seen_in_train": seen,
                **dict.fromkeys(bootstrap.COLUMNS),
            }
            for estimator in (self._estimator(session, model) for model in models)
        ]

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
