"""Times the explorer's requests against an ingest, and the report against a released lmstore.

python benchmarks/explorer.py CORPUS/raw [--released PATH_TO_LMSTORE]
"""

import argparse
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from measuring import LMSTORE, fresh_ingest, medians, print_table, process, seconds_of

PHRASES = ("the", "of the", "of the *", "said")
CARDS = ("counts", "trend", "contexts", "collocates", "next_words")
SENTENCE = "The president said that the price of oil would rise again next year."


def explorer_rows(store: Path, ingest_seconds: float, rounds: int) -> list[list[object]]:
    """Each request's time, and its share of the ingest."""
    requests = [(card, "q", phrase) for card in CARDS for phrase in PHRASES]
    requests.append(("surprisal", "text", SENTENCE))
    with subprocess.Popen([LMSTORE, "explore", store], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            base, _, token = server.stdout.readline().strip().partition("?")

            def ask(card: str, name: str, text: str) -> None:
                address = f"{base}cards/{card}?{token}&{urlencode({name: text})}"
                answer = build_opener(ProxyHandler({})).open(address).read().decode()
                assert 'role="alert"' not in answer, answer

            times = medians(
                rounds, *(partial(seconds_of, partial(ask, *each)) for each in requests)
            )
        finally:
            server.terminate()
    return [
        [card, text[:24], seconds, seconds / ingest_seconds]
        for (card, _, text), seconds in zip(requests, times, strict=True)
    ]


def report_seconds(program: list[object], store: Path) -> float:
    return process(*program, "report", store, store.with_suffix(".html")).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("raw", type=Path, help="a folder of text files")
    parser.add_argument("--released", help="the lmstore command of the release to compare with")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="lmstore-") as folder:
        store, old_store = Path(folder, "new.duckdb"), Path(folder, "old.duckdb")
        [ingest] = medians(given.rounds, lambda: fresh_ingest(store, given.raw).seconds)
        print(f"The ingest takes {ingest:.3g} s. A request may take a sixth of that (0.167).")
        header = ["Card", "Query", "Seconds", "Share of the ingest"]
        print_table(header, explorer_rows(store, ingest, given.rounds))

        reports = {"this version": partial(report_seconds, [LMSTORE], store)}
        if given.released:
            # The earlier release must not import this one.
            released = ["env", "-u", "PYTHONPATH", given.released]
            process(*released, "ingest", old_store, given.raw)
            reports["released"] = partial(report_seconds, released, old_store)
        times = medians(given.rounds, *reports.values())
        print_table(["report", "Seconds"], zip(reports, times, strict=True))


if __name__ == "__main__":
    main()
