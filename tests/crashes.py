"""Kills writers, fills the disk and races writers, and checks that nothing is lost or half-written.

The tests do a little of each, and benchmarks/durability.py does a lot.
"""

import json
import multiprocessing
import os
import random
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

import duckdb

import lmstore

INGEST = [sys.executable, "-P", "-m", "lmstore", "ingest"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
STORE = "store.duckdb"
RELEASED = Path(__file__).parent / "data/format_2.tar.xz"

# With the libraries loaded beforehand, a kill falls in the work and not in the imports.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["lmstore.ingestion.steps", "lmstore.storage.migration", __name__])


def write_text(path, sentences, rng):
    words = [f"w{number}" for number in range(3000)]
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(" ".join(rng.choices(words, k=10)) + "\n" for _ in range(sentences)))


def stored(folder):
    """The sentences of each source, from a store that passes its own check."""
    with lmstore.open(folder / STORE) as opened:
        assert opened.check() == [], "the store is damaged"
        return dict(
            opened.sql("select source, sum(sentences) from documents group by 1").fetchall()
        )


def leftovers(folder):
    return [path.name for path in folder.glob(f"*{STORE}?*") if path.suffix != ".lock"]


def start(folder, rng):
    write_text(folder / "in/base.txt", 10_000, rng)
    lmstore.ingest(folder / STORE, folder / "in", pretokenized=True)
    return {"in/base.txt": 10_000}


def ingests(folder, rng, write=None):
    """Each of these keeps giving an action, a way to look, and what is seen before and after."""
    old = start(folder, rng)
    while True:
        # Small changes are patched in, and large ones recounted.
        name, size = f"in/{rng.randrange(4)}.txt", rng.choice([20, 3000]) + rng.randrange(20)
        while size == old.get(name):
            size += 1
        write_text(folder / name, size, rng)
        action = write or partial(lmstore.ingest, folder / STORE, folder / "in")
        yield action, stored, old, (old := old | {name: size})


def removals(folder, rng):
    old = start(folder, rng)
    while True:
        write_text(folder / "in/more.txt", size := rng.choice([20, 3000]), rng)
        lmstore.ingest(folder / STORE, folder / "in")
        action = partial(lmstore.remove, folder / STORE, folder / "in/more.txt")
        yield action, stored, old | {"in/more.txt": size}, old


def migrations(folder, _rng):
    while True:
        shutil.unpack_archive(RELEASED, folder)
        yield partial(lmstore.upgrade, folder / STORE), _migrated, ("2", 94, 2), ("3", 94, 2)


def pipelines(folder, rng):
    """PREFECT_API_URL must name a server."""
    file = folder / "pipeline.toml"
    sources = '[[sources]]\npath = "in"\n[checks]\nmax_oov_rate = 0.5\nmax_removed_share = 0.5\n'
    file.write_text(f"store = {json.dumps(STORE)}\n{sources}")
    return ingests(folder, rng, partial(_run_pipeline, file))


def _migrated(folder):
    """As a plain client sees it: the format, the sentences and the rows of an analyst's view."""
    with duckdb.connect() as client:
        client.execute(f"attach '{folder / STORE}' as store (read_only); use store")
        version = client.sql("select value from settings where name = 'format_version'").fetchall()[
            0
        ][0]
        lists = ["sentences", "withheld"] if version == "3" else ["sentences"]
        *sentences, own = (
            len(client.sql(f"from {view}").fetchall()) for view in [*lists, "common"]
        )
    assert version == "2" or stored(folder)
    return version, sum(sentences), own


def _run_pipeline(file):
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
    from lmstore.flows import pipeline_flow

    pipeline_flow(file)


def kill(changes, folder, kills, seed=0):
    """How many kills left the old store, and how many came after the rename."""
    rng, outcomes, duration = random.Random(seed), Counter(), 0.3
    for action, look, old, new in changes(folder, rng):
        if outcomes.total() == kills:
            break
        (process := FORKS.Process(target=action)).start()
        process.join(rng.uniform(0, duration))
        process.kill()
        process.join()
        now = look(folder)
        assert now in (old, new), "the store is neither the old one nor the new one"
        assert process.exitcode <= 0, "the action failed by itself"
        if process.exitcode:
            outcomes["old" if now == old else "new"] += 1
        if now == old:
            started = time.monotonic()
            (process := FORKS.Process(target=action)).start()
            process.join()
            duration = time.monotonic() - started
            assert look(folder) == new, "the next run lost something"
            assert not leftovers(folder), "the next run left files behind"
    return outcomes


def fill_disk(folder, really=False):
    """`really` fills the folder's file system. Otherwise a limit on file size fails the writes."""
    rng, command = random.Random(0), [*INGEST, folder / STORE, folder / "in"]
    old = start(folder, rng)
    write_text(folder / "in/more.txt", 30_000, rng)
    room, filler = (folder / STORE).stat().st_size + 300_000, folder / "filler"
    if really:
        filler.write_bytes(bytes(shutil.disk_usage(folder).free - room))
    limit = None if really else lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    failed = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
    filler.unlink(missing_ok=True)
    assert failed.returncode == 1 and failed.stderr.count("\n") == 1, failed.stderr
    assert stored(folder) == old and not leftovers(folder)
    subprocess.run(command, check=True, **QUIET)
    assert stored(folder) == old | {"in/more.txt": 30_000}
    return failed.stderr.strip()


def race_writers(folder, rounds, writers=4):
    """In the first round they race to create the store, too."""
    rng, expected = random.Random(0), {}
    for number in range(rounds):
        names = [f"in/{number}-{writer}.txt" for writer in range(writers)]
        for name in names:
            write_text(folder / name, expected.setdefault(name, rng.randrange(1, 2000)), rng)
        processes = [
            subprocess.Popen([*INGEST, folder / STORE, folder / name, "--pretokenized"], **QUIET)
            for name in names
        ]
        assert [process.wait() for process in processes] == [0] * writers
        assert stored(folder) == expected, "a writer's work was lost"
    return len(expected)
