"""What every n-gram model can do, whether it comes from a store, an ARPA file or a .lm file."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.errors import LmstoreError, UsageError, check_range
from lmstore.models.backoff import BackoffArrays
from lmstore.models.evaluation import Evaluation
from lmstore.models.lmfile import Mapped
from lmstore.models.sampling import Sampler, likeliest
from lmstore.models.scoring import Scorer
from lmstore.models.sentences import Lines, tokens_of
from lmstore.runtime.arrays import Floats, Ints, flags
from lmstore.schema import MARKERS, START
from lmstore.text.characters import SPACE
from lmstore.text.joining import join_tokens

if TYPE_CHECKING:
    from lmstore.models.export import Exported

Context = Sequence[str] | str


class Model(Scorer):
    """An n-gram model. It pickles, and threads can share it."""

    path: Path
    """The store or file that it came from."""

    def __repr__(self) -> str:
        return f"<lmstore.Model {self.path}, order {self.order}, {self.smoothing}>"

    @abstractmethod
    def whole(self) -> Mapped:
        """The whole model's arrays, which are made at the first call if they do not exist."""

    def load(self) -> Self:
        """Makes the whole model ready now, and not at its first use."""
        self.whole()
        return self

    def evaluate(self, split: str = "test") -> Evaluation:
        """How well the model predicts a split of its store. For other text, use `total`."""
        raise LmstoreError(
            f"this model of {self.path} has no store, and so no {split} split to evaluate on: "
            "use model.total(lines)"
        )

    def probability(self, word: str, context: Context = ()) -> float:
        """P(word | context), for tokens as the model holds them. <s> starts a sentence."""
        if not isinstance(word, str):
            raise UsageError(f"a word is a string, not {word!r}")
        model, history = self._in_context(context)
        word_id = self.lexicon.id_of(word)
        if word_id == self.lexicon.start:
            return 0.0
        return 2.0 ** model._arrays_for(history).log2_probability(history, word_id)

    def distribution(self, context: Context = ()) -> pa.Table:
        """The whole vocabulary, with each word's probability after these tokens."""
        model, history = self._in_context(context)
        log2 = model._arrays_for(history).distribution(history)
        predictable = np.arange(len(log2)) != self.lexicon.start
        rows = pa.table({"word": self.lexicon.words, "probability": np.exp2(log2)})
        return rows.filter(predictable)

    def predict(self, context: Context = "", top: int | None = 10, prefix: str = "") -> pa.Table:
        """The likeliest next words of a sentence that begins with this text, or these tokens.

        `top=None` gives all of them, and `prefix` keeps those that begin with it.
        """
        if top is not None:
            check_range("top", top, 1)
        history = self._ids_from_start(self._opening(context)[-1])[-self.order :]
        log2, words = self._arrays_for(history).distribution(history), self.lexicon.words
        if prefix:
            # A part of a word has no stem.
            settings = self.description.settings
            settings = settings and replace(settings, normalize="none", no_punctuation=False)
            typed = tokens_of(prefix, self.lexicon, settings)
            log2[~flags(pc.starts_with(words, "".join(map("".join, typed))))] = -np.inf
        best = likeliest(log2, words, top or len(log2))
        return pa.table({"word": words.take(best), "probability": np.exp2(log2[best])})

    def generate(
        self,
        count: int = 1,
        seed: int | None = None,
        prompt: Context = "",
        temperature: float = 1.0,
        top_k: int | None = None,
        max_tokens: int = 200,
    ) -> list[str]:
        """Sentences drawn from the model, each with at most `max_tokens` after the prompt."""
        return list(self.generated(count, seed, prompt, temperature, top_k, max_tokens))

    def generated(
        self,
        count: int = 1,
        seed: int | None = None,
        prompt: Context = "",
        temperature: float = 1.0,
        top_k: int | None = None,
        max_tokens: int = 200,
    ) -> Iterator[str]:
        """The sentences of `generate`, one at a time."""
        check_range("count", count, 0)
        check_range("max_tokens", max_tokens, 1)
        if top_k is not None:
            check_range("top_k", top_k, 1)
        if not 0 <= temperature < np.inf:
            raise UsageError(f"temperature must be 0 or more, not {temperature}")
        *earlier, last = self._opening(prompt)
        context = self._ids_from_start(last)
        sampler = Sampler(
            self._arrays_to_draw(count), seed, temperature or 1.0, top_k if temperature else 1
        )
        for _ in range(count):
            drawn = self.lexicon.words.take(np.array(sampler.sentence(context, max_tokens), int))
            parts = [*earlier, last + drawn.to_pylist()]
            yield " ".join(join_tokens(part, self.settings.tokenizer) for part in parts)

    def correct(self, lines: Lines) -> pa.Table:
        """One row per line: its `text`, and the text with its spelling `corrected`."""
        from lmstore.spelling.corrector import Corrector

        return pa.concat_tables(Corrector(self).corrected(lines))

    def export(
        self,
        path: str | os.PathLike[str],
        replace: bool = False,
        prune: Sequence[int] | str | None = None,
        max_ngrams: int | None = None,
    ) -> "Exported":
        """Writes a .lm file, or under any other name an ARPA file, compressed if the name says so.

        `prune` has a count for each order, and drops the n-grams that occur no more often. It needs
        a store. `max_ngrams` keeps the n-grams whose loss would change the model most.
        """
        from lmstore.models.export import model_file, write_model
        from lmstore.models.pruning import pruned

        if prune is not None:
            raise UsageError(
                f"--prune needs a store's counts, which {self.path} lacks: use --max-ngrams"
            )
        name = os.fspath(path)
        with model_file(name, replace, self.description, [self.path], max_ngrams) as file:
            models = (each.whole() for each in (self, *self._lower_models()))
            smaller = (pruned(model, max_ngrams, self.threads) for model in models)
            return write_model(file, name, smaller, self.threads)

    def score_ids(self, ids: Ints) -> tuple[Floats, Ints]:
        return self._arrays_for(ids).score(ids)

    def _prepare_for_much_text(self) -> None:
        self.whole()

    def _arrays_for(self, context_ids: Any) -> BackoffArrays:
        """The model, or at least its n-grams whose contexts are made of these words and <s>."""
        return self.whole().arrays

    def _arrays_to_draw(self, sentences: int) -> Callable[[Sequence[int]], BackoffArrays]:
        return self._arrays_for

    def _of_order(self, order: int) -> "Model":
        """The model that answers for a context of fewer words than the order asks for."""
        return self

    def _lower_models(self) -> Sequence["Model"]:
        """All those that answer for short contexts, if the method has no lower orders."""
        return []

    def _in_context(self, context: Context) -> tuple["Model", list[int]]:
        tokens = self._split(context) if isinstance(context, str) else list(context)
        tokens = tokens[max(0, len(tokens) - self.order + 1) :]
        model = self
        if MARKERS[START] in tokens:
            tokens = tokens[-1 - tokens[::-1].index(MARKERS[START]) :]
        elif len(tokens) + 1 < self.order:
            model = self._of_order(len(tokens) + 1)
        return model, list(map(self.lexicon.id_of, tokens))

    def _split(self, text: str) -> list[str]:
        if self.description.settings:
            return text.split()
        return [word.decode(errors="replace") for word in text.encode(errors="replace").split()]

    def _ids_from_start(self, tokens: list[str]) -> list[int]:
        return [self.lexicon.start, *map(self.lexicon.id_of, tokens)]

    def _opening(self, text: Context) -> list[list[str]]:
        """The sentences of a text that is still being written. The last may be empty."""
        if not isinstance(text, str):
            return [[token for word in text for token in self._as_tokens(word)]]
        sentences = tokens_of(text, self.lexicon, self.description.settings) or [[]]
        if self.settings.tokenizer == "characters" and sentences[-1] and text[-1].isspace():
            sentences[-1].append(SPACE)
        return sentences

    def _as_tokens(self, word: str) -> list[str]:
        """A token of the model stays as it is, and any other word goes through its settings."""
        if not isinstance(word, str):
            raise UsageError(f"a context is a text or a list of words, and {word!r} is no word")
        if self.settings.tokenizer == "characters" and word.isspace():
            return [SPACE]
        if word not in MARKERS and self.lexicon.id_of(word) != self.lexicon.unknown:
            return [word]
        return [token for sentence in self._opening(word) for token in sentence]
