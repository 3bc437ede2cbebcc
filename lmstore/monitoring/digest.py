"""What a batch adds to a store and removes from it, and how well the earlier model predicts it."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from lmstore.ingestion.job import Job
from lmstore.models.estimator import Estimator, has_text
from lmstore.schema import tables
from lmstore.schema.methods import DEFAULT_SMOOTHING
from lmstore.schema.render import render
from lmstore.storage.bookkeeping import add
from lmstore.storage.connection import open_for_reading, records_of, value
from lmstore.storage.upkeep import run_script

_LISTED_WORDS = 20
_SCORING_SHARE = 0.45
"""Of the memory budget, beside the draft's."""
_SIZES = """
    select
        count(distinct document_id) filter (is_added) as documents,
        coalesce(sum(len(word_ids)) filter (is_added), 0)::bigint as tokens,
        count(distinct document_id) filter (not is_added) as removed_documents,
        coalesce(sum(len(word_ids)) filter (not is_added), 0)::bigint as removed_tokens,
        (select count(*) from batch_new_words) as new_types
    from batch_sentences
"""
_ADDED = "select source, lm_spelled(word_ids) as tokens from batch_sentences where is_added"
_SCORES = """
    select source, sum(token_count), sum(token_count + 1), sum(oov), sum(log2_likelihood)
    from score_table('batch')
    group by source
"""
_REMOVED = """
    select source, sum(len(word_ids)) from batch_sentences where not is_added group by source
"""


class Scores(NamedTuple):
    """Of some new text, under the earlier model."""

    tokens: int
    predictions: int
    """Its tokens and sentence ends."""
    oov: int
    log2_likelihood: float

    @property
    def oov_rate(self) -> float:
        return self.oov / self.tokens

    @property
    def perplexity(self) -> float:
        return 2 ** (-self.log2_likelihood / self.predictions)


@dataclass(frozen=True)
class Digest:
    """One batch. A figure is None if there is no new text, or nothing to compare it with."""

    documents: int
    tokens: int
    removed_documents: int
    removed_tokens: int
    new_types: int
    oov_rate: float | None
    perplexity: float | None
    expected_perplexity: float | None
    earlier_tokens: int = field(repr=False)
    """Those of the store before the batch."""
    scores: dict[str, Scores] = field(repr=False)
    """For each source that brought text."""
    removed: dict[str, int] = field(repr=False)
    """The tokens that each source lost."""
    new_words: list[dict[str, Any]] = field(repr=False)
    """The most frequent ones."""
    risen: list[dict[str, Any]] = field(repr=False)
    """The words and phrases that rose most: `n`, `text`, `count` and `expected_count`."""

    def row(self) -> dict[str, Any]:
        """The figures, as the `batches` view names them."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr}


def digest_batch(job: Job) -> Digest | None:
    """Compares a job's counted draft with the published store. None if they have the same text."""
    draft = job.draft.connection
    run_script(draft, "batch_text")
    [sizes] = records_of(draft.sql(_SIZES))
    if not (sizes["tokens"] or sizes["removed_tokens"]):
        return None
    earlier, settings = open_for_reading(job.store, job.request.budget, _SCORING_SHARE)
    # Closing it before the job ends would drop this process's lock on the file.
    job.cleanup.enter_context(earlier)
    order, scores, expected = settings.order, {}, None
    if sizes["tokens"] and has_text(earlier, "train"):
        scores, expected = _scores(draft, earlier), _expected_perplexity(earlier, order)
    total = Scores(*map(sum, zip(*scores.values(), strict=True))) if scores else None
    new_words = "select word, count from batch_new_words order by count desc, word"
    return Digest(
        **sizes,
        oov_rate=total.oov_rate if total else None,
        perplexity=total.perplexity if total else None,
        expected_perplexity=expected,
        earlier_tokens=value(draft, "select coalesce(sum(tokens), 0) from placed_before"),
        scores=scores,
        removed=dict(draft.sql(_REMOVED).fetchall()),
        new_words=records_of(draft.sql(new_words).limit(_LISTED_WORDS)),
        risen=records_of(draft.sql(render("upkeep/batch_risen.sql", order))),
    )


def record_batch(job: Job, digest: Digest, ingestion_id: int) -> None:
    """Writes the digest that was just made into the draft, if the batch added text."""
    if digest.tokens:
        draft = job.draft.connection
        add(draft, tables.batches, [{"ingestion_id": ingestion_id, **digest.row()}])
        draft.execute(
            "insert into lm_new_words select ?, word_id, count from batch_new_words", [ingestion_id]
        )


def _scores(draft: DuckDBPyConnection, earlier: DuckDBPyConnection) -> dict[str, Scores]:
    earlier.register("arriving", draft.sql(_ADDED).to_arrow_reader())
    earlier.execute("create temp table batch as from arriving")
    return {source: Scores(*sums) for source, *sums in earlier.execute(_SCORES).fetchall()}


def _expected_perplexity(earlier: DuckDBPyConnection, order: int) -> float | None:
    """Batches go first, since sentences held out from stored documents flatter the model."""
    if of_batches := value(earlier, render("upkeep/batch_expected.sql", order)):
        return of_batches
    for split in ("dev", "test"):
        if has_text(earlier, split):
            return (
                Estimator(earlier, order, order, DEFAULT_SMOOTHING, {}).evaluate(split).perplexity
            )
    return None
