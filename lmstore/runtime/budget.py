"""How much memory and how many threads a job may use."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Self

import duckdb

from lmstore.errors import UsageError, check_range

MINIMUM_MEMORY = 500_000_000
_MEMORY_PER_THREAD = 400_000_000
_DUCKDB_DEFAULT_SHARE = 0.8


@dataclass(frozen=True)
class Budget:
    memory: int
    threads: int

    @classmethod
    def of(cls, memory: str | int | None = None, threads: int | None = None) -> Self:
        """By default, half the memory and all the cores that the machine or container allows."""
        machine_memory, cores = _machine()
        size = max(machine_memory // 2, MINIMUM_MEMORY) if memory is None else parse_size(memory)
        if size < MINIMUM_MEMORY:
            raise UsageError(f"a memory budget of {memory} is too small: give at least 500MB")
        if threads is not None:
            check_range("threads", threads, 1, 1024)
        return cls(size, min(threads or cores, size // _MEMORY_PER_THREAD))

    def share(self, fraction: float) -> int:
        return int(self.memory * fraction)


def parse_size(size: str | int) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])(I?))?B?", str(size).strip().upper())
    if not match:
        raise UsageError(f"memory must be a size such as 2GB or 800MB, not {size!r}")
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " KMGT".index(prefix or " "))


@cache
def _machine() -> tuple[int, int]:
    # DuckDB already knows how to read a container's limits.
    query = "select current_setting('memory_limit'), current_setting('threads')"
    [(limit, cores)] = duckdb.execute(query).fetchall()
    return int(parse_size(limit) / _DUCKDB_DEFAULT_SHARE), cores
