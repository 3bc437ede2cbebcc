"""Counts n-grams: batches of sentences become sorted runs, and ranges of the runs become counts."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from lmstore.counting.keys import Layout
from lmstore.errors import LmstoreError
from lmstore.runtime.arrays import Ints, Keys, from_lists, sorting_order
from lmstore.runtime.progress import progress
from lmstore.runtime.workspace import HeldColumns, Workspace
from lmstore.schema import DEV, END, SPLITS, START, TEST, TRAIN, UNKNOWN

MAX_COUNT = 2**32 - 1
COUNT_COLUMNS = [f"{name}_count" for name in (*SPLITS, "continuation")]
_RUN_ROWS = 1_000_000
_SHARD_ROWS = 400_000
_SAMPLE_STEP = 1024

Counts = dict[str, pa.RecordBatch]
Slices = list[tuple[HeldColumns, int, int]]


def table_suffixes(order: int) -> list[str]:
    return ["1", *(f"{n}_{table}" for n in range(2, order + 1) for table in ("more", "once"))]


def count_ngrams(
    sentences: Iterable[pa.RecordBatch],
    order: int,
    vocabulary_size: int,
    workspace: Workspace,
) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Batches of rows for each of `table_suffixes`, from batches of `split_id` and `word_ids`."""
    layout = Layout.of(order, vocabulary_size)
    runs, samples = [], []
    for keys in workspace.map(partial(sort_run, layout), _in_run_sizes(sentences)):
        runs.append(workspace.hold_columns(keys))
        samples.append(keys[0][::_SAMPLE_STEP].copy())
    shards = _shards(runs, samples, layout) if runs else []
    unigrams = np.zeros((len(COUNT_COLUMNS), vocabulary_size), np.uint64)
    once = np.zeros(vocabulary_size, np.uint64)
    for done, counts in enumerate(workspace.map(partial(count_shard, layout), shards), 1):
        _add_last_words(unigrams, once, counts)
        if order > 1:
            yield from counts.items()
        progress("Counting", done / len(shards))
    for run in runs:
        run.discard()
    unigrams[TRAIN] += once
    unigrams[-1] += once
    yield "1", _unigram_rows(unigrams, order)


def sort_run(layout: Layout, sentences: pa.RecordBatch) -> list[Keys]:
    """A key for each prediction, in the order that shards are cut from."""
    ids, offsets = from_lists(sentences["word_ids"])
    padding = layout.window - 1
    gap = np.tile(np.array([END] + [START] * padding, ids.dtype), len(offsets))
    stream = np.insert(ids, np.repeat(offsets, layout.window), gap)[1:].astype(np.uint64)
    before = [stream[padding - back : len(stream) - back] for back in range(layout.window)]
    splits = np.repeat(sentences["split_id"].to_numpy(), np.diff(offsets) + layout.window)

    predicted = before[0] != START
    keys = [key[predicted] for key in layout.pack([before[1], before[0], *before[2:], splits])]
    return _sorted(keys, by=1)


def count_shard(layout: Layout, slices: Slices) -> Counts:
    keys = [
        np.concatenate([run.read(column, start, stop) for run, start, stop in slices])
        for column in range(layout.places[-1][0] + 1)
    ]
    keys = _sorted(keys, by=len(keys))

    splits = layout.unpack(keys, layout.window)
    # Running totals, read off at each n-gram's last row: of dev, of test and of train.
    totals = [np.cumsum(splits == split, dtype=np.uint32) for split in (DEV, TEST)]
    totals.insert(0, np.arange(1, len(splits) + 1, dtype=np.uint32) - totals[0] - totals[1])
    counts = {}
    for n in range(layout.window, 1, -1):
        last_rows = np.flatnonzero(layout.ends_gram(keys, n))
        keys = [key.take(last_rows) for key in keys[: layout.places[n - 1][0] + 1]]
        totals = [total.take(last_rows) for total in totals]
        columns = [np.diff(total, prepend=np.uint32(0)) for total in totals]
        train, dev, test, *continuation = columns
        digits = layout.digits_in_text_order(n)
        # Padding makes a second <s>, which no real n-gram has.
        real = layout.unpack(keys, digits[1]) != START
        once = (
            ((continuation[0] if continuation else train) == 1) & (train == 1) & ((dev | test) == 0)
        )
        for table, wanted, its_columns in (("once", once, []), ("more", ~once, columns)):
            rows = np.flatnonzero(wanted & real)
            its_keys = [key.take(rows) for key in keys]
            words = [layout.unpack(its_keys, digit) for digit in digits]
            counts[f"{n}_{table}"] = _rows(words, [column.take(rows) for column in its_columns])
        if n > 2:
            totals[len(SPLITS) :] = [np.cumsum((train > 0) & real, dtype=np.uint32)]
    return counts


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


def _add_last_words(unigrams: Keys, once: Keys, bigrams: Counts) -> None:
    np.add.at(once, bigrams["2_once"]["w2"].to_numpy().astype(np.intp), np.uint64(1))
    words = bigrams["2_more"]["w2"].to_numpy().astype(np.intp)
    counts = [bigrams["2_more"][name].to_numpy() for name in COUNT_COLUMNS[: len(SPLITS)]]
    for totals, count in zip(unigrams, [*counts, counts[0] > 0], strict=True):
        np.add.at(totals, words, count.astype(np.uint64))


def _unigram_rows(unigrams: Keys, order: int) -> pa.RecordBatch:
    unigrams[: len(SPLITS), START] = unigrams[: len(SPLITS), END]
    # No n-gram is commoner than its last word, so this one check covers every order.
    if unigrams.max() > MAX_COUNT:
        raise LmstoreError(
            f"a word occurs over {MAX_COUNT:,} times: divide the corpus among stores"
        )
    present = unigrams.max(axis=0) > 0
    present[[UNKNOWN, START, END]] = True
    columns = unigrams[: len(SPLITS) + (order > 1), present].astype(np.uint32, order="C")
    return _rows([np.flatnonzero(present).astype(np.int32)], list(columns))


def _rows(words: list[Ints], counts: list[Ints]) -> pa.RecordBatch:
    names = [f"w{place}" for place in range(1, len(words) + 1)] + COUNT_COLUMNS[: len(counts)]
    return pa.record_batch([*words, *counts], names=names)
