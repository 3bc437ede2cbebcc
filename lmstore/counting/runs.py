"""Sorts the keys of all predictions: each batch into a run, and then each range of all the runs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from lmstore.counting.keys import Layout
from lmstore.runtime.arrays import Ints, Keys, from_lists, sorting_order
from lmstore.runtime.workspace import HeldColumns, Workspace
from lmstore.schema import END, START

_RUN_ROWS = 3_000_000
_CACHED_RUN_ROWS = 300_000
"""Keys of several integers sort far faster within the cache: 6% of an ingest at order 5."""
_FEW_RUNS = 64
_MEMORY_PER_RUN_ROW = 400
_SHARD_ROWS = 400_000
_MOST_SHARD_ROWS = 3_000_000
_LEAST_SLICE_ROWS = 2048
_SAMPLE_STEP = 256


@dataclass(frozen=True)
class Run:
    """Keys in the order of their band, and then of their first integer."""

    keys: HeldColumns
    band_starts: list[int]
    samples: Keys
    """Every `_SAMPLE_STEP`th first integer, so that a range can be found without reading."""

    @property
    def rows(self) -> int:
        return self.keys.rows

    def samples_in(self, band: int) -> Keys:
        first, last = (-(-row // _SAMPLE_STEP) for row in self.band_starts[band : band + 2])
        return self.samples[first:last]

    def slices(self, band: int, bounds: Keys) -> Ints:
        """A start and a stop for each range between the bounds. They hold it, and a little more."""
        start, stop = self.band_starts[band : band + 2]
        after = (
            self.samples_in(band).searchsorted(bounds) - (-start // _SAMPLE_STEP)
        ) * _SAMPLE_STEP
        slices = np.transpose([np.r_[start, after - _SAMPLE_STEP], np.r_[after, stop]])
        return slices.clip(start, stop)


@dataclass(frozen=True)
class Shard:
    """A range of one band's keys. It divides no bigram."""

    band: int
    least: int
    greatest: int
    slices: list[tuple[HeldColumns, int, int]]

    @property
    def rows(self) -> int:
        """At most."""
        return sum(stop - start for _, start, stop in self.slices)

    def parts(self, columns: int) -> Iterator[list[Keys]]:
        least, greatest = np.uint64(self.least), np.uint64(self.greatest)
        for run, start, stop in self.slices:
            keys = [run.read(column, start, stop) for column in range(columns)]
            inside = slice(keys[0].searchsorted(least), keys[0].searchsorted(greatest, "right"))
            yield [key[inside] for key in keys]


def sorted_runs(
    sentences: Iterable[pa.RecordBatch], layout: Layout, workspace: Workspace
) -> list[Run]:
    budget = workspace.budget
    most = min(_RUN_ROWS, budget.memory // budget.threads // _MEMORY_PER_RUN_ROW)
    batches = _in_run_sizes(sentences, most if layout.columns == 1 else _CACHED_RUN_ROWS, most)
    return [
        Run(workspace.hold_columns(keys), band_starts, keys[0][::_SAMPLE_STEP].copy())
        for keys, band_starts in workspace.map(partial(sort_run, layout), batches)
    ]


def sort_run(layout: Layout, sentences: pa.RecordBatch) -> tuple[list[Keys], list[int]]:
    """A key for each prediction, and where each band starts."""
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
    keys = layout.pack([before[1], before[0], *before[2:], labels])
    if not layout.band_bits:
        return _sorted(keys, by=1), [0, len(labels)]

    bands = layout.band_of(before[1])
    order = np.argsort(bands, kind="stable")
    firsts = bands.searchsorted(np.arange(2**layout.band_bits, dtype=bands.dtype), sorter=order)
    banded, starts = keys[0].take(order), [*firsts.tolist(), len(order)]
    for start, stop in pairwise(starts):
        banded[start:stop].sort()
    return [banded], starts


def shards_of(runs: list[Run], layout: Layout) -> Iterator[Shard]:
    """Ranges of about equal size, in order."""
    # Many runs would cut small shards into slivers, so shards grow with the number of runs.
    step = max(_SHARD_ROWS, len(runs) * _LEAST_SLICE_ROWS) // _SAMPLE_STEP
    for band in range(2**layout.band_bits if runs else 0):
        samples = np.concatenate([run.samples_in(band) for run in runs])
        samples.sort()
        bounds = np.setdiff1d(layout.bigram_start(samples[step::step]), np.uint64(0))
        by_range = np.stack([run.slices(band, bounds) for run in runs], axis=1)
        ranges = pairwise([0, *bounds.tolist(), 2**64])
        for (least, beyond), rows in zip(ranges, by_range, strict=True):
            slices = zip(runs, rows.tolist(), strict=True)
            if filled := [(run.keys, start, stop) for run, (start, stop) in slices if start < stop]:
                yield Shard(band, least, beyond - 1, filled)


def merged(layout: Layout, shard: Shard) -> tuple[list[Keys], Ints | None]:
    """The sorted keys of a shard, with how often each occurs if equal ones were made one.

    A very common bigram may make its shard too large to hold otherwise.
    """
    columns = layout.columns
    parts = shard.parts(columns)
    if shard.rows <= _MOST_SHARD_ROWS:
        return _sorted(list(map(np.concatenate, zip(*parts, strict=True))), columns), None
    so_far: list[Keys] = [*(np.empty(0, np.uint64) for _ in range(columns)), np.empty(0, np.uint32)]
    waiting: list[list[Keys]] = []
    for number, part in enumerate(parts, 1):
        waiting.append([*part, np.ones(len(part[0]), np.uint32)])
        if number == len(shard.slices) or sum(len(each[0]) for each in waiting) > len(so_far[0]):
            *keys, repeats = _sorted(
                list(map(np.concatenate, zip(so_far, *waiting, strict=True))), columns
            )
            last_rows = np.flatnonzero(layout.ends_gram(keys, layout.window + 1))
            totals = np.cumsum(repeats, dtype=np.uint32).take(last_rows)
            repeats, waiting = np.diff(totals, prepend=np.uint32(0)), []
            so_far = [*(key.take(last_rows) for key in keys), repeats]
    return so_far[:-1], so_far[-1]


def _sorted(keys: list[Keys], by: int) -> list[Keys]:
    if len(keys) == 1:
        keys[0].sort()
        return keys
    order = sorting_order(keys[:by])
    return [key.take(order) for key in keys]


def _in_run_sizes(
    batches: Iterable[pa.RecordBatch], least: int, most: int
) -> Iterator[pa.RecordBatch]:
    """Many runs are slow to merge, so they grow with the text."""
    earlier = 0
    for batch in batches:
        offsets = batch["word_ids"].offsets.to_numpy()
        tokens, rows = int(offsets[-1] - offsets[0]), min(max(least, earlier // _FEW_RUNS), most)
        earlier += tokens
        marks = np.linspace(offsets[0], offsets[-1], tokens // rows + 2)
        for start, stop in pairwise(np.unique(np.searchsorted(offsets, marks))):
            yield batch[start:stop]
