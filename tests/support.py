"""Helpers that the tests share."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import lmstore

ROOT = Path(__file__).parent.parent
LMSTORE = [sys.executable, "-P", "-m", "lmstore"]
SAM = "I am Sam / Sam I am / I do not like green eggs and ham"
COUNTED = ("ngrams", "corpus_stats", "zipf", "lm_count_classes")


def shared(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"needs the public data in ../shared/{name}")
    return path


def write(path, text):
    """Writes a text in which ` / ` stands for a line end."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text.replace(" / ", "\n") + "\n", "utf-8")
    return path


def run(*arguments, code=0, stdin=None, **options):
    command = [*LMSTORE, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def rows(*arguments, **options):
    return json.loads(run(*arguments, "--format", "json", **options).stdout)


def changes(*arguments, **options):
    return {
        name: count for name, count in lmstore.ingest(*arguments, **options).row().items() if count
    }


def query(store, sql):
    with lmstore.open(store) as opened:
        return opened.sql(sql).fetchall()


def texts(store):
    return [
        text
        for (text,) in query(store, "select text from sentences order by document_id, position")
    ]


def counts(store):
    """Everything that follows from the counts, in a form that compares between stores."""
    with lmstore.open(store) as opened:
        views = [opened.sql(f"from {view} order by all").fetchall() for view in COUNTED]
    return [
        [tuple(round(cell, 9) if isinstance(cell, float) else cell for cell in row) for row in view]
        for view in views
    ]


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def rejection(store, path, **options):
    with pytest.raises(lmstore.SourcesRejected) as caught:
        lmstore.ingest(store, path, **options)
    assert not store.exists()
    assert path.name in str(caught.value)
    return str(caught.value)


def metadata(store):
    return [
        json.loads(text)
        for (text,) in query(store, "select metadata from documents order by document_id")
    ]
