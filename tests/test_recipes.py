"""Each recipe runs as it is written, and finds what it says it finds."""

import csv
import json
import random
import re
import shlex

import pytest
from support import ROOT, rows, run, write

RECIPES = dict(
    re.findall(
        r"## (.*?)\n.*?```\w+\n(.*?)```", (ROOT / "docs/recipes.md").read_text("utf-8"), re.S
    )
)
TOPICS = {
    "sport": ["The team/Our side/The coach", "won/lost/drew", "the match/the final/the cup"],
    "food": ["A cook/My aunt/A baker", "fried/baked/sliced", "some onions/fresh bread/two eggs"],
}
COPIED = "which river runs through the old capital of the northern kingdom"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw = random.Random(0)

    def text(topic, sentences=3):
        phrases = [each.split("/") for each in TOPICS[topic]]
        return " ".join(" ".join(map(draw.choice, phrases)) + "." for _ in range(sentences))

    rare = " ".join(f"word{number}" for number in range(9000))
    write(tmp_path / "good.txt", f"{text('sport', 1000)} {rare}")
    for name in ("domain", "dev"):
        write(tmp_path / f"{name}.txt", text("sport", 100))
    for name in ("crawl", "articles", "held-out"):
        records = [{"category": topic, "text": text(topic)} for topic in [*TOPICS, "food"] * 20]
        if name == "crawl":
            records.append({"url": "quiz.example", "text": f"Quiz. {COPIED.title()}? Answers."})
        write(tmp_path / f"{name}.jsonl", "\n".join(map(json.dumps, records)))
    with open("benchmark.csv", "w", newline="") as file:
        csv.writer(file).writerows([["id", "question"], [1, COPIED], [2, "a new one " * 4]])


def followed(title):
    """Runs the commands, and returns the rows of each that prints some."""
    commands = [shlex.split(each) for each in re.split(r"(?m)^lmstore ", RECIPES[title])[1:]]
    return [
        rows(*command) if command[0] == "sql" or "--total" in command else run(*command)
        for command in commands
    ]


def test_filter_a_crawl_by_perplexity():
    thirds = followed("Filter a crawl by perplexity")[3]
    assert [row["records"] for row in thirds] == [21, 20, 20]
    with open("kept.jsonl") as kept:
        assert [json.loads(line)["category"] for line in kept] == ["sport"] * 20


def test_select_in_domain_data():
    names = {}
    exec(RECIPES["Select in-domain data"], names)
    assert names["best"]["category"].to_pylist() == ["sport"] * 6


def test_check_a_benchmark_for_contamination():
    assert followed("Check a benchmark for contamination")[-1] == [
        {"question": COPIED, "matched_share": 1, "longest_match": 11, "url": "quiz.example"}
    ]


def test_compare_models_by_category():
    table = followed("Compare models by category")[-1]
    found = {(row["category"], row["model"]): row["perplexity"] for row in table}
    assert found["sport", "sport.parquet"] < found["sport", "all.parquet"]
    assert found["food", "sport.parquet"] > found["food", "all.parquet"]


def test_prune_and_mix_a_model_for_a_decoder():
    [total] = followed("Prune and mix a model for a decoder")[-1]
    assert total["oov"] == 0 and total["perplexity"] < 3


def test_every_recipe_has_its_test():
    assert all("test_" + re.sub(r"\W", "_", title.lower()) in globals() for title in RECIPES)
