"""Linear mixtures of models."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.errors import LmstoreError, UsageError
from lmstore.models.fitting import fit_weights
from lmstore.models.model import Model
from lmstore.models.parameters import numbers
from lmstore.models.scoring import Predictions, Scorer
from lmstore.runtime.arrays import Floats
from lmstore.schema import MARKERS, START, UNKNOWN
from lmstore.text.stream import Stream


class Mixture(Scorer):
    """Its vocabulary is the union of the models'. A model shares its <unk> probability evenly among
    <unk> and the words that only other models know, so each model, and so the mixture, sums to 1.
    """

    smoothing = "mixture"

    def __init__(
        self, models: Sequence[Model], weights: Sequence[float] | str | None = None
    ) -> None:
        shares = np.array([1.0] * len(models) if weights is None else numbers("weights", weights))
        if (
            not models
            or len(shares) != len(models)
            or not (shares.min() >= 0 and 0 < shares.sum() < np.inf)
        ):
            raise UsageError(
                f"a mixture takes one weight of 0 or more for each of its {len(models)} models"
            )
        for model in models:
            if not model.gives_probabilities:
                raise UsageError(f"{model.smoothing} gives no probabilities, so it cannot be mixed")
        # An ARPA file has no text settings of its own, so it follows the stores.
        stores = [model.settings for model in models if model.smoothing != "arpa"] or [
            models[0].settings
        ]
        for settings in stores:
            stores[0].check_same_tokens(settings)
        self.models, self.settings = list(models), stores[0]
        self.weights: list[float] = (shares / shares.sum()).tolist()
        self.order = max(model.order for model in models)
        self.threads = min(model.threads for model in models)
        vocabularies = [model.load().arrays().words for model in models]
        self._words = pa.concat_arrays(vocabularies).unique()
        self._unknown_shares = [1 / (len(self._words) - len(words) + 1) for words in vocabularies]

    def fit(self, lines: Iterable[str]) -> Self:
        """Sets the weights to those under which the text is likeliest."""
        sentences = self.sentences_of(list(lines))
        if not len(sentences.ids):
            raise LmstoreError(
                "the tuning text holds no sentence: give at least one line that is not blank"
            )
        self.weights = fit_weights(self._by_model(sentences)[0]).tolist()
        return self

    def alone(self, place: int) -> "Mixture":
        """One of the models over the mixture's vocabulary, so that their perplexities compare."""
        return Mixture(self.models, [float(each == place) for each in range(len(self.models))])

    def compared(self, lines: Sequence[str], names: Sequence[str]) -> list[dict[str, Any]]:
        """A row for each model and one for the mixture, with their perplexities on the text."""
        scorers = [*map(self.alone, range(len(self.models))), self]
        totals = (scorer.total(lines) for scorer in scorers)
        return [
            {
                "model": name,
                "weight": weight,
                "perplexity": total.perplexity,
                "perplexity_known": total.perplexity_known,
            }
            for name, weight, total in zip(
                [*names, "mixture"], [*self.weights, None], totals, strict=True
            )
        ]

    def probability(self, word: str, context: Sequence[str] | str = ()) -> float:
        return sum(
            weight
            * model.probability(word, context)
            * (share if model.arrays().ids_of([word])[0] == UNKNOWN else 1)
            for model, weight, share in zip(
                self.models, self.weights, self._unknown_shares, strict=True
            )
        )

    def distribution(self, context: Sequence[str] | str = ()) -> pa.Table:
        words = self._words.filter(pc.not_equal(self._words, MARKERS[START]))
        total = np.zeros(len(words))
        for model, weight, share in zip(
            self.models, self.weights, self._unknown_shares, strict=True
        ):
            own = model.distribution(context)
            rows = pc.index_in(words, own["word"].combine_chunks()).fill_null(UNKNOWN).to_numpy()
            total += (
                weight * own["probability"].to_numpy()[rows] * np.where(rows == UNKNOWN, share, 1)
            )
        return pa.table({"word": words, "probability": total})

    def predictions(self, sentences: Stream) -> Predictions:
        probabilities, each = self._by_model(sentences)
        with np.errstate(divide="ignore"):
            log2 = np.log2(np.array(self.weights) @ probabilities)
        oov = np.logical_and.reduce([predicted.oov for predicted in each])
        return Predictions(log2, oov, np.maximum.reduce([predicted.matched for predicted in each]))

    def _by_model(self, sentences: Stream) -> tuple[Floats, list[Predictions]]:
        each = [model.predictions(sentences) for model in self.models]
        probabilities = [
            np.exp2(predicted.log2_probabilities) * np.where(predicted.oov, share, 1)
            for predicted, share in zip(each, self._unknown_shares, strict=True)
        ]
        return np.array(probabilities), each
