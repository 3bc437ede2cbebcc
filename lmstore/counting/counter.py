"""Counts n-grams: batches of sentences become sorted runs, and ranges of the runs become counts."""

from collections.abc import Iterable, Iterator
from functools import partial, reduce
from itertools import pairwise

import numpy as np
import pyarrow as pa

from lmstore.counting.keys import Layout
from lmstore.errors import LmstoreError
from lmstore.runtime.arrays import Flags, Ints, Keys, from_lists, sorting_order
from lmstore.runtime.progress import progress
from lmstore.runtime.workspace import HeldColumns, Workspace
from lmstore.schema import END, START, UNKNOWN
from lmstore.schema.tally import Tally, word_columns

MAX_COUNT = 2**32 - 1
_RUN_ROWS = 1_000_000
_SHARD_ROWS = 400_000
_MOST_SHARD_ROWS = 3_000_000
_SAMPLE_STEP = 1024

Counts = dict[str, pa.RecordBatch]
Slices = list[tuple[HeldColumns, int, int]]


def count_ngrams(
    sentences: Iterable[pa.RecordBatch],
    order: int,
    vocabulary_size: int,
    tally: Tally,
    workspace: Workspace,
) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Batches of rows for each of the tally's tables, from batches of `split_id` and `word_ids`."""
    layout = Layout.of(order, vocabulary_size, len(tally.labels))
    runs, samples = [], []
    for keys in workspace.map(partial(sort_run, layout), _in_run_sizes(sentences)):
        runs.append(workspace.hold_columns(keys))
        samples.append(keys[0][::_SAMPLE_STEP].copy())
    shards = _shards(runs, samples, layout) if runs else []
    unigrams = _Unigrams(tally, vocabulary_size)
    for done, counts in enumerate(workspace.map(partial(count_shard, layout, tally), shards), 1):
        unigrams.add_last_words(counts["2_once"], counts["2_more"])
        if order > 1:
            yield from counts.items()
        progress("Counting", done / len(shards))
    for run in runs:
        run.discard()
    yield "1", unigrams.rows(order)


def sort_run(layout: Layout, sentences: pa.RecordBatch) -> list[Keys]:
    """A key for each prediction, in the order that shards are cut from."""
    ids, offsets = from_lists(sentences["word_ids"])
    labels, tokens = sentences["split_id"].to_numpy(), len(ids)
    # The predictions of the tokens come first, then those of the sentences' ends.
    before = [np.concatenate([ids, np.full(len(labels), END, ids.dtype)]).view(np.uint32)]
    for _ in range(1, layout.window):
        later, earlier = before[-1], np.empty_like(before[-1])
        earlier[1:tokens] = later[: tokens - 1]
        earlier[offsets[:-1]] = START
        earlier[tokens:] = later[offsets[1:] - 1]
        before.append(earlier)
    labels = np.concatenate([np.repeat(labels, np.diff(offsets)), labels])
    return _sorted(layout.pack([before[1], before[0], *before[2:], labels]), by=1)


def count_shard(layout: Layout, tally: Tally, slices: Slices) -> Counts:
    keys, repeats = _merged(layout, slices)
    labels, width = layout.unpack(keys, layout.window), len(tally.labels)
    # Running totals, read off at each n-gram's last row: of each label, then of each model's types.
    totals = [
        np.cumsum(
            labels == label if repeats is None else repeats * (labels == label), dtype=np.uint32
        )
        for label in range(width)
    ]
    counts = {}
    for n in range(layout.window, 1, -1):
        last_rows = np.flatnonzero(layout.ends_gram(keys, n))
        keys = [key.take(last_rows) for key in keys[: layout.places[n - 1][0] + 1]]
        totals = [total.take(last_rows) for total in totals]
        columns = [np.diff(total, prepend=np.uint32(0)) for total in totals]
        trained = _in_each_model(tally, columns)
        once = reduce(np.add, columns[:width]) == 1
        once &= reduce(np.bitwise_or, columns[width:] or trained) > 0
        digits = layout.digits_in_text_order(n)
        # Padding makes a second <s>, which no real n-gram has.
        real = layout.unpack(keys, digits[1]) != START

        names = tally.count_columns(n, layout.window)
        tables = {"more": (~once, dict(zip(names, columns, strict=True)))}
        tables["once"] = once, {name: _only_label(columns[:width]) for name in tally.once_columns}
        for table, (wanted, its_columns) in tables.items():
            rows = np.flatnonzero(wanted & real)
            its_keys = [key.take(rows) for key in keys]
            words = (layout.unpack(its_keys, digit) for digit in digits)
            counts[f"{n}_{table}"] = pa.record_batch(
                dict(zip(word_columns(n), words, strict=True))
                | {name: column.take(rows) for name, column in its_columns.items()}
            )
        if n > 2:
            totals[width:] = [np.cumsum(each & real, dtype=np.uint32) for each in trained]
    return counts


def _merged(layout: Layout, slices: Slices) -> tuple[list[Keys], Ints | None]:
    """The sorted keys of a shard, with how often each occurs if equal ones were made one.

    No shard divides a bigram, so a very common one may make it too large to hold otherwise.
    """
    columns = range(layout.places[-1][0] + 1)
    parts = ([run.read(column, start, stop) for column in columns] for run, start, stop in slices)
    if sum(stop - start for _, start, stop in slices) <= _MOST_SHARD_ROWS:
        return _sorted(list(map(np.concatenate, zip(*parts, strict=True))), len(columns)), None
    merged: list[Keys] = [*(np.empty(0, np.uint64) for _ in columns), np.empty(0, np.uint32)]
    waiting: list[list[Keys]] = []
    for number, part in enumerate(parts, 1):
        waiting.append([*part, np.ones(len(part[0]), np.uint32)])
        if number == len(slices) or sum(len(each[0]) for each in waiting) > len(merged[0]):
            *keys, repeats = _sorted(
                list(map(np.concatenate, zip(merged, *waiting, strict=True))), len(columns)
            )
            last_rows = np.flatnonzero(layout.ends_gram(keys, layout.window + 1))
            totals = np.cumsum(repeats, dtype=np.uint32).take(last_rows)
            repeats, waiting = np.diff(totals, prepend=np.uint32(0)), []
            merged = [*(key.take(last_rows) for key in keys), repeats]
    return merged[:-1], merged[-1]


def _in_each_model(tally: Tally, label_counts: list[Ints]) -> list[Flags]:
    return [
        reduce(np.bitwise_or, (label_counts[label] for label in labels)) > 0
        for labels in tally.models.values()
    ]


def _only_label(label_counts: list[Ints]) -> Ints:
    """For the rows in which one count is 1 and the rest are 0."""
    return reduce(np.add, (count * label for label, count in enumerate(label_counts)))


def _sorted(keys: list[Keys], by: int) -> list[Keys]:
    if len(keys) == 1:
        keys[0].sort()
        return keys
    order = sorting_order(keys[:by])
    return [key.take(order) for key in keys]


def _in_run_sizes(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        offsets = batch["word_ids"].offsets.to_numpy()
        tokens = offsets[-1] - offsets[0]
        marks = np.linspace(offsets[0], offsets[-1], tokens // _RUN_ROWS + 2)
        for start, stop in pairwise(np.unique(np.searchsorted(offsets, marks))):
            yield batch[start:stop]


def _shards(runs: list[HeldColumns], samples: list[Keys], layout: Layout) -> list[Slices]:
    """Ranges of about equal size, as the slice that each run has in them."""
    # Many runs would cut small shards into slivers, so shards grow with the number of runs.
    step = max(_SHARD_ROWS, len(runs) * 2048) // _SAMPLE_STEP
    unit = np.uint64(layout.shard_unit)
    bounds = np.unique(np.sort(np.concatenate(samples))[step::step] // unit) * unit
    cuts = [
        [0, *np.searchsorted(run.read(0, 0, run.rows), bounds).tolist(), run.rows] for run in runs
    ]
    shards = (
        [(run, at[i], at[i + 1]) for run, at in zip(runs, cuts, strict=True) if at[i] < at[i + 1]]
        for i in range(len(bounds) + 1)
    )
    return list(filter(None, shards))


class _Unigrams:
    """A word's counts are those of the bigrams that end in it, which lie in every shard."""

    def __init__(self, tally: Tally, vocabulary_size: int) -> None:
        self._tally, self._width = tally, len(tally.labels)
        self._once = np.zeros((self._width, vocabulary_size), np.uint64)
        self._counts = np.zeros((self._width + len(tally.models), vocabulary_size), np.uint64)

    def add_last_words(self, once: pa.RecordBatch, more: pa.RecordBatch) -> None:
        places = once["w2"].to_numpy().astype(np.intp)
        for name in self._tally.once_columns:
            places += once[name].to_numpy().astype(np.intp) * self._once.shape[1]
        np.add.at(self._once.ravel(), places, np.uint64(1))

        words = more["w2"].to_numpy().astype(np.intp)
        counts = [more[f"{label}_count"].to_numpy() for label in self._tally.labels]
        added = [*counts, *_in_each_model(self._tally, counts)]
        for totals, count in zip(self._counts, added, strict=True):
            if count.any():
                np.add.at(totals, words, count.astype(np.uint64))

    def rows(self, order: int) -> pa.RecordBatch:
        counts, width = self._counts, self._width
        counts[:width] += self._once
        for totals, labels in zip(counts[width:], self._tally.models.values(), strict=True):
            totals += self._once[list(labels)].sum(axis=0)
        counts[:width, START] = counts[:width, END]
        # No n-gram is commoner than its last word, so this one check covers every order.
        occurrences = counts[:width].sum(axis=0)
        if occurrences.max() > MAX_COUNT:
            raise LmstoreError(
                f"a word occurs over {MAX_COUNT:,} times: divide the corpus among stores"
            )
        occurrences[[UNKNOWN, START, END]] = 1
        present = np.flatnonzero(occurrences)
        columns = (count.take(present).astype(np.uint32) for count in counts)
        return pa.record_batch(
            {"w1": present.astype(np.int32)}
            | dict(zip(self._tally.count_columns(1, order), columns, strict=False))
        )
