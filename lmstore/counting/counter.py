"""Counts n-grams: batches of sentences become sorted runs, and ranges of the runs become counts."""

from collections.abc import Iterable, Iterator
from functools import partial, reduce

import numpy as np
import pyarrow as pa

from lmstore.counting.keys import Layout
from lmstore.counting.runs import Shard, merged, shards_of, sorted_runs
from lmstore.errors import LmstoreError
from lmstore.runtime.arrays import Flags, Ints
from lmstore.runtime.progress import progress
from lmstore.runtime.workspace import Workspace
from lmstore.schema import END, START, UNKNOWN
from lmstore.schema.tally import Tally, word_columns

MAX_COUNT = 2**32 - 1

Counts = dict[str, pa.RecordBatch]


def count_ngrams(
    sentences: Iterable[pa.RecordBatch],
    order: int,
    vocabulary_size: int,
    tally: Tally,
    workspace: Workspace,
) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Batches of rows for each of the tally's tables, from batches of `split_id` and `word_ids`."""
    layout = Layout.of(order, vocabulary_size, len(tally.labels))
    runs = sorted_runs(sentences, layout, workspace)
    unigrams, predictions = _Unigrams(tally, vocabulary_size), sum(run.rows for run in runs)
    for counts in workspace.map(partial(count_shard, layout, tally), shards_of(runs, layout)):
        unigrams.add_last_words(counts["2_once"], counts["2_more"])
        if order > 1:
            yield from counts.items()
        progress("Counting", unigrams.predictions / predictions)
    for run in runs:
        run.keys.discard()
    yield "1", unigrams.rows(order)


def count_shard(layout: Layout, tally: Tally, shard: Shard) -> Counts:
    keys, repeats = merged(layout, shard)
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
        fields = layout.fields_in_text_order(n)
        # Padding makes a second <s>, which no real n-gram has.
        real = layout.unpack(keys, fields[1], shard.band) != START

        names = tally.count_columns(n, layout.window)
        tables = {"more": (~once, dict(zip(names, columns, strict=True)))}
        tables["once"] = once, {name: _only_label(columns[:width]) for name in tally.once_columns}
        for table, (wanted, its_columns) in tables.items():
            rows = np.flatnonzero(wanted & real)
            its_keys = [key.take(rows) for key in keys]
            words = (layout.unpack(its_keys, field, shard.band) for field in fields)
            counts[f"{n}_{table}"] = pa.record_batch(
                dict(zip(word_columns(n), words, strict=True))
                | {name: column.take(rows) for name, column in its_columns.items()}
            )
        if n > 2:
            totals[width:] = [np.cumsum(each & real, dtype=np.uint32) for each in trained]
    return counts


def _in_each_model(tally: Tally, label_counts: list[Ints]) -> list[Flags]:
    return [
        reduce(np.bitwise_or, (label_counts[label] for label in labels)) > 0
        for labels in tally.models.values()
    ]


def _only_label(label_counts: list[Ints]) -> Ints:
    """For the rows in which one count is 1 and the rest are 0."""
    return reduce(np.add, (count * label for label, count in enumerate(label_counts)))


class _Unigrams:
    """A word's counts are those of the bigrams that end in it, which lie in every shard."""

    def __init__(self, tally: Tally, vocabulary_size: int) -> None:
        self._tally, self._width = tally, len(tally.labels)
        self.predictions = 0
        self._once = np.zeros((self._width, vocabulary_size), np.uint64)
        self._counts = np.zeros((self._width + len(tally.models), vocabulary_size), np.uint64)

    def add_last_words(self, once: pa.RecordBatch, more: pa.RecordBatch) -> None:
        places = once["w2"].to_numpy().astype(np.intp)
        for name in self._tally.once_columns:
            places += once[name].to_numpy().astype(np.intp) * self._once.shape[1]
        np.add.at(self._once.ravel(), places, np.uint64(1))

        words = more["w2"].to_numpy().astype(np.intp)
        counts = [more[f"{label}_count"].to_numpy() for label in self._tally.labels]
        self.predictions += len(once) + sum(int(count.sum()) for count in counts)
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
