"""Scores records with a model, and keeps those that are likely enough."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from lmstore.errors import UsageError
from lmstore.filtering.chunks import Chunk, with_distinct_names
from lmstore.filtering.reading import Reader, as_annotated
from lmstore.models.lexicon import Lexicon
from lmstore.models.scoring import Scorer
from lmstore.runtime.arrays import Floats, Ints
from lmstore.runtime.workspace import map_in_threads
from lmstore.settings import Settings

_SCORES = ("tokens", "oov", "log2_likelihood", "perplexity")
_DIFFERENCE = "cross_entropy_difference"


class Scoring:
    """`against` is the general model of Moore and Lewis's method, and `model` the in-domain one."""

    def __init__(
        self, model: Scorer, against: Scorer | None = None, *, max_perplexity: float | None = None
    ) -> None:
        if max_perplexity is not None and not max_perplexity > 0:
            raise UsageError(f"max_perplexity must be above 0, not {max_perplexity}")
        self._models, self._limit = [model], max_perplexity
        if against is not None:
            self._models = _with_one_tokenizer(model, against)
        for each in self._models if against or max_perplexity else ():
            if each.description.scores_only:
                raise UsageError(
                    f"{each.smoothing} gives no perplexities to filter or compare: "
                    "choose another --smoothing"
                )
        self.records = self.kept = 0
        """How many have been scored so far, and how many of them have passed."""

    def of_records(self, reader: Reader) -> Iterator[Chunk]:
        names = [*_SCORES, _DIFFERENCE] if len(self._models) > 1 else _SCORES
        chunks = with_distinct_names(reader.chunks(self._models[0].settings), names)
        if len(first := list(islice(chunks, 2))) > 1:
            for model in self._models:
                model.load()
        for chunk in map_in_threads(self._scored, chain(first, chunks), self._models[0].threads):
            self.records += len(chunk)
            if self._limit is not None:
                chunk = chunk.where(_numbers(chunk.results["perplexity"]) <= self._limit)
            self.kept += len(chunk)
            yield chunk

    def _scored(self, chunk: Chunk) -> Chunk:
        own, *other = (_for_chunk(model, chunk).score(chunk.texts) for model in self._models)
        results = {name: own[name].combine_chunks() for name in _SCORES}
        if other:
            with np.errstate(invalid="ignore"):
                bits = [np.log2(_numbers(each["perplexity"])) for each in (own, *other)]
                results[_DIFFERENCE] = pa.array(bits[0] - bits[1], from_pandas=True)
        return chunk.with_results(results)


def texts_for(model: Scorer, reader: Reader) -> tuple[Scorer, Iterator[str]]:
    """Only the texts, for results that are not by record, and the model that is to read them."""
    chunks = reader.chunks(model.settings)
    first = next(chunks)

    def texts() -> Iterator[str]:
        for chunk in chain([first], chunks):
            if chunk.annotated != first.annotated:
                raise UsageError(
                    "some of the files bring their own tokens and some do not: give them apart"
                )
            yield from chunk.texts.to_pylist()

    return _for_chunk(model, first), texts()


def _for_chunk(model: Scorer, chunk: Chunk) -> Scorer:
    settings = model.description.settings
    return _Retokenized(model, as_annotated(settings)) if chunk.annotated and settings else model


def ranked(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Likeliest first, and records with no text last."""
    chunks = list(chunks)
    results = {
        name: pa.concat_arrays([chunk.results[name] for chunk in chunks])
        for name in chunks[0].results
    }
    order = np.lexsort((-_numbers(results["log2_likelihood"]), _numbers(results["tokens"]) == 0))
    schemas = {getattr(chunk.fields, "schema", None) for chunk in chunks}
    if len(schemas) == 1 and None not in schemas:
        fields = pa.concat_batches([chunk.fields for chunk in chunks]).take(order)
    else:
        records = [record for chunk in chunks for record in chunk.own_records()]
        fields = [records[row] for row in order.tolist()]
    yield Chunk(
        fields, results={name: each.take(order) for name, each in results.items()}, settled=True
    )


class _Retokenized(Scorer):
    """A model that cuts text into tokens by other settings than its own."""

    def __init__(self, model: Scorer, settings: Settings) -> None:
        self._model, self.order, self.threads = model, model.order, model.threads
        self.description = replace(model.description, settings=settings)

    @property
    def lexicon(self) -> Lexicon:
        return self._model.lexicon

    def score_ids(self, ids: Ints) -> tuple[Floats, Ints]:
        return self._model.score_ids(ids)

    def load(self) -> Scorer:
        self._model.load()
        return self


def _with_one_tokenizer(*models: Scorer) -> list[Scorer]:
    """Cross-entropies compare only over the same tokens. An ARPA file follows the other model."""
    known = [model.description.settings for model in models if model.description.settings]
    if not known:
        return list(models)
    known[0].check_same_tokens(known[-1])
    return [
        model if model.description.settings == known[0] else _Retokenized(model, known[0])
        for model in models
    ]


def _numbers(column: pa.Array | pa.ChunkedArray) -> Floats:
    """With NaN for null."""
    return column.to_numpy(zero_copy_only=False)
