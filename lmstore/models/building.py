"""Makes a model's arrays from n-grams that arrive in any order, with only a few in memory.

The n-grams are divided by their first word into shards, which wait in a temporary file. An n-gram's
context begins with the same word, so each shard becomes its part of every level on its own.
"""

import errno
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import IO

import numpy as np

from lmstore.models import lmfile
from lmstore.models.backoff import BackoffArrays, Grams, Level, word_buckets
from lmstore.models.lexicon import Lexicon
from lmstore.models.searching import skips_of
from lmstore.runtime.arrays import Floats, Ints, offsets_of, sorting_order
from lmstore.runtime.workspace import map_in_threads

_ROWS_PER_SHARD = 200_000
_MOST_SHARDS = 2048
_LEAST_SHARE = 1e-12


@dataclass(frozen=True)
class Source:
    """A model as a stream. Of n-grams that are listed twice, the first counts.

    An n-gram with a probability of NaN gets the one that it would have by backing off.
    """

    lexicon: Lexicon
    unigrams: Floats
    """They may be filled in while `grams` is read."""
    order: int
    grams: Iterable[Grams]
    """Those of length 2 and more."""
    largest_size: int
    """About how many n-grams the commonest length has."""
    unigram_backoffs: Floats | None = None
    """None if each n-gram comes with its context's back-off weight, and not with its own."""
    log2_unseen_backoff: float = 0.0


class _MissingContexts(Exception):
    """Holds the words of some n-grams whose contexts are not themselves listed."""


def temporary_file() -> IO[bytes]:
    """It is private and has no name, so it goes with the process, however that ends."""
    return tempfile.TemporaryFile(prefix="lmstore-")


def built(source: Source, description: lmfile.Description, threads: int) -> lmfile.Mapped:
    """The model in a temporary file, whose arrays can be changed."""
    with temporary_file() as file:
        build(file, source, description, threads, lmfile.DOUBLE)
        return lmfile.mapped(file, writable=True)


def build(
    file: IO[bytes], source: Source, description: lmfile.Description, threads: int, floats: str
) -> None:
    with temporary_file() as scratch:
        shards = _Shards(scratch, source, floats)
        shards.add(source.grams, threads)
        while True:
            writer = lmfile.Writer(file, source.lexicon, source.unigrams, shards.sizes, floats)
            orphans = []
            for result in map_in_threads(shards.levels, range(shards.count), threads):
                if isinstance(result, _MissingContexts):
                    orphans.append(result.args[0])
                elif not orphans:
                    writer.append(result)
            if not orphans:
                break
            shards.add(chain.from_iterable(map(_contexts_of, orphans)), threads)
            file.truncate(0)
        writer.finish(description, source.log2_unseen_backoff)
    if shards.has_blanks:
        _fill_blanks(lmfile.mapped(file, writable=True).arrays)


def in_memory(source: Source) -> BackoffArrays:
    """For a small part of a model."""
    by_length: list[list[np.ndarray]] = [
        [np.empty(0, _record(n, lmfile.DOUBLE, source))] for n in range(2, source.order + 1)
    ]
    for grams in source.grams:
        by_length[len(grams.words) - 2].append(_records(grams, lmfile.DOUBLE, source))
    levels = _levels(map(np.concatenate, by_length), source, range(len(source.lexicon)))
    return BackoffArrays(source.lexicon, source.unigrams, levels, source.log2_unseen_backoff)


def normalize_backoffs(arrays: BackoffArrays) -> None:
    """Sets each context's back-off weight so that its probabilities sum to 1."""
    for n, level in enumerate(arrays.levels, 2):
        for chunk in level.chunks():
            words = arrays.words_of(n, chunk)
            predictable = words[-1] != arrays.lexicon.start
            left, lower_left = (
                1 - chunk.sums(np.exp2(log2) * predictable)
                for log2 in (level.log2_probabilities[chunk.rows], arrays.score_grams(words[1:]))
            )
            level.log2_backoffs[chunk.contexts] = np.log2(
                np.maximum(left, _LEAST_SHARE) / np.maximum(lower_left, _LEAST_SHARE)
            )


class _Shards:
    def __init__(self, file: IO[bytes], source: Source, floats: str) -> None:
        self._file, self._source, self._floats = file, source, floats
        words = len(source.lexicon)
        self._width = -(-words // min(source.largest_size // _ROWS_PER_SHARD + 1, _MOST_SHARDS))
        self.count = -(-words // self._width)
        self.sizes = [0] * (source.order - 1)
        self.has_blanks = False
        # For each length and batch, where each shard's rows start in the file.
        self._bounds: list[list[Ints]] = [[] for _ in self.sizes]

    def add(self, batches: Iterable[Grams], threads: int) -> None:
        for n, records, offsets in map_in_threads(self._divided, batches, threads):
            self._bounds[n - 2].append(self._file.tell() + offsets * records.itemsize)
            self._file.write(records.data)
            self.sizes[n - 2] += len(records)
        self._file.flush()

    def levels(self, shard: int) -> list[Level] | _MissingContexts:
        first = shard * self._width
        words = range(first, min(first + self._width, len(self._source.lexicon)))
        records = map(partial(self._read, shard), range(2, self._source.order + 1))
        try:
            return _levels(records, self._source, words)
        except _MissingContexts as missing:
            return missing

    def _divided(self, grams: Grams) -> tuple[int, np.ndarray, Ints]:
        if np.isnan(grams.log2_probabilities).any():
            self.has_blanks = True
        shards = (grams.words[0] // self._width).astype(np.min_scalar_type(self.count))
        order = np.argsort(shards, kind="stable")
        records = _records(grams, self._floats, self._source).take(order)
        starts = shards.take(order).searchsorted(np.arange(self.count + 1, dtype=shards.dtype))
        return len(grams.words), records, starts

    def _read(self, shard: int, n: int) -> np.ndarray:
        pieces = [bounds[shard : shard + 2].tolist() for bounds in self._bounds[n - 2]]
        content = np.empty(sum(stop - start for start, stop in pieces), np.uint8)
        unread = content.data
        for start, stop in pieces:
            if os.preadv(self._file.fileno(), [unread[: stop - start]], start) != stop - start:
                raise OSError(errno.EIO, "a scratch file was cut short")
            unread = unread[stop - start :]
        return content.view(_record(n, self._floats, self._source))


def _record(n: int, floats: str, source: Source) -> np.dtype:
    has_backoff = n < source.order or source.unigram_backoffs is None
    values = [("log2", floats), ("backoff", floats)][: 1 + has_backoff]
    return np.dtype([("words", np.int32, (n,)), *values])


def _records(grams: Grams, floats: str, source: Source) -> np.ndarray:
    records = np.empty(len(grams.words[0]), _record(len(grams.words), floats, source))
    for place, column in enumerate(grams.words):
        records["words"][:, place] = column
    records["log2"] = grams.log2_probabilities
    if "backoff" in (records.dtype.names or ()):
        records["backoff"] = 0 if grams.log2_backoffs is None else grams.log2_backoffs
    return records


def _levels(by_length: Iterable[np.ndarray], source: Source, first_words: range) -> list[Level]:
    """The levels for the n-grams that begin with a range of words."""
    word_count, word_bits = len(source.lexicon), len(source.lexicon).bit_length()
    backoffs = source.unigram_backoffs
    if backoffs is not None:
        backoffs = backoffs[first_words.start : first_words.stop]
    levels: list[Level] = []
    for records in by_length:
        first, *middle, last = records["words"].T
        contexts = np.subtract(first, first_words.start, dtype=np.int64)
        for level, column in zip(levels, middle, strict=True):
            contexts, found = level.find(contexts, column.copy(), word_count)
            if not found.all():
                raise _MissingContexts(records["words"][~found])
        keys = contexts << word_bits | last
        order = sorting_order([keys.view(np.uint64)])
        keys = keys.take(order)
        if not (differs := keys[1:] != keys[:-1]).all():
            order, keys = order[np.r_[True, differs]], keys[np.r_[True, differs]]
        records, contexts = records.take(order), keys >> word_bits
        words = records["words"][:, -1].copy()
        context_count = len(levels[-1].words) if levels else len(first_words)
        starts = offsets_of(np.bincount(contexts, minlength=context_count))
        if source.unigram_backoffs is None:
            backoffs = np.full(context_count, source.log2_unseen_backoff, records["log2"].dtype)
            backoffs[contexts] = records["backoff"]
        assert backoffs is not None
        buckets = word_buckets(words, word_count, starts[contexts], starts[1:][contexts])
        levels.append(Level(starts, backoffs, words, skips_of(buckets), records["log2"].copy()))
        if len(levels) + 1 < source.order:
            backoffs = records["backoff"].copy()
    return levels


def blanks(words: Sequence[Ints]) -> Grams:
    """N-grams that change no probability, and are listed only so that others can build on them."""
    return Grams(words, np.full(len(words[0]), np.nan))


def _contexts_of(words: np.ndarray) -> Iterator[Grams]:
    for length in range(2, words.shape[1]):
        yield blanks(list(words.T[:length]))


def _fill_blanks(arrays: BackoffArrays) -> None:
    for n, level in enumerate(arrays.levels, 2):
        for chunk in level.chunks():
            log2 = level.log2_probabilities[chunk.rows]
            if (blank := np.isnan(log2)).any():
                lower = arrays.score_grams([each[blank] for each in arrays.words_of(n, chunk)[1:]])
                log2[blank] = chunk.spread(level.log2_backoffs[chunk.contexts])[blank] + lower
