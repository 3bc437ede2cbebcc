"""Scores lines of text with anything that can give each token a probability."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar, Unpack

import numpy as np
import pyarrow as pa

from lmstore.errors import LmstoreError
from lmstore.filtering.options import ScoreOptions
from lmstore.models.evaluation import Evaluation, cross_entropy, perplexity
from lmstore.models.lexicon import Lexicon
from lmstore.models.lmfile import Description
from lmstore.models.sentences import Lines, Sentences, batches_of, sentences_of
from lmstore.runtime.arrays import Floats, Ints, offsets_of, places_in_runs, sum_runs
from lmstore.runtime.workspace import map_in_threads
from lmstore.settings import PRETOKENIZED, Settings

Result = TypeVar("Result")


class Scored(NamedTuple):
    """A batch of lines, with a value for each of their tokens and sentence ends."""

    texts: pa.StringArray
    sentences: Sentences
    log2_probabilities: Floats
    matched: Ints


class Scorer(ABC):
    """A model or a mixture, as far as scoring goes. Threads can share one."""

    description: Description
    order: int
    threads: int

    @property
    @abstractmethod
    def lexicon(self) -> Lexicon:
        """The vocabulary, and <s>."""

    @abstractmethod
    def score_ids(self, ids: Ints) -> tuple[Floats, Ints]:
        """For sentences that each end in </s>: each token's log2 probability and matched order."""

    @abstractmethod
    def load(self) -> "Scorer":
        """Makes the whole model ready now, and not at its first use."""

    @property
    def smoothing(self) -> str:
        """The smoothing method, or `arpa` or `mixture`."""
        return self.description.smoothing

    @property
    def settings(self) -> Settings:
        """How text is cut into tokens."""
        return self.description.settings or Settings(**PRETOKENIZED)  # type: ignore[arg-type]

    def score(self, lines: Any, **options: Unpack[ScoreOptions]) -> Any:
        """One row per line: `text`, `tokens`, `oov`, `log2_likelihood` and `perplexity`.

        `lines` is a string, any iterable of them, or an Arrow, pandas or Polars column. A line of
        several sentences sums them. A blank or null one has no tokens and a null perplexity.

        A data frame, an Arrow table, a list of dicts or a Path gives each record's own fields in
        place of `text`. The options are those of `lmstore.score`.
        """
        first = lines[0] if isinstance(lines, list) and lines else lines
        kinds = dict | os.PathLike | pa.RecordBatchReader
        are_records = hasattr(lines, "columns") or isinstance(first, kinds)
        if not (are_records or options):
            return pa.concat_tables(self.scored(lines))

        from lmstore.filtering.commands import score
        from lmstore.sources.inputs import Input

        return score(self, lines if are_records else Input(texts=lines), **options)

    def ranked(self, lines: Lines) -> pa.Table:
        """The rows of `score`, likeliest first. Blank lines come last."""
        rows = self.score(lines)
        return rows.take(
            np.lexsort((-rows["log2_likelihood"].to_numpy(), rows["tokens"].to_numpy() == 0))
        )

    def score_tokens(self, lines: Lines) -> pa.Table:
        """One row per token and sentence end: its surprisal in bits, and the order matched."""
        return pa.concat_tables(self.scored(lines, by_token=True))

    def scored(self, lines: Lines, by_token: bool = False) -> Iterator[pa.Table]:
        """The rows of `score` or `score_tokens`, a batch at a time."""
        if not by_token:
            yield from self._map(self._line_rows, lines)
            return
        lines_before = 0
        for scored in self._map(lambda scored: scored, lines):
            yield self._token_rows(scored, lines_before)
            lines_before += len(scored.texts)

    def total(self, lines: Lines) -> Evaluation:
        """All the lines as one text."""
        sums = np.sum(list(self._map(self._sums, lines)), axis=0)
        sentences, predictions, oov, zeros, known = map(int, sums[:5])
        if not sentences:
            raise LmstoreError(
                "the text holds no sentence: give at least one line that is not blank"
            )
        log2_likelihood, known_log2_likelihood = sums[5:].tolist()
        metrics = (
            cross_entropy(log2_likelihood, predictions),
            float(perplexity(log2_likelihood, predictions)),
            float(perplexity(known_log2_likelihood, known)) if known else None,
        )
        return Evaluation(
            None,
            self.order,
            self.smoothing,
            sentences,
            predictions - sentences,
            oov,
            zeros,
            log2_likelihood,
            *((None, None, None) if self.description.scores_only else metrics),
        )

    def _prepare_for_much_text(self) -> None:
        """Makes ready what scoring needs, which may be less than `load` does."""
        self.load()

    def _map(self, summary: Callable[[Scored], Result], lines: Lines) -> Iterator[Result]:
        def work(texts: pa.StringArray) -> Result:
            sentences = sentences_of(texts, self.lexicon, self.description.settings)
            return summary(Scored(texts, sentences, *self.score_ids(sentences.ids)))

        batches = batches_of(lines)
        first = list(islice(batches, 2))
        if len(first) == 1:
            yield work(first[0])
        else:
            self._prepare_for_much_text()
            yield from map_in_threads(work, chain(first, batches), self.threads)

    def _sums(self, scored: Scored) -> list[float]:
        ids, log2 = scored.sentences.ids, scored.log2_probabilities
        oov, possible = ids == self.lexicon.unknown, log2 > -np.inf
        known = possible & ~oov
        counts = (int(np.count_nonzero(each)) for each in (oov, ~possible, known))
        return [len(scored.sentences.lines), len(ids), *counts, log2.sum(), log2[known].sum()]

    def _line_rows(self, scored: Scored) -> pa.Table:
        ids, offsets, lines, _ = scored.sentences
        first_sentences = lines.searchsorted(np.arange(len(scored.texts) + 1))
        bounds = offsets.take(first_sentences)
        predictions, log2 = np.diff(bounds), sum_runs(scored.log2_probabilities, bounds)
        has_none = (predictions == 0) | self.description.scores_only
        columns = {
            "text": scored.texts,
            "tokens": predictions - np.diff(first_sentences),
            "oov": np.diff(np.flatnonzero(ids == self.lexicon.unknown).searchsorted(bounds)),
            "log2_likelihood": log2,
            "perplexity": pa.array(perplexity(log2, np.maximum(predictions, 1)), mask=has_none),
        }
        return pa.table(columns)

    def _token_rows(self, scored: Scored, lines_before: int) -> pa.Table:
        ids, offsets, lines, spelled = scored.sentences
        lines = np.repeat(lines, np.diff(offsets))
        columns = {
            "line": lines + lines_before + 1,
            "position": places_in_runs(offsets_of(np.bincount(lines))) + 1,
            "token": spelled(),
            "oov": ids == self.lexicon.unknown,
            "surprisal": 0.0 - scored.log2_probabilities,
            "order": scored.matched,
        }
        return pa.table(columns)
