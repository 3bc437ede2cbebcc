"""Kills writers, fills the disk and races writers, with the checks of tests/crashes.py.

python benchmarks/durability.py [--kills 1000] [--small-disk FOLDER]
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from measuring import print_table

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
crashes = import_module("crashes")

SHARES = {"ingests": 0.55, "removals": 0.3, "migrations": 0.1, "pipelines": 0.05}


def kills(total: int) -> Iterator[list[object]]:
    for name, share in SHARES.items():
        with tempfile.TemporaryDirectory() as folder:
            outcomes = crashes.kill(getattr(crashes, name), Path(folder), round(total * share))
        yield [name, outcomes.total(), outcomes["old"], outcomes["new"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument(
        "--small-disk", type=Path, help="a folder on a scratch file system of about 50 MB, to fill"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.small_disk) as folder:
        print("Full disk:", crashes.fill_disk(Path(folder), really=bool(arguments.small_disk)))
    with tempfile.TemporaryDirectory() as folder:
        print("Racing ingests, all stored:", crashes.race_writers(Path(folder), rounds=10))
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(PREFECT_HOME=home, DO_NOT_TRACK="1")
        from lmstore.flows.server import child_environment, prefect_server

        with prefect_server() as server:
            os.environ.update(child_environment())
            header = ["Killed", "Kills", "Left the old store", "Left the new one"]
            print_table(header, kills(arguments.kills))
            if server:
                server.stop()


if __name__ == "__main__":
    main()
