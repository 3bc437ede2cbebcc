"""Times whole processes, and prints the results as a Markdown table."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LMSTORE = str(Path(sys.executable).with_name("lmstore"))
KENLM_MEMORY = "400M"
"""Its quickest setting on the benchmark corpus."""


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_bytes: int
    output: str

    @property
    def rows(self) -> Any:
        return json.loads(self.output)


def process(*command: object, stdin: Path | None = None) -> Measured:
    with (
        open(stdin or os.devnull, "rb") as source,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
    ):
        started = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)), stdin=source, stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - started, status
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{command} failed:\n{errors.read().decode()[-2000:]}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Measured(seconds, peak_bytes, output.read().decode())


def fresh_ingest(store: Path, *arguments: object, program: object = LMSTORE) -> Measured:
    store.unlink(missing_ok=True)
    return process(program, "ingest", store, *arguments)


def pretokenized(corpus: Path) -> list[object]:
    return ["--pretokenized", "--train", corpus / "train.txt", "--test", corpus / "test.txt"]


def lmplz(corpus: Path, arpa: Path, order: int, memory: str = KENLM_MEMORY) -> Measured:
    options = ["-o", order, "-S", memory, "-T", arpa.parent, "--discount_fallback", "--arpa", arpa]
    return process(on_path("lmplz"), *options, stdin=corpus / "train.txt")


def query(corpus: Path, model: Path) -> Measured:
    return process(on_path("query"), "-v", "summary", model, stdin=corpus / "test.txt")


def on_path(program: str) -> str:
    return shutil.which(program) or sys.exit(f"{program} is not on PATH")


def seconds_of(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def medians(rounds: int, *contenders: Callable[[], float]) -> list[float]:
    """The contenders take turns, so that a slow spell of the machine slows them all."""
    times = [[contender() for contender in contenders] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*times, strict=True)]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
