"""The views and macros, as a plain DuckDB client sees them."""

import json
import os
import re
import subprocess
import sys

import duckdb
import pytest
import sqlalchemy
from support import ROOT, SAM

import lmstore

REFERENCE = (ROOT / "docs/sql.md").read_text("utf-8")
COUNTS = "count train_count dev_count test_count"
EVALUATION = (
    "split n smoothing sentences tokens oov zero_probability log2_likelihood cross_entropy "
    "perplexity perplexity_known"
)
VIEWS = {
    "settings": "name value",
    "documents": "document_id source sentences tokens metadata ingested_at",
    "sentences": "document_id position split tokens text",
    "unigrams": f"w1 {COUNTS}",
    "bigrams": f"w1 w2 {COUNTS}",
    "trigrams": f"w1 w2 w3 {COUNTS}",
    "ngrams": f"n context word {COUNTS}",
    "mle": "split n context word count context_count probability",
    "zipf": "split rank word count relative_frequency cumulative_frequency",
    "corpus_stats": "split documents sentences tokens types hapaxes entropy",
    "evaluation": EVALUATION,
    "probabilities": "smoothing n context word probability",
    "frequency_spectrum": "split count types",
    "bag_of_words": "document_id word count tf_idf",
    "collocations": "w1 w2 count pmi log_likelihood t_score dice",
    "ingestions": "ingestion_id started_at seconds added replaced removed rejected",
    "rejections": "source reason",
    "document_scores": "document_id split tokens oov log2_likelihood perplexity",
    "runs": "run_id name signature",
    "results": f"run_id fold chosen {EVALUATION}",
}
MACROS = [
    "evaluate('test', smoothing := 'laplace', k := 0.5)",
    "score_tokens(['I', 'am'])",
    "next_words(['I'])",
    "concordance(['I', 'am'])",
    "trend([['I']], 'source')",
    "keywords('source', 'test*')",
    "skipgrams(2, 1)",
    "similar_words('I', min_count := 1)",
    "similar_documents(1)",
    "one_hot(['I'])",
    "fit_zipf()",
    "vocabulary_growth()",
    "score_table('sentences', smoothing := 'katz')",
    "ngrams_by('source', 2)",
    "(values (0.5), (1)) as each(x), evaluate(smoothing := 'laplace', k := x)",
    "(values (['I']), (['am', 'I'])) as each(x), score_tokens(x)",
]
PLAIN_CLIENT = """
import duckdb, json, sys
client = duckdb.connect(config={"autoload_known_extensions": False})
client.execute(f"attach '{sys.argv[1]}' as corpus (read_only); create table lm_words as select 1")
listing = "select view_name from duckdb_views() where database_name = 'corpus' and not internal"
views = client.execute(listing).fetchall()
answers = {view: client.execute(f"from corpus.{view} order by all").fetchall() for (view,) in views}
client.execute("use corpus")
answers |= {call: client.execute(f"from {call} order by all").fetchall() for call in sys.argv[2:]}
rounded = lambda cell: f"{cell + 0:.5f}" if isinstance(cell, float) else str(cell)
print(json.dumps({key: [[*map(rounded, row)] for row in rows] for key, rows in answers.items()}))
"""


def answers(python, store):
    return json.loads(
        subprocess.check_output([python, "-P", "-c", PLAIN_CLIENT, store.path, *MACROS])
    )


@pytest.mark.parametrize("order", [1, 2, 3])
def test_everything_answers_under_attach(make_store, order):
    found = answers(sys.executable, make_store(SAM, "I am Bob", order=order))
    empty = {
        "rejections",
        "withheld",
        "batches",
        "new_words",
        "runs",
        "results",
        "result_summary",
        *["trigrams", "bigrams", "collocations"][: (3, 1, 0)[order - 1]],
    }
    assert {name for name, rows in found.items() if not rows} == empty & found.keys()
    assert len(found["evaluation"]) == 2 * order * 6


def test_a_duckdb_1_4_client_gets_the_same_answers(make_store):
    if "DUCKDB_1_4_PYTHON" not in os.environ:
        pytest.skip("needs DUCKDB_1_4_PYTHON, a Python that has DuckDB 1.4")
    store = make_store(SAM, "I am Bob")
    lmstore.experiment(store.path, {"folds": 2})
    assert answers(os.environ["DUCKDB_1_4_PYTHON"], store) == answers(sys.executable, store)


def test_views_have_the_promised_columns_and_comments(make_store):
    store = make_store(SAM)
    for view, columns in VIEWS.items():
        assert set(columns.split()) <= set(store.sql(f"from {view}").columns)
    uncommented = """
        select view_name from duckdb_views() where not internal and coalesce(comment, '') = ''
        union all
        select table_name || '.' || column_name from duckdb_columns()
        where not internal and table_name not like 'lm_%' and coalesce(comment, '') = ''
        union all
        select function_name from duckdb_functions()
        where not internal and coalesce(comment, '') = ''
    """
    assert store.sql(uncommented).fetchall() == []


def test_a_filter_on_evaluation_skips_the_other_models(make_store):
    def plan(condition):
        query = f"explain (format json) from evaluation where {condition}"
        return store.connection.execute(query).fetchall()[0][1]

    store = make_store(SAM, "I am Bob")
    assert "lm_counts_3" not in plan("n = 2 and split = 'train'")
    assert plan("split = 'train'").count("HASH_JOIN") < plan("true").count("HASH_JOIN") / 2
    assert "p_katz" in plan("true") and "p_katz" not in plan("smoothing = 'kneser_ney'")


def test_each_mle_context_sums_to_one(alice):
    sums = "select sum(probability) as total from mle group by split, n, context"
    assert alice.sql(
        f"select count(*) > 1000, max(abs(total - 1)) < 1e-9 from ({sums})"
    ).fetchall() == [(True, True)]


def test_the_engine_queries_and_reflects(make_store):
    store = make_store(SAM)
    unigrams = sqlalchemy.Table("unigrams", sqlalchemy.MetaData(), autoload_with=store.engine)
    with store.engine.connect() as connection:
        assert (
            connection.scalar(sqlalchemy.select(unigrams.c["count"]).where(unigrams.c.w1 == "I"))
            == 3
        )
    assert "zipf" in sqlalchemy.inspect(store.engine).get_view_names()


@pytest.mark.parametrize(
    "arguments",
    [
        "smoothing := 'nope'",
        "n := 4",
        "discount := 3",
        "k := 0.1",
        "smoothing := 'laplace', k := -1",
        "smoothing := 'jelinek_mercer', weights := [0.5, 0.6, 0.7]",
        "smoothing := 'jelinek_mercer'",
        "smoothing := 'laplace', k := 'inf'::double",
        "n := null",
    ],
)
def test_macros_refuse_a_model_that_cannot_be_made(make_store, arguments):
    with pytest.raises(duckdb.InvalidInputException):
        make_store(SAM).sql(f"from evaluate('train', {arguments})").fetchall()


def test_score_tokens_takes_markers_as_given(make_store):
    store = make_store(SAM)
    marked, bare = (
        store.sql(f"select token, round(surprisal, 9) from score_tokens({tokens})").fetchall()
        for tokens in (["<s>", "I", "</s>"], ["I"])
    )
    assert marked == bare


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("'tset'", "split must be"), ("'dev', smoothing := 'stupid_backoff'", "has no perplexity")],
)
def test_the_evaluate_macro_names_a_bad_argument(make_store, arguments, message):
    with pytest.raises(duckdb.Error, match=message):
        make_store("a b", test="a").sql(f"from evaluate({arguments})").fetchall()


def test_the_reference_gives_each_columns_type(make_store):
    documented = {
        (view, column, kind)
        for view, cell in re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", REFERENCE, re.M)
        for names, kind in re.findall(r"`(.*?)` ([\w\[\]]+)", cell)
        for column in names.split(", ")
    }
    columns = """
        select table_name, column_name, lower(data_type) from duckdb_columns()
        where not internal and table_name not like 'lm_%'
    """
    assert set(make_store(SAM).sql(columns).fetchall()) == documented
