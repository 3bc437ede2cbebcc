"""Gathers what the report shows."""

from typing import Any

from lmstore.analytics.corpus import Corpus
from lmstore.experiments.summary import paper_rows
from lmstore.models.estimator import Estimator, has_text
from lmstore.report.charts import Chart, Series, log_axis
from lmstore.runtime.progress import progress
from lmstore.schema import SPLITS
from lmstore.storage.connection import records_of

Record = dict[str, Any]

_SMALL_CORPUS = 2_000_000
_METHODS = ("mle", "laplace", "witten_bell", "kneser_ney")
_MORE_METHODS = ("mle", "laplace", "witten_bell", "absolute", "katz", "kneser_ney")
_HAS_LETTER = r"regexp_matches({}, '[\pL\pN]')"


def gather(corpus: Corpus) -> Record:
    sql = corpus.connection.sql
    progress("Writing the report", 0)
    stats = records_of(corpus.stats())
    content: Record = {
        "settings": corpus.settings,
        "stats": stats,
        "ingestions": records_of(
            sql(
                "select *, count(*) over () as all_rows from ingestions order by ingestion_id "
                "desc limit 12"
            )
        ),
        "rejections": records_of(
            sql("select *, count(*) over () as all_rows from rejections order by source limit 12")
        ),
        "run": next(
            iter(
                records_of(
                    sql("select run_id, name, signature from runs order by run_id desc limit 1")
                )
            ),
            None,
        ),
    }
    if content["run"]:
        content["run_rows"] = paper_rows(corpus.connection, [content["run"]["run_id"]])
    if tokens := stats[-1]["tokens"]:
        [fit], [tail] = records_of(corpus.zipf_fit()), records_of(corpus.long_tail())
        growth = records_of(corpus.vocabulary_growth())
        pairs = (
            f"from collocations where count > 1 and {_HAS_LETTER.format('w1')} and "
            f"{_HAS_LETTER.format('w2')}"
        )
        content |= {
            "fit": fit,
            "tail": tail,
            "heaps": growth[-1],
            "zipf_chart": _zipf_chart(corpus, fit, tokens),
            "growth_chart": _growth_chart(growth),
            "top": {
                n: records_of(corpus.top(n, limit=10))
                for n in range(1, min(corpus.settings.order, 3) + 1)
            },
            "collocations": records_of(
                sql(f"{pairs} order by log_likelihood desc, w1, w2 limit 12")
            ),
            "perplexities": _perplexities(corpus, is_small=tokens <= _SMALL_CORPUS),
        }
    return content


def _zipf_chart(corpus: Corpus, fit: Record, tokens: int) -> Chart:
    # The spectrum gives the whole curve: each frequency is a level stretch of ranks.
    observed: list[tuple[float, float]] = []
    rank = 0
    for _, count, types in reversed(corpus.frequency_spectrum().fetchall()):
        observed += dict.fromkeys([(rank + 1, count), (rank + types, count)])
        rank += types
    ranks = [rank ** (step / 80) for step in range(81)]
    laws = {
        "Zipf-Mandelbrot": (fit["P"], fit["rho"], fit["B"]),
        "Zipf": (fit["zipf_P"], 0, fit["zipf_B"]),
    }
    fitted = [
        Series(
            name,
            [
                (r, count)
                for r in ranks
                if 0.8 <= (count := tokens * scale * (r + rho) ** -exponent) < tokens * 2
            ],
            dashed=True,
        )
        for name, (scale, rho, exponent) in laws.items()
    ]
    series = [Series("Observed", observed), *fitted]
    counts = [max(count, 1) for each in series for _, count in each.points]
    return Chart(log_axis("Rank", ranks), log_axis("Count", counts), series)


def _growth_chart(growth: list[Record]) -> Chart:
    observed = [(row["tokens"], row["types"]) for row in growth]
    series = [Series("Observed", observed)]
    if (k := growth[-1]["k"]) and k == k:
        series.append(
            Series(
                "Heaps",
                [(n, k * n ** growth[-1]["beta"]) for n, _ in observed if n * n >= observed[-1][0]],
                dashed=True,
            )
        )
    return Chart(
        log_axis("Tokens read", [n for n, _ in observed]),
        log_axis("Types", [y for each in series for _, y in each.points]),
        series,
    )


def _perplexities(corpus: Corpus, is_small: bool) -> dict[str, dict[str, dict[int, Any]]]:
    """By split, method and order. A large corpus gets fewer methods and no train, to stay quick."""
    session, order = corpus.connection, corpus.settings.order
    if not has_text(session, "train"):
        return {}
    filled = [split for split in SPLITS if has_text(session, split)]
    splits = filled if is_small else filled[1:]
    orders = sorted({*range(1, min(order, 5 if is_small else 2) + 1), order})
    table: dict[str, dict[str, dict[int, Any]]] = {}
    models = [(method, n) for method in (_MORE_METHODS if is_small else _METHODS) for n in orders]
    for done, (method, n) in enumerate(models, 1):
        for result in Estimator(session, order, n, method, {}).evaluate_each(splits):
            table.setdefault(str(result.split), {}).setdefault(method, {})[n] = result
        progress("Writing the report", done / len(models))
    return table
