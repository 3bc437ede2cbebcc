"""Reads an ARPA file as a model."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.errors import LmstoreError, UnreadableSource
from lmstore.models.backoff import BackoffArrays, Grams, MissingContext
from lmstore.models.model import Model
from lmstore.readers import plain
from lmstore.readers.decoding import open_text, readable
from lmstore.runtime.arrays import Flags, Floats, Ints, flags
from lmstore.runtime.budget import Budget
from lmstore.schema import MARKERS, START
from lmstore.settings import Settings

_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)$"


class ArpaModel(Model):
    smoothing = "arpa"

    def __init__(self, path: str, settings: Settings, threads: int | None = None) -> None:
        self.threads = Budget.of(threads=threads).threads
        try:
            with readable(path, "ARPA"), open_text(path, "utf-8") as file:
                self._arrays = _read(file)
        except UnreadableSource as error:
            problem = str(error)
            if isinstance(error.__cause__, UnicodeError):
                # --encoding is that of the text to score.
                problem = f"{problem.partition(':')[0]}: convert the model to UTF-8, as iconv does"
            raise LmstoreError(f"{path}: {problem}") from error
        self.settings, self.order = settings, self._arrays.order

    def arrays(self, context_words: Iterable[str] | None = None) -> BackoffArrays:
        return self._arrays


@dataclass
class _Rows:
    """Some lines of one section."""

    line_numbers: Ints
    words: pa.DictionaryArray
    """n for each line."""
    log2_probabilities: Floats
    log2_backoffs: Floats


def _read(file: IO[str]) -> BackoffArrays:
    declared: list[int] = []
    sections: list[list[_Rows]] = []
    in_data, number = False, 0
    for numbers, lines in _stretches(file):
        number, first = int(numbers[-1]), lines[0].as_py()
        if not in_data:
            in_data = first == "\\data\\"
        elif first.startswith("\\"):
            found = sum(len(rows.line_numbers) for rows in sections[-1]) if sections else 0
            if sections and found != declared[len(sections) - 1]:
                raise _malformed(
                    number,
                    f"the {len(sections)}-grams end after {found:,}, not the "
                    f"{declared[len(sections) - 1]:,} declared",
                )
            expected = (
                "\\end\\"
                if declared and len(sections) == len(declared)
                else f"\\{len(sections) + 1}-grams:"
            )
            if first != expected or not declared:
                raise _malformed(number, f"expected {expected if declared else 'ngram 1=COUNT'}")
            if first == "\\end\\":
                return _assembled(sections)
            sections.append([])
        elif sections:
            sections[-1].append(_parsed(numbers, lines, len(sections)))
        else:
            for number, line in zip(numbers.tolist(), lines.to_pylist(), strict=True):
                if not (match := re.fullmatch(rf"ngram\s+{len(declared) + 1}\s*=\s*(\d+)", line)):
                    raise _malformed(number, f"expected ngram {len(declared) + 1}=COUNT")
                declared.append(int(match[1]))
    if not in_data:
        raise UnreadableSource("it is neither a store nor an ARPA file: it has no \\data\\ line")
    raise _malformed(number, "the file ends here, without \\end\\, so it was cut short")


def _stretches(file: IO[str]) -> Iterator[tuple[Ints, pa.StringArray]]:
    """Numbered lines that are not blank. One that starts with a backslash comes alone."""
    lines_before = 0
    for part in plain.parts(file, running=False):
        lines = pc.ascii_trim_whitespace(pc.split_pattern(pa.array([part]), "\n").values)
        numbers = np.flatnonzero(flags(pc.not_equal(lines, "")))
        lines, numbers, lines_before = (
            lines.take(numbers),
            numbers + lines_before + 1,
            lines_before + len(lines) - 1,
        )
        headings = np.flatnonzero(flags(pc.starts_with(lines, "\\")))
        bounds = np.unique(np.r_[0, headings, headings + 1, len(lines)]).tolist()
        for start, stop in itertools.pairwise(bounds):
            yield numbers[start:stop], lines[start:stop]


def _parsed(numbers: Ints, lines: pa.StringArray, n: int) -> _Rows:
    split = pc.ascii_split_whitespace(lines)
    fields, offsets = split.values, split.offsets.to_numpy()
    starts, widths = offsets[:-1], np.diff(offsets)
    if (wrong := (widths < n + 1) | (widths > n + 2)).any():
        raise _malformed(
            numbers[wrong][0],
            f"expected a log probability, {n} word(s) and perhaps a back-off weight",
        )
    log2_probabilities = _log2_numbers(fields.take(starts), numbers)
    if (wrong := log2_probabilities > 1e-4).any():
        raise _malformed(numbers[wrong][0], "a log probability is above 0")
    has_backoff = widths == n + 2
    log2_backoffs = np.zeros(len(lines))
    log2_backoffs[has_backoff] = _log2_numbers(
        fields.take(starts[has_backoff] + n + 1), numbers[has_backoff]
    )
    words = fields.take((starts[:, None] + np.arange(1, n + 1)).ravel()).dictionary_encode()
    return _Rows(numbers, words, log2_probabilities, log2_backoffs)


def _log2_numbers(fields: pa.StringArray, numbers: Ints) -> Floats:
    try:
        values = fields.cast(pa.float64()).to_numpy()
        valid = values < np.inf
    except pa.ArrowInvalid:
        valid = flags(pc.match_substring_regex(fields, _NUMBER))
    else:
        if valid.all():
            return values * np.log2(10)
    first = int(valid.argmin())
    raise _malformed(numbers[first], f"{fields[first].as_py()[:40]!r} is not a number")


def _assembled(sections: list[list[_Rows]]) -> BackoffArrays:
    if not sections[0]:
        raise UnreadableSource("it lists no 1-grams")
    listed = pa.concat_arrays(
        [pa.array(MARKERS), *(rows.words.dictionary for rows in sections[0])]
    ).unique()
    if pc.index(listed, "<UNK>").as_py() >= 0 and not any(
        "<unk>" in rows.words.dictionary.to_pylist() for rows in sections[0]
    ):
        listed = pa.concat_arrays([pa.array(["<UNK>"]), listed[1:]]).unique()
    batches = [rows for section in sections for rows in section]
    ids = (
        pc.index_in(pa.chunked_array([rows.words.dictionary for rows in batches]), listed)
        .fill_null(-1)
        .to_numpy()
    )
    starts = iter(np.cumsum([0, *(len(rows.words.dictionary) for rows in batches)]))

    levels, line_numbers = [], []
    for n, section in enumerate(sections, 1):
        own_ids = [ids[next(starts) :].take(rows.words.indices.to_numpy()) for rows in section]
        words = np.concatenate([np.empty(0, np.int32), *own_ids]).reshape(-1, n)
        numbers, probabilities, backoffs = (
            np.concatenate([np.empty(0, np.int32), *(getattr(rows, name) for rows in section)])
            for name in ("line_numbers", "log2_probabilities", "log2_backoffs")
        )
        if (words < 0).any():
            place = int((words < 0).argmax())
            word = pa.chunked_array([rows.words for rows in section])[place].as_py()
            raise _malformed(numbers[place // n], _unlisted(word, listed))
        levels.append(
            Grams(list(words.T), probabilities.astype(np.float64), backoffs.astype(np.float64))
        )
        line_numbers.append(numbers)

    if len(repeated := np.flatnonzero(_is_repeat(levels[0].words[0]))):
        raise _malformed(line_numbers[0][repeated[0]], "its word is already among the 1-grams")
    log2_probabilities, log2_backoffs = np.full(len(listed), -np.inf), np.zeros(len(listed))
    log2_probabilities[levels[0].words[0]] = levels[0].log2_probabilities
    log2_backoffs[levels[0].words[0]] = levels[0].log2_backoffs
    log2_probabilities[START] = -np.inf
    vocabulary = pa.concat_arrays([pa.array(MARKERS), listed[len(MARKERS) :]])
    try:
        return BackoffArrays(_composed(vocabulary), (log2_probabilities, log2_backoffs), levels[1:])
    except MissingContext as error:
        raise _malformed(
            line_numbers[error.n - 1][error.row], "its context is not listed as an n-gram"
        ) from error


def _composed(words: pa.StringArray) -> pa.StringArray:
    """Tokens reach the model in NFC, so each word is composed, unless another has that form."""
    composed = pc.utf8_normalize(words, "NFC")
    is_taken = flags(pc.is_in(composed, words))
    is_taken |= _is_repeat(composed.dictionary_encode().indices.to_numpy())
    return pc.if_else(is_taken, words, composed)


def _is_repeat(values: Ints) -> Flags:
    repeats = np.ones(len(values), bool)
    repeats[np.unique(values, return_index=True)[1]] = False
    return repeats


def _unlisted(word: str, listed: pa.StringArray) -> str:
    problem = f"{word[:40]!r} is not among the 1-grams"
    if pc.index(pc.utf8_normalize(listed, "NFC"), unicodedata.normalize("NFC", word)).as_py() < 0:
        return problem
    return f"{problem}, which have it in another Unicode form; write the whole file in NFC"


def _malformed(line_number: int | np.integer, problem: str) -> UnreadableSource:
    return UnreadableSource(f"line {line_number} is not valid ARPA: {problem}")
