"""Linear mixtures of models."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from lmstore.errors import LmstoreError, UsageError
from lmstore.models.backoff import Grams
from lmstore.models.building import Source, built, normalize_backoffs
from lmstore.models.fitting import fit_weights
from lmstore.models.lexicon import Lexicon
from lmstore.models.lmfile import Description, Mapped
from lmstore.models.model import Context, Model
from lmstore.models.parameters import numbers
from lmstore.models.scoring import Scorer
from lmstore.models.sentences import Lines, batches_of, sentences_of
from lmstore.runtime.arrays import Floats, Ints
from lmstore.runtime.workspace import map_in_threads

if TYPE_CHECKING:
    from lmstore.models.export import Exported


class Mixture(Scorer):
    """A weighted sum of models. Without weights, they count alike until `fit` is called.

    Its vocabulary is the union of the models'. A model shares its <unk> probability evenly among
    <unk> and the words that only other models know, so each model, and so the mixture, sums to 1.
    """

    def __init__(
        self, models: Sequence[Model], weights: Sequence[float] | str | None = None
    ) -> None:
        for model in models:
            if not isinstance(model, Model):
                raise UsageError(
                    f"a mixture takes models from lmstore.load_model or store.model, not {model!r}"
                )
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
            if model.description.scores_only:
                raise UsageError(f"{model.smoothing} gives no probabilities, so it cannot be mixed")
        # An ARPA file has no text settings of its own, so it follows the stores.
        deciding = sorted(models, key=lambda model: model.smoothing == "arpa")
        settings = next(filter(None, (model.description.settings for model in deciding)), None)
        for model in models:
            if settings and model.description.settings and model.smoothing != "arpa":
                settings.check_same_tokens(model.settings)
        gives_zeros = any(model.description.gives_zeros for model in models)
        self.description = Description("mixture", settings, gives_zeros=gives_zeros)
        trained = [model.description.trained_tokens or 0 for model in models]
        stored = [model.description.stored_tokens or 0 for model in models]
        if all(trained):
            self.description = dataclasses.replace(
                self.description, trained_tokens=sum(trained), stored_tokens=sum(stored)
            )
        self.models = [model.load() for model in models]
        self.weights: list[float] = (shares / shares.sum()).tolist()
        self.order = max(model.order for model in models)
        self.threads = min(model.threads for model in models)
        self._join_vocabularies()

    def __repr__(self) -> str:
        parts = (f"{w:.3g} {m.path}" for m, w in zip(self.models, self.weights, strict=True))
        return f"<lmstore.Mixture {' + '.join(parts)}, order {self.order}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Mixture, (self.models, self.weights)

    @property
    def lexicon(self) -> Lexicon:
        return self._lexicon

    def load(self) -> Self:
        """Does nothing, since a mixture loads its models when it is made."""
        return self

    def fit(self, lines: Lines) -> Self:
        """Sets the weights to those under which the text is likeliest."""
        batches = (
            sentences_of(batch, self.lexicon, self.description.settings).ids
            for batch in batches_of(lines)
        )
        probabilities = np.hstack([self._by_model(ids)[0] for ids in batches])
        if not probabilities.size:
            raise LmstoreError(
                "the tuning text holds no sentence: give at least one line that is not blank"
            )
        self.weights = fit_weights(probabilities).tolist()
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

    def probability(self, word: str, context: Context = ()) -> float:
        """P(word | context), for tokens as the models hold them. <s> starts a sentence."""
        shares = self._shares[:, self.lexicon.id_of(word)]
        own = [model.probability(word, context) for model in self.models]
        return float(np.dot(self.weights, shares * own))

    def distribution(self, context: Context = ()) -> pa.Table:
        """The whole vocabulary, with each word's probability after these tokens."""
        own = [
            np.insert(model.distribution(context)["probability"], model.lexicon.start, 0).take(ids)
            for model, ids in zip(self.models, self._own_ids, strict=True)
        ]
        total = np.dot(self.weights, self._shares * own)
        rows = pa.table({"word": self.lexicon.words, "probability": total})
        return rows.filter(np.arange(len(rows)) != self.lexicon.start)

    def export(
        self, path: str | os.PathLike[str], replace: bool = False, max_ngrams: int | None = None
    ) -> "Exported":
        """Writes the mixture as one back-off model, in a .lm or an ARPA file.

        Each n-gram of any model has the mixture's probability. The rest back off.
        """
        from lmstore.models.export import model_file, write_model
        from lmstore.models.pruning import pruned

        if self.description.gives_zeros:
            raise LmstoreError(
                "a model that gives unseen words probability 0 has no back-off form, so it cannot "
                "be merged: choose another method"
            )
        name, inputs = os.fspath(path), [model.path for model in self.models]
        with model_file(name, replace, self.description, inputs, max_ngrams) as file:
            model = pruned(self._merged(), max_ngrams, self.threads)
            return write_model(file, name, iter([model]), self.threads)

    def score_ids(self, ids: Ints) -> tuple[Floats, Ints]:
        probabilities, matched = self._by_model(ids)
        return self._log2_mixed(probabilities), matched

    def _join_vocabularies(self) -> None:
        lexicons = [model.lexicon for model in self.models]
        self._lexicon, _ = Lexicon.of(pa.concat_arrays([each.words for each in lexicons]))
        self._own_ids = [each.ids_of_hashes(self._lexicon.hashes) for each in lexicons]
        # For each model and word, the word's part of what the model gives to its id.
        self._shares = np.array(
            [
                np.where(ids == each.unknown, 1 / (len(ids) - len(each) + 1), 1)
                for each, ids in zip(lexicons, self._own_ids, strict=True)
            ]
        )

    def _by_model(self, ids: Ints) -> tuple[Floats, Ints]:
        pairs = zip(self.models, self._own_ids, strict=True)
        log2, matched = zip(*(model.score_ids(own.take(ids)) for model, own in pairs), strict=True)
        return np.exp2(log2) * self._shares[:, ids], np.maximum.reduce(matched)

    def _log2_mixed(self, probabilities: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log2(np.dot(self.weights, probabilities))

    def _merged(self) -> Mapped:
        size = sum(max(model.whole().arrays.sizes) for model in self.models)
        unigrams = self._mixed([np.arange(len(self.lexicon))]).log2_probabilities
        grams = map_in_threads(self._mixed, self._listed(), self.threads)
        source = Source(self.lexicon, unigrams, self.order, grams, size)
        merged = built(source, self.description, self.threads)
        normalize_backoffs(merged.arrays)
        return merged

    def _listed(self) -> Iterator[list[Ints]]:
        """The n-grams of each model in turn."""
        for model in self.models:
            joint_ids = self.lexicon.ids_of_hashes(model.lexicon.hashes)
            for n in range(2, model.order + 1):
                for grams in model.whole().arrays.grams(n):
                    yield [joint_ids.take(column) for column in grams.words]

    def _mixed(self, words: list[Ints]) -> Grams:
        log2 = [
            model.whole().arrays.score_grams([own.take(each) for each in words[-model.order :]])
            for model, own in zip(self.models, self._own_ids, strict=True)
        ]
        return Grams(words, self._log2_mixed(np.exp2(log2) * self._shares[:, words[-1]]))
