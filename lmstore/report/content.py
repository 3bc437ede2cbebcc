"""Gathers what the report shows."""

from contextlib import suppress
from typing import Any

from lmstore.analytics.corpus import Corpus
from lmstore.charts import batch_figure, experiment_figures, growth_figure, zipf_figure
from lmstore.charts.experiments import NothingFinite
from lmstore.experiments.summary import paper_rows
from lmstore.report.perplexities import perplexity_tables
from lmstore.runtime.progress import progress
from lmstore.storage.connection import records_of

Record = dict[str, Any]

_ROWS = 12
_BATCHES = 400
_STAGE = "Writing the report"


def gather(corpus: Corpus) -> Record:
    """The values for the template `overview.html`."""

    progress(_STAGE, 0)
    stats = records_of(corpus.stats())
    content = {
        "settings": corpus.settings,
        "stats": stats,
        "ingestions": _first_rows(corpus, "ingestions", "ingestion_id desc"),
        "rejections": _first_rows(corpus, "rejections", "source"),
        **_experiment(corpus),
        **_batches(corpus),
    }
    if tokens := stats[-1]["tokens"]:
        content |= _words(corpus)
        progress(_STAGE, 0.6)
        content["perplexities"] = perplexity_tables(
            corpus.connection, corpus.settings.order, tokens
        )
    return content


def _first_rows(corpus: Corpus, view: str, order: str, limit: int = _ROWS) -> list[Record]:
    query = f"select *, count(*) over () as all_rows from {view} order by {order} limit {limit}"
    return records_of(corpus.connection.sql(query))


def _words(corpus: Corpus) -> Record:
    pairs = rf"""
        from collocations
        where count > 1 and pmi > 0
            and regexp_matches(w1, '[\pL\pN]') and regexp_matches(w2, '[\pL\pN]')
        order by log_likelihood desc, w1, w2 limit {_ROWS}"""
    orders = range(1, min(corpus.settings.order, 3) + 1)
    return {
        "tail": records_of(corpus.long_tail())[0],
        "zipf": zipf_figure(corpus),
        "growth": growth_figure(corpus),
        "top": {n: records_of(corpus.top(n, limit=10)) for n in orders},
        "collocations": records_of(corpus.connection.sql(pairs)),
    }


def _experiment(corpus: Corpus) -> Record:
    query = """
        select run_id, name, signature,
            list_sort([
                (source ->> 'content_hash', source ->> 'named_split') for source in sources::json[]
            ]) is distinct from (
                select list_sort(list((content_hash, named_split))) from sources
            ) as predates_text
        from (from runs order by run_id desc limit 1)"""
    for run in records_of(corpus.connection.sql(query)):
        run["rows"] = paper_rows(corpus.connection, [run["run_id"]])
        with suppress(NothingFinite):
            run["figures"] = experiment_figures(corpus, [run["run_id"]])
        return {"run": run}
    return {}


def _batches(corpus: Corpus) -> Record:
    batches = _first_rows(corpus, "batches", "ingestion_id desc", _BATCHES)
    return {"batches": batches[:_ROWS], "batch_figure": batch_figure(batches)}
