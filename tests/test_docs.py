"""The manual's examples run, and it leaves nothing out."""

import re
import shlex
import shutil
from importlib import import_module
from pkgutil import iter_modules

import duckdb
import pytest
from support import ROOT, SAM, rows, run

import lmstore
from lmstore import cli
from lmstore.demo import prepared_demo
from lmstore.ingestion.commands import run_ingest
from lmstore.pipeline import load_pipeline

PAGES = {
    path: path.read_text("utf-8") for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[ROOT / page], re.S)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    store = tmp_path_factory.mktemp("demo") / "demo.duckdb"
    with prepared_demo(store) as (pipeline, _):
        run_ingest(load_pipeline(pipeline).request(pipeline))
    return store


def test_the_cookbook_answers(demo):
    [cookbook] = blocks("docs/sql.md", "sql")
    questions = cookbook.strip().split("\n\n")
    assert len(questions) >= 12
    with lmstore.open(demo) as store:
        for question in questions + blocks("README.md", "sql"):
            assert store.sql(question).fetchall(), question


def test_getting_started(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    [commands], [program] = (
        blocks("docs/getting-started.md", language) for language in ("sh", "python")
    )
    for line in commands.splitlines():
        run(*shlex.split(line)[1:])
    for example in [program, *blocks("docs/sources.md", "python")]:
        exec(example, {})
    assert "Sam" in capsys.readouterr().out


def test_the_examples_run_as_written(demo, tmp_path):
    results = rows("experiment", demo, ROOT / "examples/experiment.toml")
    assert [
        (row["n"], row["smoothing"]) for row in results if row["chosen"] and row["split"] == "test"
    ] == [(3, "kneser_ney")] * 2
    for name in ("docs", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("*.duckdb"))
    shutil.copy(ROOT / "README.md", tmp_path)
    path = tmp_path / "examples/pipeline.toml"
    assert run_ingest(load_pipeline(path).request(path)).added == len(PAGES)


def registered_commands():
    for module in iter_modules(cli.__path__):
        import_module(f"lmstore.cli.{module.name}")
    return import_module("lmstore.cli.app").app.commands


def test_every_command_view_and_macro_is_documented(make_store):
    commands = re.findall(r"^  ([a-z]+)  ", run("--help").stdout, re.M)
    assert sorted(commands) == sorted(registered_commands())
    for command in commands:
        assert f"`{command}`" in PAGES[ROOT / "docs/getting-started.md"]
        assert f"Example: lmstore {command}" in run(command, "--help").stdout
    public = """
        select view_name as name from duckdb_views() where not internal
        union select function_name from duckdb_functions() where not internal
    """
    for (name,) in make_store(SAM).sql(f"from ({public}) where name not like 'lm_%'").fetchall():
        assert re.search(rf"`{name}[`(]", PAGES[ROOT / "docs/sql.md"]), name


def test_the_example_view_installs(store, folder):
    with duckdb.connect(store) as client:
        client.execute(*blocks("docs/extending.md", "sql"))
    lmstore.ingest(store, texts=["Extraordinarily."])
    assert rows("sql", store, "from long_words") == [
        {"word": "Extraordinarily", "letters": 15, "count": 1}
    ]


def test_links_lead_somewhere():
    for path, page in PAGES.items():
        for target in re.findall(r"\]\((?!https://)([^)#]+)", page):
            assert (path.parent / target).exists(), (path, target)
