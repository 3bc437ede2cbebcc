"""How much memory and how many threads a job may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from lmstore.errors import UsageError, check_range

MINIMUM_MEMORY = 500_000_000
_MEMORY_PER_THREAD = 400_000_000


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
    from pydantic import ByteSize, TypeAdapter

    try:
        return int(TypeAdapter(ByteSize).validate_python(f"{size}".upper().removesuffix("B") + "B"))
    except ValueError:
        raise UsageError(f"memory must be a size such as 2GB or 800MB, not {size!r}") from None


@cache
def _machine() -> tuple[int, int]:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    for limit, *_ in _control_group_limits("memory.max", "memory/memory.limit_in_bytes"):
        memory = min(memory, limit)
    for quota, period in _control_group_limits("cpu.max"):
        cores = min(cores, math.ceil(quota / period))
    return memory, cores


def _control_group_limits(*names: str) -> Iterator[list[int]]:
    """The limits that Linux sets on this process's container or service, and on those around it."""
    own = "/"
    with suppress(OSError):
        own += Path("/proc/self/cgroup").read_text().partition("0::/")[2].strip()
    for group in (Path(own), *Path(own).parents):
        for name in names:
            # A limit that is not set reads "max".
            with suppress(OSError, ValueError):
                yield [
                    int(word) for word in Path(f"/sys/fs/cgroup{group}", name).read_text().split()
                ]
