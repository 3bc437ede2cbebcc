"""Noisy-channel spelling correction: the likeliest intended word, given context and typing."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import log2

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.errors import LmstoreError
from lmstore.ingestion.commands import ingest
from lmstore.models.model import Model
from lmstore.models.sentences import Lines, batches_of
from lmstore.runtime.arrays import as_lists, offsets_of, sum_runs
from lmstore.runtime.budget import MINIMUM_MEMORY
from lmstore.runtime.scratch import scratch_folder
from lmstore.schema import END, MARKERS, START
from lmstore.spelling.channel import CLITIC, Channel
from lmstore.spelling.surface import cased_like, is_acronym, is_word, rewritten
from lmstore.store import Store
from lmstore.text.casing import lower_case
from lmstore.text.language import load_language
from lmstore.text.tokenizer import batch_of, tokenize

_LINES_PER_BATCH = 500
_SPELLING_SAMPLE = 30_000
_CLITIC_BITS = 4.0
_USUAL_NEW_WORD_SHARE = 0.01
"""For a model that came from no store, and so has no counts to tell."""


class Corrector:
    """Corrects lines with a model's vocabulary and probabilities."""

    def __init__(self, model: Model) -> None:
        settings = model.settings
        if settings.tokenizer == "characters" or settings.normalize != "none":
            raise LmstoreError(
                "spelling needs whole words: use a store without --tokenizer characters "
                "or --normalize"
            )
        if model.description.gives_zeros:
            raise LmstoreError(
                f"{model.smoothing} gives unseen words probability 0: "
                "choose another method for spelling"
            )
        self._model, self._arrays, self._lexicon = model, model.whole().arrays, model.lexicon
        self._unigrams = self._arrays.unigrams.astype(np.float64)
        self._lower = partial(lower_case, language=settings.language)
        # Each lower-case form stands for its commonest spelling.
        words = self._lexicon.words.to_pylist()
        self._forms = {
            self._lower(words[i]): i
            for i in np.argsort(self._unigrams, kind="stable").tolist()
            if is_word(words[i])
        }
        frequencies = dict(
            zip(self._forms, self._unigrams[list(self._forms.values())].tolist(), strict=True)
        )
        confusions = load_language(settings.language, ()).confusions
        self._channel = Channel(frequencies, confusions, model.threads)
        self._spellings = _spelling_model(list(self._forms))
        self._log2_new_word = log2(model.description.new_word_share or _USUAL_NEW_WORD_SHARE)

    def corrected(self, lines: Lines) -> Iterator[pa.Table]:
        """The rows of `Model.correct`, a batch at a time."""
        for batch in batches_of(lines):
            for start in range(0, len(batch) or 1, _LINES_PER_BATCH):
                texts = batch[start : start + _LINES_PER_BATCH]
                mended = pa.array(self._mended(texts.fill_null("").to_pylist()), pa.string())
                corrected = pc.if_else(texts.is_valid(), mended, texts)
                yield pa.table({"text": texts, "corrected": corrected})

    def _mended(self, texts: list[str]) -> list[str]:
        stream = tokenize(batch_of(texts), replace(self._model.settings, lowercase=False))
        sentences = as_lists(stream.types.take(stream.ids), stream.offsets).to_pylist()
        if self._model.settings.tokenizer == "whitespace":
            sentences = [
                [part for token in each for part in self._bared(token)] for each in sentences
            ]
        tokens = [
            token for sentence in sentences for token in (MARKERS[START], *sentence, MARKERS[END])
        ]
        lengths = np.array([len(sentence) + 2 for sentence in sentences], np.int64)
        changes = self._changes(tokens, offsets_of(lengths))
        by_line = defaultdict(list)
        for place, (line, token) in enumerate(
            zip(np.repeat(stream.documents, lengths).tolist(), tokens, strict=True)
        ):
            if token not in (MARKERS[START], MARKERS[END]):
                by_line[line].append((token, changes.get(place)))
        return [rewritten(text, by_line[line]) for line, text in enumerate(texts)]

    def _bared(self, token: str) -> list[str]:
        """An unknown token apart from the punctuation around it."""
        marked = re.fullmatch(r"(\W*)(\w.*?)(\W*)", token)
        if self._lexicon.id_of(token) != self._lexicon.unknown or not marked:
            return [token]
        return [*marked[1], marked[2], *marked[3]]

    def _changes(self, tokens: list[str], offsets: np.ndarray) -> dict[int, str]:
        """Makes the best changes that do not see each other, and looks again beside them."""
        ids = np.array([self._id(token) for token in tokens], np.int64)
        open_places = [
            place for place, token in enumerate(tokens) if is_word(token) and not is_acronym(token)
        ]
        candidates = self._channel.candidates({self._lower(tokens[place]) for place in open_places})
        as_typed = self._log2_as_new_words(
            {self._lower(tokens[place]) for place in open_places} - self._forms.keys()
        )
        reach = self._arrays.order - 1
        changes: dict[int, str] = {}
        while open_places:
            trials = []
            for place in open_places:
                typed, lowered = tokens[place], self._lower(tokens[place])
                trials.append((place, typed, ids[place], as_typed.get(lowered, 0.0)))
                for form, bits in candidates[lowered]:
                    word = cased_like(typed, form, self._model.settings.language)
                    trials.append((place, word, self._id(word), -bits))
            places, words, trial_ids, channel = zip(*trials, strict=True)
            scores = (
                self._window_scores(ids, offsets, np.array(places), np.array(trial_ids)) + channel
            )
            # The first trial at each place is the word as typed.
            gains = scores - scores[np.searchsorted(places, places)]
            near_change: set[int] = set()
            for trial in np.argsort(-gains, kind="stable")[: (gains > 0).sum()].tolist():
                if (place := places[trial]) not in near_change:
                    changes[place], ids[place] = words[trial], trial_ids[trial]
                    near_change.update(range(place - reach, place + reach + 1))
            open_places = [
                place for place in open_places if place in near_change and place not in changes
            ]
        return changes

    def _window_scores(
        self, ids: np.ndarray, offsets: np.ndarray, places: np.ndarray, trial_ids: np.ndarray
    ) -> np.ndarray:
        """The log probability of all the predictions that each trial word takes part in."""
        reach = self._arrays.order - 1
        sentences = np.searchsorted(offsets, places, "right") - 1
        starts = np.maximum(places - reach, offsets[sentences])
        stops = np.minimum(places + reach + 1, offsets[sentences + 1])
        bounds = offsets_of(stops - starts)
        taken = np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], stops - starts)
        windows = ids[taken]
        windows[bounds[:-1] + places - starts] = trial_ids
        # Each window is scored as a sentence, and the predictions before its trial are left out.
        marked = np.insert(windows, bounds[1:], self._lexicon.end)
        ends = bounds[1:] + np.arange(len(places))
        log2_probabilities = np.delete(self._arrays.score(marked)[0], ends)
        log2_probabilities[taken < np.repeat(places, stops - starts)] = 0
        return sum_runs(log2_probabilities, bounds)

    def _id(self, token: str) -> int:
        """A word that is unknown only in this case is taken for its usual spelling."""
        if (found := self._lexicon.id_of(token)) != self._lexicon.unknown:
            return found
        form = self._lower(token)
        return self._forms[form] if form in self._forms else self._lexicon.id_of(form)

    def _log2_as_new_words(self, forms: set[str]) -> dict[str, float]:
        """What to add to <unk>'s score to make it that of a new word with just this spelling."""
        scores, unknown = self._spellings.score(forms), self._unigrams[self._lexicon.unknown]
        added = scores["log2_likelihood"].to_numpy() + self._log2_new_word - unknown
        as_new = dict(zip(scores["text"].to_pylist(), added.tolist(), strict=True))
        for form, log2_probability in as_new.items():
            # A known word with a short ending, such as 's or n't, is no strange spelling.
            if (split := CLITIC.fullmatch(form)) and split[1] in self._forms:
                by_stem = self._unigrams[self._forms[split[1]]] - _CLITIC_BITS - unknown
                as_new[form] = max(log2_probability, by_stem)
        return as_new


def _spelling_model(forms: list[str]) -> Model:
    """A character model of the vocabulary, which tells a plausible new word from a typo."""
    sample = forms[:: len(forms) // _SPELLING_SAMPLE + 1] or ["a"]
    with scratch_folder() as folder:
        path = folder / "spellings.duckdb"
        ingest(
            path,
            texts=["\n".join(sample)],
            order=4,
            segment="lines",
            tokenizer="characters",
            ratios=(1, 0, 0),
            memory=MINIMUM_MEMORY,
        )
        with Store(path, MINIMUM_MEMORY) as store:
            return store.model().load()
