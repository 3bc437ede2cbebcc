"""Where shards of work run, and where their results wait."""

import errno
import shutil
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

import numpy as np
import pyarrow as pa

from lmstore.runtime.arrays import Keys
from lmstore.runtime.budget import Budget
from lmstore.runtime.scratch import scratch_folder

Shard = TypeVar("Shard")
Result = TypeVar("Result")

_HELD_SHARE = 0.15


class Pending(Protocol):
    def result(self) -> Any: ...


class Cluster(Protocol):
    """Runs shards in other processes, which share only a folder with this one."""

    slots: int
    shared_folder: Path | None
    """None if the workers can reach the store's own folder."""

    def submit(self, folder: Path, function: Callable[[Any], Any], shard: Any) -> Pending: ...


@dataclass(frozen=True)
class Held:
    """A batch of rows that is needed later: in memory, or in a file."""

    place: pa.RecordBatch | Path

    def read(self) -> pa.RecordBatch:
        if isinstance(self.place, Path):
            return pa.ipc.open_file(pa.memory_map(str(self.place))).get_batch(0)
        return self.place

    def take(self) -> pa.RecordBatch:
        """Reads the rows for the last time."""
        rows = self.read()
        if isinstance(self.place, Path):
            self.place.unlink()
        return rows


@dataclass(frozen=True)
class HeldColumns:
    """Columns of keys, which are read back in many small slices."""

    place: list[Keys] | Path
    rows: int

    def read(self, column: int, start: int, stop: int) -> Keys:
        if not isinstance(self.place, Path):
            return self.place[column][start:stop]
        keys = np.empty(stop - start, np.uint64)
        with open(self.place, "rb", buffering=0) as file:
            file.seek((column * self.rows + start) * keys.itemsize)
            if file.readinto(keys.data) != keys.nbytes:
                raise OSError(errno.EIO, "a scratch file was cut short", str(self.place))
        return keys

    def discard(self) -> None:
        if isinstance(self.place, Path):
            self.place.unlink()


class Workspace:
    def __init__(self, folder: Path, budget: Budget, cluster: Cluster | None = None) -> None:
        self.budget = budget
        self._folder = folder
        if cluster and cluster.shared_folder:
            # The name is the same in every run, so each clears what a killed one left.
            self._folder = (
                cluster.shared_folder / f"lmstore-{uuid.uuid5(uuid.NAMESPACE_URL, str(folder)).hex}"
            )
        self._cluster = cluster
        self._room = 0 if cluster else budget.share(_HELD_SHARE)

    def __enter__(self) -> Self:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(parents=True)
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def hold(self, rows: pa.RecordBatch) -> Held:
        if self._has_room_for(rows.nbytes):
            return Held(rows)
        path = self._folder / f"{uuid.uuid4().hex}.arrow"
        with pa.ipc.new_file(str(path), rows.schema) as file:
            file.write_batch(rows)
        return Held(path)

    def hold_columns(self, columns: list[Keys]) -> HeldColumns:
        if self._has_room_for(sum(column.nbytes for column in columns)):
            return HeldColumns(columns, len(columns[0]))
        path = self._folder / f"{uuid.uuid4().hex}.keys"
        with path.open("wb") as file:
            file.writelines(column.data for column in columns)
        return HeldColumns(path, len(columns[0]))

    def _has_room_for(self, size: int) -> bool:
        if fits := size < self._room:
            self._room -= size
        return fits

    def map(self, function: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
        """Results in the order of the shards. Only a few shards are under way at a time."""
        if self._cluster:
            yield from _in_order(
                partial(self._cluster.submit, self._folder), function, shards, self._cluster.slots
            )
        else:
            yield from map_in_threads(function, shards, self.budget.threads)


@contextmanager
def temporary_workspace(budget: Budget) -> Iterator[Workspace]:
    """For a reader, which may have no right to write beside the store."""
    with scratch_folder() as folder:
        yield Workspace(folder, budget)


def map_in_threads(
    function: Callable[[Shard], Result], shards: Iterable[Shard], threads: int
) -> Iterator[Result]:
    with ThreadPoolExecutor(threads) as pool:
        yield from _in_order(pool.submit, function, shards, threads)


def _in_order(
    submit: Callable[..., Pending | Future[Result]],
    function: Callable[[Shard], Result],
    shards: Iterable[Shard],
    slots: int,
) -> Iterator[Result]:
    under_way: deque[Pending | Future[Result]] = deque()
    for shard in shards:
        under_way.append(submit(function, shard))
        if len(under_way) > slots + 1:
            yield under_way.popleft().result()
    while under_way:
        yield under_way.popleft().result()
