"""Kills ingests, fills the disk and races writers, and checks that nothing is lost or half-written.

python benchmarks/durability.py [--kills 300] [--small-disk FOLDER]
"""

import argparse
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import lmstore

INGEST = [sys.executable, "-P", "-m", "lmstore", "ingest"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def write_text(path: Path, sentences: int, rng: random.Random) -> None:
    words = [f"w{number}" for number in range(3000)]
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(" ".join(rng.choices(words, k=10)) + "\n" for _ in range(sentences)))


def stored(store: Path) -> dict[str, int]:
    """The sentences of each source, from a store that passes its own check."""
    with lmstore.open(store) as opened:
        assert opened.check() == [], "the store is damaged"
        return dict(opened.sql("select source, sentences from documents").fetchall())


def leftovers(folder: Path) -> list[str]:
    return [
        path.name
        for path in folder.iterdir()
        if path.name not in ("in", "store.duckdb", ".store.duckdb.lock")
    ]


def start(folder: Path, rng: random.Random) -> tuple[Path, dict[str, int]]:
    write_text(folder / "in/base.txt", 10_000, rng)
    lmstore.ingest(folder / "store.duckdb", folder / "in", pretokenized=True)
    return folder / "store.duckdb", {"in/base.txt": 10_000}


def kill_ingests(folder: Path, kills: int, seed: int = 0) -> Counter[str]:
    """How many kills left the old store, and how many came after the rename."""
    rng, outcomes = random.Random(seed), Counter[str]()
    store, old = start(folder, rng)
    duration = 1.0
    while outcomes.total() < kills:
        # Small changes are patched in, and large ones recounted.
        name, size = f"in/{rng.randrange(4)}.txt", rng.choice([20, 3000]) + rng.randrange(20)
        write_text(folder / name, size, rng)
        new = old | {name: size}
        with subprocess.Popen([*INGEST, store, folder / "in"], **QUIET) as process:
            time.sleep(rng.uniform(0, duration))
            process.kill()
        now = stored(store)
        assert now in (old, new), "the store is neither the old one nor the new one"
        if process.returncode:
            outcomes["old" if now == old else "new"] += 1
        started = time.monotonic()
        subprocess.run([*INGEST, store, folder / "in"], check=True, **QUIET)
        if now == old:
            duration = time.monotonic() - started
        old = stored(store)
        assert old == new, "the next run lost something"
        assert not leftovers(folder), "the next run left files behind"
    return outcomes


def fill_disk(folder: Path, really: bool = False) -> str:
    """`really` fills the folder's file system. Otherwise a limit on file size fails the writes."""
    rng = random.Random(0)
    store, old = start(folder, rng)
    write_text(folder / "in/more.txt", 30_000, rng)
    room, filler = store.stat().st_size + 300_000, folder / "filler"
    if really:
        filler.write_bytes(bytes(shutil.disk_usage(folder).free - room))
    limit = None if really else lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    failed = subprocess.run(
        [*INGEST, store, folder / "in"], capture_output=True, text=True, preexec_fn=limit
    )
    filler.unlink(missing_ok=True)
    assert failed.returncode == 1 and failed.stderr.count("\n") == 1, failed.stderr
    assert stored(store) == old and not leftovers(folder)
    subprocess.run([*INGEST, store, folder / "in"], check=True, **QUIET)
    assert stored(store) == old | {"in/more.txt": 30_000}
    return failed.stderr.strip()


def race_writers(folder: Path, rounds: int, writers: int = 4) -> int:
    """In the first round they race to create the store, too."""
    rng, store, expected = random.Random(0), folder / "store.duckdb", {}
    for number in range(rounds):
        names = [f"in/{number}-{writer}.txt" for writer in range(writers)]
        for name in names:
            write_text(folder / name, expected.setdefault(name, rng.randrange(1, 2000)), rng)
        processes = [
            subprocess.Popen([*INGEST, store, folder / name, "--pretokenized"], **QUIET)
            for name in names
        ]
        assert [process.wait() for process in processes] == [0] * writers
        assert stored(store) == expected, "a writer's work was lost"
    return len(expected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=300)
    parser.add_argument(
        "--small-disk", type=Path, help="a folder on a scratch file system of about 50 MB, to fill"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.small_disk) as folder:
        print("Full disk:", fill_disk(Path(folder), really=bool(arguments.small_disk)))
    with tempfile.TemporaryDirectory() as folder:
        print("Racing ingests, all stored:", race_writers(Path(folder), rounds=10))
    with tempfile.TemporaryDirectory() as folder:
        print(
            "Kills, by the store that they left:", dict(kill_ingests(Path(folder), arguments.kills))
        )


if __name__ == "__main__":
    main()
