import os
import tempfile
from itertools import count

import pytest
from hypothesis import HealthCheck, settings
from support import shared, write

import lmstore

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# The tests must not touch the user's Prefect server, database or cache.
_home = tempfile.TemporaryDirectory(prefix="lmstore-tests-")
for _name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[_name]
os.environ.update(
    PREFECT_HOME=f"{_home.name}/prefect", XDG_CACHE_HOME=f"{_home.name}/cache", DO_NOT_TRACK="1"
)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Count a skipped test as a failure.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr[-1]}"
    return report


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store.duckdb"


@pytest.fixture
def folder(tmp_path, store):
    write(tmp_path / "in/a.txt", "Alpha one.")
    write(tmp_path / "in/b.txt", "Beta two.")
    lmstore.ingest(store, tmp_path / "in")
    return tmp_path / "in"


@pytest.fixture
def make_store(tmp_path):
    """Opens a new pretokenized store with these texts as its named splits."""
    numbers, opened = count(), []

    def make(train, test=None, dev=None, **options):
        folder = tmp_path / f"made{next(numbers)}"
        given = {"train": train, "dev": dev, "test": test}
        files = {
            split: write(folder / f"{split}.txt", text) for split, text in given.items() if text
        }
        lmstore.ingest(folder / "store.duckdb", **files, **{"pretokenized": True, **options})
        opened.append(lmstore.open(folder / "store.duckdb"))
        return opened[-1]

    yield make
    for each in opened:
        each.close()


@pytest.fixture(scope="session")
def alice(tmp_path_factory):
    path = tmp_path_factory.mktemp("alice") / "alice.duckdb"
    lmstore.ingest(path, shared("data/books/11-0.txt"))
    with lmstore.open(path) as opened:
        yield opened


@pytest.fixture(scope="session")
def wikitext(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wikitext")
    for name in ("valid.txt", "test.txt"):
        text = shared(f"data/wikitext-2/{name}").read_text("utf-8")
        (folder / name).write_text(text.replace("<unk>", "UNK"), "utf-8")
    lmstore.ingest(
        folder / "store.duckdb",
        train=folder / "valid.txt",
        test=folder / "test.txt",
        order=5,
        pretokenized=True,
    )
    with lmstore.open(folder / "store.duckdb") as opened:
        yield opened
