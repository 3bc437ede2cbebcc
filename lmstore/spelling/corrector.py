"""Noisy-channel spelling correction: the likeliest intended word, given context and typing."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from math import log2
from pathlib import Path

import numpy as np
import pyarrow as pa

from lmstore.errors import LmstoreError
from lmstore.ingestion.job import ingest
from lmstore.models.estimator import Estimator
from lmstore.models.stored import StoredModel
from lmstore.runtime.arrays import as_lists, offsets_of, sum_runs
from lmstore.runtime.budget import Budget
from lmstore.schema import END, MARKERS, START, UNKNOWN
from lmstore.spelling.channel import CLITIC, Channel
from lmstore.spelling.surface import cased_like, is_acronym, is_word, rewritten
from lmstore.storage.connection import open_for_reading, value
from lmstore.text.language import load_language
from lmstore.text.tokenizer import batch_of, tokenize

_LINES_PER_BATCH = 2_000
_SPELLING_SAMPLE = 30_000
_CLITIC_BITS = 4.0


class Corrector:
    def __init__(self, model: StoredModel) -> None:
        settings = model.settings
        if settings.tokenizer == "characters" or settings.normalize != "none":
            raise LmstoreError(
                "spelling needs whole words: use a store without --tokenizer characters "
                "or --normalize"
            )
        if model.estimator.method.gives_zeros:
            raise LmstoreError(
                f"{model.smoothing} gives unseen words probability 0: "
                "choose another method for spelling"
            )
        self._model, self._arrays = model, model.arrays()
        self._unigrams = self._arrays.levels[0].log2_probabilities
        # Each lower-case form stands for its commonest spelling.
        words = self._arrays.words.to_pylist()
        self._forms = {
            words[i].lower(): i
            for i in np.argsort(self._unigrams, kind="stable").tolist()
            if is_word(words[i])
        }
        frequencies = dict(
            zip(self._forms, self._unigrams[list(self._forms.values())].tolist(), strict=True)
        )
        confusions = load_language(settings.language, ()).confusions
        self._channel = Channel(frequencies, confusions, model.threads)
        self._spellings = _spelling_model(list(self._forms))
        query = (
            "select (1 + count_if(train_count = 1)) / (1 + sum(train_count)) from lm_counts_1 "
            f"where w1 > {END}"
        )
        self._log2_new_word = log2(value(model.estimator.session, query))

    def correct(self, lines: Iterable[str]) -> pa.Table:
        return pa.concat_tables(self.corrected(lines))

    def corrected(self, lines: Iterable[str]) -> Iterator[pa.Table]:
        remaining = (line.rstrip("\r\n") for line in lines)
        while True:
            texts = list(islice(remaining, _LINES_PER_BATCH))
            yield pa.table(
                {
                    "text": pa.array(texts, pa.string()),
                    "corrected": pa.array(self._mended(texts), pa.string()),
                }
            )
            if len(texts) < _LINES_PER_BATCH:
                return

    def _mended(self, texts: list[str]) -> list[str]:
        stream, _ = tokenize(batch_of(texts), replace(self._model.settings, lowercase=False))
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
        if token in self._arrays.word_ids or not marked:
            return [token]
        return [*marked[1], marked[2], *marked[3]]

    def _changes(self, tokens: list[str], offsets: np.ndarray) -> dict[int, str]:
        """Makes the best changes that do not see each other, and looks again beside them."""
        ids = np.array([self._id(token) for token in tokens], np.int64)
        open_places = [
            place for place, token in enumerate(tokens) if is_word(token) and not is_acronym(token)
        ]
        candidates = self._channel.candidates({tokens[place].lower() for place in open_places})
        as_typed = self._log2_as_new_words(
            {tokens[place].lower() for place in open_places} - self._forms.keys()
        )
        reach = self._arrays.order - 1
        changes: dict[int, str] = {}
        while open_places:
            trials = []
            for place in open_places:
                typed = tokens[place]
                trials.append((place, typed, ids[place], as_typed.get(typed.lower(), 0.0)))
                for form, bits in candidates[typed.lower()]:
                    word = cased_like(typed, form)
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
        log2_probabilities, _ = self._arrays.score(windows, bounds)
        log2_probabilities[taken < np.repeat(places, stops - starts)] = 0
        return sum_runs(log2_probabilities, bounds)

    def _id(self, token: str) -> int:
        """A word that is unknown only in this case is taken for its usual spelling."""
        return (
            self._arrays.word_ids.get(token)
            or self._forms.get(token.lower())
            or self._arrays.word_ids.get(token.lower(), UNKNOWN)
        )

    def _log2_as_new_words(self, forms: set[str]) -> dict[str, float]:
        """What to add to <unk>'s score to make it that of a new word with just this spelling."""
        scores = self._spellings.score(forms)
        added = scores["log2_likelihood"].to_numpy() + self._log2_new_word - self._unigrams[UNKNOWN]
        as_new = dict(zip(scores["text"].to_pylist(), added.tolist(), strict=True))
        for form, log2_probability in as_new.items():
            # A known word with a short ending, such as 's or n't, is no strange spelling.
            if (split := CLITIC.fullmatch(form)) and (stem := self._forms.get(split[1])):
                by_stem = self._unigrams[stem] - _CLITIC_BITS - self._unigrams[UNKNOWN]
                as_new[form] = max(log2_probability, by_stem)
        return as_new


def _spelling_model(forms: list[str]) -> StoredModel:
    """A character model of the vocabulary, which tells a plausible new word from a typo."""
    sample = forms[:: len(forms) // _SPELLING_SAMPLE + 1] or ["a"]
    with tempfile.TemporaryDirectory(prefix="lmstore-") as folder:
        path = Path(folder, "spellings.duckdb")
        ingest(
            path,
            texts=["\n".join(sample)],
            order=4,
            segment="lines",
            tokenizer="characters",
            ratios=(1, 0, 0),
        )
        connection, settings = open_for_reading(path, Budget.of())
        with connection:
            model = StoredModel(
                Estimator(connection, settings.order, settings.order, "kneser_ney", {}), settings
            )
            model.load()
    return model
