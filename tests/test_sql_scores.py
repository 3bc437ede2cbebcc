"""Scoring an analyst's own tables, and adding a smoothing method."""

import json
import os
import random
import shutil
import subprocess
import sys

import duckdb
import naive
import pytest
from pytest import approx
from support import ROOT, SAM, rows, run, write

import lmstore

LINES = ["I am Sam", "", "I am Bob", "<s> Sam I </s> <s> am </s>", "</s>", "<unk> ham", "I am Sam"]
DIRICHLET = """
/* declare
[parameters.k]
help = "unused."
default = 0.5
bounds = "k > 0"
must_be = "a number above 0"

[parameters.mu]
help = "the prior's weight."
default = 2
bounds = "mu >= 1"
must_be = "1 or more"
*/
-- Upper case; and a semicolon in a comment.
CREATE MACRO lm_dirichlet(count, total, mu, lower) AS (count + mu * lower) / (total + mu);
"""


@pytest.fixture
def client(make_store):
    """A plain client on a store, with a table of its own."""
    store = make_store(f"{SAM} / <unk> ham", "I am Bob / Sam am", "ham I")
    with duckdb.connect() as connection:
        connection.execute(f"attach '{store.path}' as corpus (read_only); use corpus")
        connection.execute("create temp table predictions (name text, n int, tokens text[])")
        for number, line in enumerate(LINES):
            connection.execute(
                "insert into predictions values (?, ?, string_split(?, ' '))", [line, number, line]
            )
        yield store, connection


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n": 1},
        {"n": 2, "smoothing": "mle"},
        {"smoothing": "katz"},
        {"smoothing": "laplace", "k": 0.2},
        {"smoothing": "stupid_backoff"},
    ],
    ids=str,
)
def test_score_table_equals_score(client, options):
    store, connection = client
    arguments = "".join(f", {name} := {value!r}" for name, value in options.items())
    found = connection.execute(f"from score_table('predictions'{arguments})").fetchall()
    others = {name: value for name, value in options.items() if name != "n"}
    expected = store.model(options.get("n"), **others).score(LINES).to_pylist()
    assert [row[:2] for row in found] == [(line, number) for number, line in enumerate(LINES)]
    assert [row[3:] for row in found] == [
        approx((row["tokens"], row["oov"], row["log2_likelihood"], row["perplexity"]))
        for row in expected
    ]


def test_score_table_keeps_nulls_and_refuses_bad_options(client):
    _, connection = client
    connection.execute("create temp view nothing as select null::text[] as tokens")
    assert connection.execute("from score_table('nothing')").fetchall() == [(None,) * 5]
    with pytest.raises(duckdb.Error, match="smoothing must be one of"):
        connection.execute("from score_table('predictions', smoothing := 'kn')").fetchall()


def test_document_scores_add_up_to_the_evaluation(client):
    _, connection = client
    columns = "split, tokens, oov, log2_likelihood, perplexity"
    documents, splits = (
        connection.execute(f"select {columns} from {relation} order by split").fetchall()
        for relation in ("document_scores", "evaluation where n = 3 and smoothing = 'kneser_ney'")
    )
    assert len(documents) == 3 and documents == [approx(row) for row in splits]


@pytest.mark.parametrize("smoothing", ["kneser_ney", "katz", "witten_bell", "absolute"])
@pytest.mark.parametrize("rare", ["<unk>", "z"])
def test_random_tables_score_as_the_naive_model_does(make_store, smoothing, rare):
    rng = random.Random(smoothing)
    train, test = (
        [rng.choices([*words, rare], k=rng.randint(1, 6)) for _ in range(40)]
        for words in ("abcd", "abcdxy")
    )
    store = make_store(*(" / ".join(map(" ".join, text)) for text in (train, test)), order=4)
    stored = store.sql("select split, tokens from sentences").fetchall()
    model = naive.Model([tokens for split, tokens in stored if split == "train"], 4, smoothing)
    scored = f"select tokens, perplexity from score_table('sentences', smoothing := '{smoothing}')"
    for tokens, perplexity in store.sql(scored).fetchall():
        assert perplexity == approx(model.perplexities([tokens])[0], rel=1e-9)
    assert store.evaluate("test", smoothing=smoothing)[0].perplexity == approx(
        model.perplexities(test)[0], rel=1e-9
    )


def test_ngrams_by_divides_the_ngrams_among_the_values(store, tmp_path):
    records = [("x", "a b a b"), ("y", "a b"), ("x", "c")]
    lines = " / ".join(json.dumps({"genre": genre, "text": text}) for genre, text in records)
    lmstore.ingest(store, write(tmp_path / "in.jsonl", lines), order=2)
    with lmstore.open(store) as opened:

        def found(query):
            return opened.sql(f"{query} order by all").fetchall()

        assert found("from ngrams_by('genre', 2) where context = 'a'") == [
            ("x", "a", "b", 2),
            ("y", "a", "b", 1),
        ]
        for n in (1, 2):
            assert found(
                f"select context, word, sum(count) from ngrams_by('genre', {n}) group by all"
            ) == found(f"select context, word, count from ngrams where n = {n}")
        assert found("from ngrams_by('genre', 6)") == [("x", "<s> a b a b", "</s>", 1)]
        with pytest.raises(duckdb.Error, match="did you mean 'genre'"):
            found("from ngrams_by('gnere', 1)")


def test_tokenize_follows_the_stores_settings(store, tmp_path):
    lmstore.ingest(
        store, write(tmp_path / "in.txt", "The cat sat."), lowercase=True, ratios="1,0,0"
    )
    query = "select TOKENIZE(text) from (values ('The Cat, sat. So!'), (null), ('')) as t(text)"
    with lmstore.open(store) as opened:
        expected = [(["the", "cat", ",", "sat", ".", "so", "!"],), (None,), ([],)]
        assert opened.sql(query).fetchall() == opened.sql(query).fetchall() == expected
    query = "with t as (select tokenize('The dog') as tokens) select oov from score_table('t')"
    assert rows("sql", store, query) == [{"oov": 1}]


@pytest.mark.parametrize("weights", [[0.2, 0.3, 0.5], [0, 0.5, 0.5], [0.5, 0.5], [-0.1, 0.5, 0.5]])
def test_python_and_sql_agree_on_the_bounds(client, weights):
    store, connection = client
    options = f"smoothing := 'jelinek_mercer', weights := {weights}"
    query = f"select perplexity from evaluate('train', {options})"
    if weights == [0.2, 0.3, 0.5]:
        [result] = store.evaluate("train", smoothing="jelinek_mercer", weights=weights)
        assert connection.execute(query).fetchall() == [approx((result.perplexity,))]
        return
    with pytest.raises(duckdb.Error, match="weights must be one share"):
        connection.execute(query).fetchall()
    with pytest.raises(lmstore.LmstoreError, match="weights must be one share"):
        store.model(smoothing="jelinek_mercer", weights=weights)


def test_one_file_adds_a_method(store, tmp_path):
    package = tmp_path / "copy/lmstore"
    shutil.copytree(ROOT / "lmstore", package)
    (package / "schema/smoothing/dirichlet.sql").write_text(DIRICHLET)
    copy = {"env": os.environ | {"PYTHONPATH": str(package.parent)}}
    texts = {"train": "a b", "dev": "b", "test": "a"}
    files = [x for name, text in texts.items() for x in (f"--{name}", write(tmp_path / name, text))]
    run("ingest", store, *files, "--pretokenized", "--order", 2, **copy)

    def by_hand(mu):
        unigram = (1 + mu / 4) / (3 + mu)
        return ((1 + mu * unigram) / (1 + mu) * mu * unigram / (1 + mu)) ** -0.5

    with duckdb.connect(store, read_only=True) as connection:

        def perplexity(relation):
            return connection.execute(f"select perplexity from {relation}").fetchall()[0][0]

        assert perplexity("evaluate(smoothing := 'dirichlet', mu := 3)") == approx(by_hand(3))
        view = "evaluation where split = 'test' and n = 2 and smoothing = 'dirichlet'"
        assert perplexity(view) == approx(by_hand(2))
        assert perplexity("evaluate(smoothing := 'laplace')") == approx((2 / 5 * 1 / 5) ** -0.5)
        with pytest.raises(duckdb.Error, match="mu must be 1 or more"):
            perplexity("evaluate(smoothing := 'dirichlet', mu := 0.5)")

    options = ["--split", "test", "--smoothing", "dirichlet", "--mu"]
    assert rows("evaluate", store, *options, 3, **copy)[0]["perplexity"] == approx(by_hand(3))
    assert "mu must be 1 or more" in run("evaluate", store, *options, 0.5, code=2, **copy).stderr
    script = (
        f"import lmstore; config = dict(smoothing='dirichlet', mu=[50, 1]); "
        f"print(lmstore.experiment({str(store)!r}, config).results[-1]['perplexity'])"
    )
    printed = subprocess.check_output([sys.executable, "-P", "-c", script], **copy)
    assert float(printed) == approx(by_hand(1))


def test_score_table_renames_own_columns_that_have_a_scores_name(client):
    _, connection = client
    connection.execute("create temp table once as from score_table('predictions', n := 1)")
    both = "select record_perplexity, perplexity, record_oov = oov from score_table('once')"
    first, second = (
        connection.execute(
            f"select perplexity from score_table('predictions', n := {n})"
        ).fetchall()
        for n in (1, 3)
    )
    expected = [approx((*a, *b, True)) for a, b in zip(first, second, strict=True)]
    assert connection.execute(both).fetchall() == expected


def test_an_own_column_cannot_be_taken_for_the_row_number(client):
    _, connection = client
    connection.execute("create temp view mine as select 7 as lm_row, tokens from predictions")
    mine, plain = (
        connection.execute(f"select token_count from score_table('{name}')").fetchall()
        for name in ("mine", "predictions")
    )
    assert mine == plain


@pytest.mark.parametrize("tokens", ["'I am'", "[['I', 'am']]", "2"])
def test_score_table_refuses_tokens_that_are_no_flat_list(client, tokens):
    _, connection = client
    connection.execute(f"create temp table mine as select {tokens} as tokens")
    with pytest.raises(duckdb.Error, match="tokens must be a list of words"):
        connection.execute("from score_table('mine')").fetchall()


@pytest.mark.parametrize(
    "call", ["evaluate('test'", "score_tokens(['I']", "next_words([]", "score_table('predictions'"]
)
def test_a_fractional_order_is_refused(client, call):
    with pytest.raises(duckdb.Error, match="n must be a whole number"):
        client[1].execute(f"from {call}, n := 1.5)").fetchall()
