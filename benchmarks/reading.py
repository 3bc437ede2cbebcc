"""Times the ingest of a million one-line records in each format, and their reading alone."""

import argparse
import json
import tempfile
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import pyarrow as pa
from measuring import LMSTORE, medians, print_table, process
from pyarrow import csv, parquet

from lmstore.readers.content import Content
from lmstore.readers.formats import Reading, format_of
from lmstore.readers.tables import read_tables


def write_records(corpus: Path, count: int, folder: Path) -> list[Path]:
    with open(corpus / "train.txt", encoding="utf-8") as file:
        lines = [" ".join(line.split()[:18]) for line in islice(file, count)]
    records = [
        {"id": number, "year": 1990 + number % 30, "text": text}
        for number, text in enumerate(islice(cycle(lines), count))
    ]
    paths = [folder / f"records.{kind}" for kind in ("jsonl", "parquet", "csv", "json")]
    paths[0].write_text("".join(json.dumps(record) + "\n" for record in records))
    parquet.write_table(table := pa.Table.from_pylist(records), paths[1])
    csv.write_csv(table, paths[2])
    paths[3].write_text(json.dumps(records))
    return paths


def ingest_seconds(program: object, path: Path) -> float:
    store = path.with_name("store.duckdb")
    store.unlink(missing_ok=True)
    return process(program, "ingest", store, path, "--pretokenized").seconds


def reading_seconds(path: Path) -> float:
    started = time.process_time()
    for _ in read_tables(Content.of_file(str(path)), Reading(format_of(path.name))):
        pass
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with train.txt")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--released", type=Path, help="another lmstore program to compare with")
    options = parser.parse_args()
    programs = [LMSTORE, *filter(None, [options.released])]
    header = ["Format", "To Arrow (CPU s)", "Ingest (s)", "Released ingest (s)"]
    with tempfile.TemporaryDirectory(prefix="lmstore-") as folder:
        rows = (
            [
                format_of(path.name),
                *medians(
                    options.rounds,
                    partial(reading_seconds, path),
                    *(partial(ingest_seconds, program, path) for program in programs),
                ),
            ]
            for path in write_records(options.corpus, options.records, Path(folder))
        )
        print_table(header[: 2 + len(programs)], rows)


if __name__ == "__main__":
    main()
