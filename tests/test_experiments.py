import json
import random

import duckdb
import pytest
from pytest import approx
from support import query, rows, run, write

import lmstore

GRID = {"orders": [1, 2], "smoothing": ["mle", "laplace", "kneser_ney"], "k": [0.01, 0.1, 1]}


def text(seed, sentences=150):
    rng = random.Random(seed)
    starts = [int(rng.paretovariate(0.6)) for _ in range(sentences)]
    return " / ".join(
        " ".join(f"w{start + rng.choice([0, 0, 1]) + place}" for place in range(rng.randint(1, 6)))
        for start in starts
    )


def test_test_changes_no_tuned_parameter_and_no_choice(make_store):
    def choices(test):
        store = make_store(text(1), test, text(2))
        lmstore.experiment(
            store.path,
            GRID | {"min_count": [1, 3], "smoothing": [*GRID["smoothing"], "jelinek_mercer"]},
        )
        return query(
            store.path,
            "select vocabulary, n, smoothing, parameters, chosen from results where split = "
            "'test' order by all",
        )

    first = choices(text(3))
    assert first == choices("q r s / w1 w9 w1")
    assert [row[0] for row in first if row[-1]] == ["full", "min_count=3"]


def test_tuning_and_choosing_take_the_lowest_dev_perplexity(make_store):
    store = make_store(text(1), text(3), text(2))
    for row in lmstore.experiment(store.path, {"min_count": 3}).results[1:]:
        assert row["perplexity_low"] < row["perplexity"] < row["perplexity_high"] < 1000
    results = lmstore.experiment(store.path, GRID).results
    dev = [row for row in results if row["split"] == "dev"]
    [tuned] = [row for row in dev if (row["n"], row["smoothing"]) == (2, "laplace")]
    assert json.loads(tuned["parameters"])["k"] == min(
        GRID["k"], key=lambda k: store.model(2, "laplace", k=k).evaluate("dev").perplexity
    )
    assert [row for row in dev if row["chosen"]] == [min(dev, key=lambda row: row["perplexity"])]

    trained = set(text(1).split(" / "))
    for row in (row for row in results if row["split"] == "test"):
        assert row["perplexity_low"] <= row["perplexity"] <= row["perplexity_high"]
        assert row["difference_low"] <= row["difference"] <= row["difference_high"]
        assert (row["difference_high"] == 0) == row["chosen"]
        assert row["seen_in_train"] == approx(
            sum(line in trained for line in text(3).split(" / ")) / 150
        )


@pytest.mark.parametrize("min_count", [1, 3])
def test_the_interval_of_one_repeated_sentence_is_its_perplexity(make_store, min_count):
    store = make_store(f"{text(1)} / w1 <unk> w2", " / ".join(["w1 unseen w2 w3"] * 5))
    config = {"orders": [1, 2, 3], "smoothing": ["katz", "kneser_ney"], "min_count": min_count}
    for row in lmstore.experiment(store.path, config).results:
        assert (row["perplexity_low"], row["perplexity_high"]) == approx([row["perplexity"]] * 2)


@pytest.mark.parametrize(("folds", "min_count"), [(3, 1), (3, 2), (8, 1)])
def test_each_fold_equals_a_store_built_by_hand(make_store, folds, min_count):
    store = make_store(text(1), text(3))
    results = lmstore.experiment(
        store.path, {"folds": folds, "seed": 5, "min_count": min_count}
    ).results
    sentences = store.folds(folds, seed=5).to_pylist()
    for fold in range(1, folds + 1):
        train, test = (
            " / ".join(row["text"] for row in sentences if (row["fold"] == fold) == held)
            for held in (False, True)
        )
        [row] = [row for row in results if row["fold"] == fold]
        assert row["perplexity"] == approx(
            make_store(train, test).model(min_count=min_count).evaluate().perplexity, rel=1e-9
        )
    [(mean, spread)] = query(store.path, "select folds_mean, folds_sd from result_summary")
    assert (
        mean == approx(sum(row["perplexity"] for row in results if row["fold"]) / folds)
        and spread > 0
    )


def test_a_run_reproduces_after_the_store_has_changed(store, tmp_path):
    first, second = (
        write(tmp_path / "in/a.txt", text(1, 400)),
        write(tmp_path / "in/b.txt", text(2, 200)),
    )
    lmstore.ingest(store, tmp_path / "in", pretokenized=True)
    config = GRID | {
        "smoothing": ["laplace", "jelinek_mercer"],
        "folds": 2,
        "learning_curve": [0.3, 1],
        "vocabulary_size": 20,
    }
    results = lmstore.experiment(store, config, threads=2).results
    assert {row["train_share"] for row in results} == {0.3, 1}
    assert "30%" in run("runs", store, 1).stdout

    first = first.rename(tmp_path / "in/renamed.txt")
    write(tmp_path / "in/c.txt", text(4))
    lmstore.ingest(
        store, tmp_path / "in", dev=second, test=write(tmp_path / "held.txt", text(5)), dedupe=True
    )
    assert [row["matches"] for row in rows("reproduce", store, 1, "--threads", 1)] == [True] * len(
        results
    )

    with duckdb.connect(store) as connection:
        connection.execute(
            "update lm_results set perplexity = perplexity * (1 + 1e-8) where rowid = 0"
        )
    assert "1 of" in run("reproduce", store, 1, code=1).stderr
    lmstore.ingest(store, write(second, text(6)))
    assert "1 of" in run("reproduce", store, 1, code=1).stderr


def test_the_signature_ignores_paths_and_ingest_order(tmp_path):
    def run_in(folder, seeds, **config):
        for name, seed in zip("ab", seeds, strict=True):
            lmstore.ingest(
                tmp_path / folder / "s.duckdb",
                write(tmp_path / folder / f"{name}.txt", text(seed)),
                pretokenized=True,
            )
        return lmstore.experiment(tmp_path / folder / "s.duckdb", config)

    one, same = run_in("x", (1, 2)), run_in("y", (2, 1))
    assert one.signature == same.signature
    assert one.results[-1]["perplexity_low"] == approx(same.results[-1]["perplexity_low"], rel=1e-9)
    assert (
        len({one.signature, run_in("z", (1, 3)).signature, run_in("x", (1, 2), seed=1).signature})
        == 3
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fold = 5", "experiment: unknown key 'fold': did you mean 'folds'?"),
        (
            'smoothing = ["mle", "kneserney"]',
            "experiment.smoothing.2: unknown smoothing 'kneserney': did you mean 'kneser_ney'?",
        ),
        ("orders = [0]", "experiment.orders.1: "),
        ("folds = 1", "experiment.folds: "),
        ('smoothing = "laplace"\nk = [-1]', "k must be a number above 0"),
        ("k = 1", "k is a parameter of laplace"),
        ("orders = [4]", "the store has order 3"),
        ('smoothing = "laplace"\nk = [1, 2]', "--dev"),
    ],
)
def test_a_bad_config_records_nothing(make_store, tmp_path, line, message):
    store = make_store(text(1), text(2))
    with pytest.raises(lmstore.LmstoreError) as caught:
        lmstore.experiment(store.path, write(tmp_path / "c.toml", f"[experiment]\n{line}"))
    assert message in str(caught.value)
    assert query(store.path, "from runs") == []


def test_results_print_for_papers_and_programs(make_store, tmp_path):
    store, config = (
        make_store(text(1), text(2)),
        write(tmp_path / "c.toml", '[experiment]\nsmoothing = ["mle", "kneser_ney"]'),
    )
    latex = run("experiment", store.path, config, "--format", "latex").stdout
    assert latex.startswith("\\begin{tabular}") and "kneser\\_ney" in latex and "$\\infty$" in latex
    assert [row["perplexity"] == "inf" for row in rows("experiment", store.path, config)] == [
        True,
        False,
    ]
    assert len(run("runs", store.path, 1, 2, "--format", "markdown").stdout.splitlines()) == 2 + 4
    assert [row["run_id"] for row in rows("runs", store.path)] == [1, 2]


def test_a_model_keeps_its_meaning_while_other_variants_are_made(make_store):
    store = make_store(text(1), text(3))
    whole, limited = store.model(), store.model(min_count=3)
    before = [model.evaluate().perplexity for model in (whole, limited)]
    store.model(min_count=9).evaluate()
    assert [model.evaluate().perplexity for model in (whole, limited)] == approx(before)
    assert before[1] < before[0]
