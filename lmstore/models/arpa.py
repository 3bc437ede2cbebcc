"""Reads an ARPA file in a stream, as KenLM reads it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.errors import UnreadableSource
from lmstore.models.backoff import Grams
from lmstore.models.building import Source
from lmstore.models.lexicon import Lexicon, Spans, hash_strings
from lmstore.readers.decoding import readable
from lmstore.readers.formats import open_binary
from lmstore.runtime.arrays import Floats, Keys, flags
from lmstore.runtime.workspace import map_in_threads
from lmstore.schema import MARKERS, UNKNOWN

LOG2_OF_10 = float(np.log2(10))

_BLOCK = 8_000_000
_LONGEST_LINE = 64_000_000
_HIGHEST_ORDER = 100
_SPACES = b" \t\r\n"
_MISSING_UNKNOWN = -100 * LOG2_OF_10
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)$"
_CAPITAL_UNKNOWN, _UNKNOWN = hash_strings(pa.array(["<UNK>", MARKERS[UNKNOWN]]))
_OTHER_FORMATS = {
    rb"mmap lm http://kheafield": "a KenLM binary: give the ARPA file that it was built from",
    rb"Trie Language Model|....Darpa Trigram LM": (
        "a Sphinx binary: make an ARPA file of it with sphinx_lm_convert"
    ),
    rb"Q?blmt": "an IRSTLM binary: make an ARPA file of it with compile-lm --text=yes",
    rb"\s*(iARPA|qARPA)\s": (
        "an IRSTLM iARPA or qARPA file: make an ARPA file of it with compile-lm --text=yes"
    ),
    rb"SRILM_BINARY_NGRAM": "an SRILM binary: make an ARPA file of it with ngram -write-lm",
    rb"\x89lmstore": "a compressed or piped .lm file, which cannot be mapped: name the plain file",
}
_Renamed = dict[int, int]
"""The ids of the words that are not UTF-8, by the hashes of their bytes."""


class _Stretch(NamedTuple):
    """Whole lines of a file."""

    text: bytes
    first_line: int
    n: int = 0
    """The length of their n-grams."""


class _Rows(NamedTuple):
    words: Spans
    """n for each line."""
    hashes: Keys
    log2_probabilities: Floats
    log2_backoffs: Floats


def read_arpa(path: str, threads: int) -> Source:
    """The unigrams are read at once, and the rest as the source's n-grams are asked for."""
    stretches = _stretches(path)
    declared, heading = _declared_sizes(stretches)
    sections = _sections(chain([heading], stretches), declared)
    unigrams, longer = [], []
    for stretch in sections:
        if stretch.n > 1:
            longer.append(stretch)
            break
        unigrams.append(_parsed(stretch))
    lexicon, probabilities, backoffs, renamed = _unigrams(unigrams)
    grams = map_in_threads(partial(_grams, lexicon, renamed), chain(longer, sections), threads)
    return Source(lexicon, probabilities, len(declared), grams, max(declared), backoffs)


def other_format(start: bytes) -> str | None:
    """What a model file with these first bytes is, and the remedy, if it is known not to load."""
    kinds = (kind for pattern, kind in _OTHER_FORMATS.items() if re.match(pattern, start, re.S))
    return next(kinds, None)


def _blocks(path: str) -> Iterator[bytes]:
    """Each ends in a line end."""
    with readable(path, "ARPA"), open_binary(path) as file:
        for block in iter(partial(file.read, _BLOCK), b""):
            rest = file.readline(_LONGEST_LINE)
            if len(rest) == _LONGEST_LINE:
                raise UnreadableSource(f"a line is over the limit of {_LONGEST_LINE:,} bytes")
            yield block + (rest if (rest or block).endswith(b"\n") else rest + b"\n")


def _stretches(path: str) -> Iterator[_Stretch]:
    """A line that starts with a backslash comes alone."""
    line = 1
    for block in _blocks(path):
        if line == 1:
            block = block.removeprefix(b"\xef\xbb\xbf")
            if kind := other_format(block):
                raise UnreadableSource(f"it is {kind}")
        for start, stop in pairwise([0, *_heading_bounds(block), len(block)]):
            if start < stop:
                yield _Stretch(block[start:stop], line)
                line += block.count(b"\n", start, stop)


def _heading_bounds(block: bytes) -> Iterator[int]:
    stop = 0
    while (slash := block.find(b"\\", stop)) >= 0:
        start, stop = block.rfind(b"\n", 0, slash) + 1, block.find(b"\n", slash) + 1
        if not block[start:slash].strip():
            yield from (start, stop)


def _is_heading(stretch: _Stretch) -> bool:
    return bool(re.match(rb"\s*\\", stretch.text))


def _declared_sizes(stretches: Iterator[_Stretch]) -> tuple[list[int], _Stretch]:
    """The header's numbers of n-grams, and the heading that follows it."""
    data = next((each for each in stretches if each.text.strip() == b"\\data\\"), None)
    if data is None:
        raise UnreadableSource(
            "it is neither a store nor an ARPA file nor a .lm file: it has no \\data\\ line"
        )
    declared: list[int] = []
    number = data.first_line
    for stretch in stretches:
        if declared and _is_heading(stretch):
            return declared, stretch
        for number, line in enumerate(stretch.text.split(b"\n")[:-1], stretch.first_line):
            if not line.strip():
                continue
            match = re.match(rb"\s*ngram\s+\+?0*%d\s*=\s*\+?(\d{1,18})" % (len(declared) + 1), line)
            if not match:
                raise _malformed(number, f"expected ngram {len(declared) + 1}=COUNT")
            if len(declared) == _HIGHEST_ORDER:
                raise _malformed(number, f"the order is over the limit of {_HIGHEST_ORDER}")
            declared.append(int(match[1]))
    raise _cut_short(number)


def _sections(stretches: Iterable[_Stretch], declared: list[int]) -> Iterator[_Stretch]:
    """The stretches of n-grams, having checked the headings and sizes."""
    n = found = number = 0
    for stretch in stretches:
        lines = stretch.text.count(b"\n")
        number = stretch.first_line + lines - 1
        if not _is_heading(stretch):
            found += lines - _blank_lines(stretch.text)
            yield stretch._replace(n=n)
            continue
        if n and found != declared[n - 1]:
            problem = f"the {n}-grams end after {found:,}, not the {declared[n - 1]:,} declared"
            raise _malformed(number, problem)
        n, found = n + 1, 0
        expected = f"\\{n}-grams:" if n <= len(declared) else "\\end\\"
        if stretch.text.strip() != expected.encode():
            raise _malformed(number, f"expected {expected}")
        if n > len(declared):
            return
    raise _cut_short(number)


def _blank_lines(text: bytes) -> int:
    return len(re.findall(rb"\n[ \t\r]*(?=\n)", b"\n" + text))


def _parsed(stretch: _Stretch) -> _Rows:
    n, text = stretch.n, np.frombuffer(stretch.text, np.uint8)
    fields = Spans.between(text, _SPACES)
    filled = fields.starts < fields.stops
    line_ends = np.flatnonzero(text.take(fields.stops) == ord("\n"))
    fields, bounds = fields[filled], np.r_[0, np.cumsum(filled).take(line_ends)]
    widths = np.diff(bounds)
    starts, widths = bounds[:-1][widths > 0], widths[widths > 0]
    if (wrong := (widths < n + 1) | (widths > n + 2)).any():
        problem = f"expected a log probability, {n} word(s) and perhaps a back-off weight"
        raise _malformed(_line_of(stretch, fields[starts[wrong]]), problem)
    log2_probabilities = _log2_numbers(stretch, fields[starts])
    if (wrong := log2_probabilities > 1e-4).any():
        raise _malformed(_line_of(stretch, fields[starts[wrong]]), "a log probability is above 0")
    has_backoff = widths == n + 2
    log2_backoffs = np.zeros(len(starts))
    log2_backoffs[has_backoff] = _log2_numbers(stretch, fields[starts[has_backoff] + n + 1])
    words = fields[(starts[:, None] + np.arange(1, n + 1)).ravel()]
    hashes = words.hashes()
    hashes[hashes == _CAPITAL_UNKNOWN] = _UNKNOWN
    return _Rows(words, hashes, log2_probabilities, log2_backoffs)


def _log2_numbers(stretch: _Stretch, fields: Spans) -> Floats:
    strings = fields.strings()
    try:
        values = strings.cast(pa.float64()).to_numpy()
        if (valid := values < np.inf).all():
            return values * LOG2_OF_10
    except (pa.ArrowInvalid, UnicodeError):
        valid = flags(pc.match_substring_regex(strings.view(pa.binary()), _NUMBER))
    wrong = fields[valid.argmin(keepdims=True)]
    raise _malformed(_line_of(stretch, wrong), f"{_shown(wrong)} is not a number")


def _unigrams(parts: list[_Rows]) -> tuple[Lexicon, Floats, Floats, _Renamed]:
    if not parts:
        raise UnreadableSource("it lists no 1-grams")
    hashes, probabilities, backoffs = (
        np.concatenate([part[field] for part in parts]) for field in (1, 2, 3)
    )
    words = pa.concat_arrays([part.words.strings() for part in parts])
    words = pc.if_else(hashes == _UNKNOWN, MARKERS[UNKNOWN], words)
    lexicon, ids = Lexicon.of(_as_text(words))
    if lexicon.end not in ids:
        raise UnreadableSource("the model has no </s>, so no sentence can end: add it as a 1-gram")
    # Of a word that is listed twice KenLM keeps the first entry, but of <unk> the last.
    _, rows = np.unique(ids, return_index=True)
    rows = np.r_[rows[ids[rows] != lexicon.unknown], np.flatnonzero(ids == lexicon.unknown)[-1:]]
    by_id = np.zeros((2, len(lexicon)))
    by_id[0, lexicon.unknown] = _MISSING_UNKNOWN
    by_id[:, ids[rows]] = probabilities[rows], backoffs[rows]
    by_id[0, lexicon.start] = -np.inf
    changed = hashes != lexicon.hashes.take(ids)
    renamed = dict(zip(hashes[changed].tolist(), ids[changed].tolist(), strict=True))
    return lexicon, by_id[0], by_id[1], renamed


def _as_text(words: pa.StringArray) -> pa.StringArray:
    """KenLM's words are bytes. One that is not UTF-8 is read with a character for each byte."""
    with suppress(pa.ArrowInvalid):
        words.validate(full=True)
        return words
    listed = words.view(pa.binary()).to_pylist()
    taken = set(listed)

    def text(word: bytes) -> str:
        with suppress(UnicodeError):
            return word.decode()
        by_byte = word.decode("latin-1")
        return word.decode(errors="backslashreplace") if by_byte.encode() in taken else by_byte

    return pa.array(map(text, listed), pa.string())


def _grams(lexicon: Lexicon, renamed: _Renamed, stretch: _Stretch) -> Grams:
    rows = _parsed(stretch)
    ids, found = lexicon.find(rows.hashes)
    ids[~found] = [renamed.get(each, -1) for each in rows.hashes[~found].tolist()]
    if (unlisted := ids < 0).any():
        word = rows.words[unlisted]
        raise _malformed(_line_of(stretch, word), f"{_shown(word)} is not among the 1-grams")
    return Grams(list(ids.reshape(-1, stretch.n).T), rows.log2_probabilities, rows.log2_backoffs)


def _line_of(stretch: _Stretch, fields: Spans) -> int:
    return stretch.first_line + stretch.text.count(b"\n", 0, fields.starts[0])


def _shown(fields: Spans) -> str:
    return repr(
        bytes(fields.text[fields.starts[0] : fields.stops[0]]).decode(errors="replace")[:40]
    )


def _cut_short(line_number: int) -> UnreadableSource:
    return _malformed(line_number, "the file ends here, without \\end\\, so it was cut short")


def _malformed(line_number: int, problem: str) -> UnreadableSource:
    return UnreadableSource(f"line {line_number} is not valid ARPA: {problem}")
