"""Scores lines of text with anything that can give each token a probability."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lmstore.errors import LmstoreError
from lmstore.models.evaluation import Evaluation
from lmstore.runtime.arrays import Flags, Floats, Ints, offsets_of, places_in_runs
from lmstore.runtime.workspace import map_in_threads
from lmstore.schema import END, MARKERS
from lmstore.settings import Settings
from lmstore.text.stream import Stream
from lmstore.text.tokenizer import batch_of, tokenize

LINES_PER_BATCH = 20_000


class Predictions(NamedTuple):
    """One entry for each token of some sentences, and one for each sentence's end."""

    log2_probabilities: Floats
    oov: Flags
    matched: Ints


class Scorer(ABC):
    settings: Settings
    order: int
    smoothing: str
    threads: int
    gives_probabilities = True

    @abstractmethod
    def predictions(self, sentences: Stream) -> Predictions: ...

    def score(self, lines: str | Iterable[str]) -> pa.Table:
        """One row per line. A line of several sentences sums them."""
        return pa.concat_tables(self.scored(lines))

    def ranked(self, lines: Iterable[str]) -> pa.Table:
        """The rows of `score`, likeliest first. Blank lines come last."""
        rows = self.score(lines)
        return rows.take(
            np.lexsort((-rows["log2_likelihood"].to_numpy(), rows["tokens"].to_numpy() == 0))
        )

    def score_tokens(self, lines: str | Iterable[str]) -> pa.Table:
        """One row per token and sentence end: its surprisal in bits, and the order matched."""
        return pa.concat_tables(self.scored(lines, by_token=True))

    def scored(self, lines: str | Iterable[str], by_token: bool = False) -> Iterator[pa.Table]:
        """The rows of `score` or `score_tokens`, a batch at a time."""
        lines_before = 0
        for texts, sentences, predicted in self._batches(lines):
            if by_token:
                yield _token_rows(sentences, predicted, lines_before)
            else:
                yield self._line_rows(texts, sentences, predicted)
            lines_before += len(texts)

    def total(self, lines: str | Iterable[str]) -> Evaluation:
        """All the lines as one text."""
        sums = np.zeros(7)
        for _, sentences, (log2, oov, _) in self._batches(lines):
            possible = log2 > -np.inf
            known = possible & ~oov
            counts = len(sentences.documents), len(sentences.ids), oov.sum(), (~possible).sum()
            sums += (*counts, known.sum(), log2.sum(), log2[known].sum())
        sentence_count, tokens, unknown, zeros, known_count = map(int, sums[:5])
        if not sentence_count:
            raise LmstoreError(
                "the text holds no sentence: give at least one line that is not blank"
            )
        log2_likelihood, known_log2_likelihood = sums[5:].tolist()
        entropy = abs(log2_likelihood) / (tokens + sentence_count)
        known_perplexity = (
            _power_of_2(-known_log2_likelihood / known_count) if known_count else None
        )
        metrics = (
            (entropy, _power_of_2(entropy), known_perplexity)
            if self.gives_probabilities
            else (None, None, None)
        )
        return Evaluation(
            None,
            self.order,
            self.smoothing,
            sentence_count,
            tokens,
            unknown,
            zeros,
            log2_likelihood,
            *metrics,
        )

    def sentences_of(self, lines: list[str]) -> Stream:
        return tokenize(batch_of(lines), self.settings)[0]

    def _prepare(self) -> None:  # noqa: B027
        """Loads what the threads will share."""

    def _batches(
        self, lines: str | Iterable[str]
    ) -> Iterator[tuple[list[str], Stream, Predictions]]:
        def predict(texts: list[str]) -> tuple[list[str], Stream, Predictions]:
            sentences = self.sentences_of(texts)
            return texts, sentences, self.predictions(sentences)

        remaining = (line.rstrip("\r\n") for line in ([lines] if isinstance(lines, str) else lines))
        first = list(islice(remaining, LINES_PER_BATCH))
        if len(first) < LINES_PER_BATCH:
            yield predict(first)
            return
        self._prepare()
        rest = iter(lambda: list(islice(remaining, LINES_PER_BATCH)), [])
        batches = (batch for group in ([first], rest) for batch in group)
        yield from map_in_threads(predict, batches, self.threads)

    def _line_rows(self, texts: list[str], sentences: Stream, predicted: Predictions) -> pa.Table:
        lengths = np.diff(sentences.offsets)
        lines = np.repeat(sentences.documents, lengths + 1)
        count = np.bincount(lines, minlength=len(texts))
        log2 = np.bincount(lines, predicted.log2_probabilities, len(texts)).astype(np.float64)
        with np.errstate(over="ignore"):
            perplexity = np.exp2(-log2 / np.maximum(count, 1))
        columns = {
            "text": pa.array(texts, pa.string()),
            "tokens": count - np.bincount(sentences.documents, minlength=len(texts)),
            "oov": np.bincount(lines[predicted.oov], minlength=len(texts)),
            "log2_likelihood": log2,
            "perplexity": pa.array(perplexity, mask=(count == 0) | (not self.gives_probabilities)),
        }
        return pa.table(columns)


def _token_rows(sentences: Stream, predicted: Predictions, lines_before: int) -> pa.Table:
    lines = np.repeat(sentences.documents, np.diff(sentences.offsets) + 1)
    types = pa.concat_arrays([sentences.types, pa.array([MARKERS[END]])])
    columns = {
        "line": lines + lines_before + 1,
        "position": places_in_runs(offsets_of(np.bincount(lines))) + 1,
        "token": types.take(np.insert(sentences.ids, sentences.offsets[1:], len(sentences.types))),
        "oov": predicted.oov,
        "surprisal": 0.0 - predicted.log2_probabilities,
        "order": predicted.matched,
    }
    return pa.table(columns)


def _power_of_2(exponent: float) -> float:
    return 2.0**exponent if exponent < 1024 else np.inf
