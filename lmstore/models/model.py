"""What every n-gram model can do, whether it comes from a store or from an ARPA file."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.errors import UsageError, check_range
from lmstore.models.backoff import BackoffArrays
from lmstore.models.sampling import Sampler, likeliest
from lmstore.models.scoring import Predictions, Scorer
from lmstore.runtime.arrays import flags
from lmstore.schema import END, MARKERS, START, UNKNOWN
from lmstore.text.characters import SPACE
from lmstore.text.joining import join_tokens
from lmstore.text.stream import Stream
from lmstore.text.tokenizer import tokens_of


class Model(Scorer):
    @abstractmethod
    def arrays(self, context_words: Iterable[str] | None = None) -> BackoffArrays:
        """The model, or at least its n-grams whose contexts are made of these words."""

    def load(self) -> "Model":
        """Loads the whole model now, and not at its first use."""
        self.arrays().ids_of([])
        return self

    def probability(self, word: str, context: Sequence[str] | str = ()) -> float:
        """P(word | context), for tokens as the store holds them. <s> starts a sentence."""
        history = _from_last_start(context)
        arrays = self._for_context(history).arrays(history)
        ids = arrays.ids_of([*history, word])
        log2, _ = arrays.score(ids, np.array([0, len(ids)]))
        return 0.0 if word == MARKERS[START] else float(2 ** log2[-1])

    def distribution(self, context: Sequence[str] | str = ()) -> pa.Table:
        """The whole vocabulary, with each word's probability after these tokens."""
        history = _from_last_start(context)
        arrays = self._for_context(history).arrays(history)
        log2 = arrays.distribution(arrays.ids_of(history).tolist())
        predictable = np.arange(len(log2)) != START
        return pa.table({"word": arrays.words, "probability": np.exp2(log2)}).filter(predictable)

    def predict(self, context: str = "", top: int | None = 10, prefix: str = "") -> pa.Table:
        """The likeliest next words of a sentence that begins so; all of them if `top` is None."""
        if top is not None:
            check_range("top", top, 1)
        history = [MARKERS[START], *self._opening(context)[-1]][-self.order :]
        arrays = self.arrays(history)
        log2 = arrays.distribution(arrays.ids_of(history).tolist())
        if prefix:
            # A part of a word has no stem.
            typed = tokens_of(
                prefix, replace(self.settings, normalize="none", no_punctuation=False)
            )
            log2[~flags(pc.starts_with(arrays.words, "".join(map("".join, typed))))] = -np.inf
        best = likeliest(log2, arrays.words, top or len(log2))
        return pa.table({"word": arrays.words.take(best), "probability": np.exp2(log2[best])})

    def generate(
        self,
        count: int = 1,
        seed: int | None = None,
        prompt: str = "",
        temperature: float = 1.0,
        top_k: int | None = None,
        max_tokens: int = 200,
    ) -> list[str]:
        """Sentences drawn from the model, each with at most `max_tokens` after the prompt."""
        check_range("count", count, 0)
        check_range("max_tokens", max_tokens, 1)
        if top_k is not None:
            check_range("top_k", top_k, 1)
        if not 0 <= temperature < np.inf:
            raise UsageError(f"temperature must be 0 or more, not {temperature}")
        opening = self._opening(prompt)
        arrays = self.arrays()
        context = [START, *arrays.ids_of(opening[-1]).tolist()]
        sampler = Sampler(arrays, seed, temperature or 1.0, top_k if temperature else 1)
        sentences = []
        for _ in range(count):
            drawn = arrays.words.take(pa.array(sampler.sentence(context, max_tokens), pa.int64()))
            parts = [*opening[:-1], opening[-1] + drawn.to_pylist()]
            sentences.append(" ".join(join_tokens(part, self.settings.tokenizer) for part in parts))
        return sentences

    def predictions(self, sentences: Stream) -> Predictions:
        arrays = self.arrays(map(str, sentences.types))
        offsets = sentences.offsets + 2 * np.arange(len(sentences.offsets))
        markers = np.tile([END, START], len(offsets))
        ids = np.insert(
            arrays.ids_of_types(sentences.types).take(sentences.ids),
            np.repeat(sentences.offsets, 2),
            markers,
        )[1:-1]
        log2, matched = arrays.score(ids, offsets)
        predicted = ids != START
        return Predictions(log2[predicted], ids[predicted] == UNKNOWN, matched[predicted])

    def _prepare(self) -> None:
        self.load()

    def _for_context(self, history: list[str]) -> "Model":
        return self

    def _opening(self, text: str) -> list[list[str]]:
        """The sentences of a text that is still being written. The last may be empty."""
        sentences = tokens_of(text, self.settings) or [[]]
        if self.settings.tokenizer == "characters" and sentences[-1] and text[-1].isspace():
            sentences[-1].append(SPACE)
        return sentences


def _from_last_start(context: Sequence[str] | str) -> list[str]:
    tokens = context.split() if isinstance(context, str) else list(context)
    starts = [place for place, token in enumerate(tokens) if token == MARKERS[START]]
    return tokens[max(starts, default=0) :]
