"""The tasks of an ingest, in the order that they run, and the function that runs them."""

from collections.abc import Callable
from typing import Any

from prefect import get_run_logger, task
from prefect.artifacts import create_markdown_artifact

from lmstore.display import visible
from lmstore.flows.building import ONCE, RETRIED, publish_table, whole
from lmstore.ingestion import job as jobs
from lmstore.ingestion import steps
from lmstore.ingestion.job import Job
from lmstore.ingestion.plan import Plan
from lmstore.ingestion.reading import Text
from lmstore.ingestion.request import SourcesRejected, Summary
from lmstore.ingestion.steps import Counted
from lmstore.ingestion.tokenizing import Tokenized
from lmstore.monitoring.checks import Checks, ChecksFailed
from lmstore.monitoring.digest import Digest, digest_batch, record_batch
from lmstore.monitoring.markdown import digest_page

_LISTED_REJECTIONS = 1000


class SomeRejected(SourcesRejected):
    """Fails the task that met unreadable sources, and carries its result for the other sources."""

    result: Any


@task(name="find-changes", **RETRIED)
def find_changes(job: Job) -> Plan:
    """Compares the sources with what the store holds."""
    plan = jobs.find_changes(job)
    _fail_for(plan.rejected_now, plan)
    return plan


@task(name="read", **RETRIED)
def read(job: Job, plan: Plan) -> Text:
    """Reads the new and changed sources."""
    text = steps.read_sources(job, plan)
    text.read_ahead()
    names = {each.source.source_id: each.source.name for each in plan.arrivals}
    _fail_for({names[source_id]: reason for source_id, reason in text.failures.items()}, text)
    return text


@task(name="segment-and-tokenize", **ONCE)
def segment_and_tokenize(job: Job, plan: Plan, text: Text) -> Tokenized:
    """Finds the sentences and tokens of the new text."""
    return steps.segment_and_tokenize(job, plan, text)


@task(name="count", **ONCE)
def count(job: Job, plan: Plan, tokenized: Tokenized) -> Counted:
    """Writes the text into a draft of the store, and counts its n-grams."""
    return steps.count_ngrams(job, plan, tokenized)


@task(name="check", **ONCE)
def check(job: Job, counted: Counted, checks: Checks, force: bool) -> Digest | None:
    """Scores the batch with the model as it stood before, and holds it to the limits."""
    plan, digest = counted.plan, None
    if counted.is_changed and plan.before.header:
        digest = digest_batch(job)
    failures = checks.failures(digest) if digest else []
    publish_digest(digest_page(digest, failures, force))
    if failures and not force:
        raise ChecksFailed(failures)
    for failure in failures:
        get_run_logger().warning("publishing by force, although %s", visible(str(failure)))
    if digest:
        if digest.tokens and checks.max_perplexity_ratio and not digest.expected_perplexity:
            get_run_logger().warning(
                "max_perplexity_ratio was not checked, since the store has neither an earlier "
                "batch nor held-out text to compare with"
            )
        record_batch(job, digest, plan.before.next_ingestion)
    return digest


@task(name="publish", **ONCE)
def publish(job: Job, counted: Counted) -> Summary:
    """Puts the draft in the store's place."""
    return steps.publish(job, counted)


def ingest(
    job: Job, checks: Checks | None = None, force: bool = False
) -> tuple[Summary, Digest | None]:
    """Runs the tasks. The caller fails its flow for the summary's rejections, when it is done."""
    plan = _despite_rejections(find_changes, whole(job))
    summary, digest = plan.summary(), None
    if plan.has_work:
        text = _despite_rejections(read, whole(job), whole(plan))
        tokenized = segment_and_tokenize(whole(job), whole(plan), text)
        counted = count(whole(job), whole(plan), whole(tokenized))
        if checks is not None:
            digest = check(whole(job), whole(counted), checks, force)
        summary = publish(whole(job), whole(counted))
    elif checks is not None:
        publish_digest(digest_page(None, [], force))
    _report(summary, job)
    return summary, digest


def publish_digest(page: str) -> None:
    """Attaches the digest to the run."""
    create_markdown_artifact(page, key="lmstore-digest", description="What this run changed")


def _fail_for(rejections: dict[str, str], result: Any) -> None:
    if rejections:
        error = SomeRejected(Summary(rejections=rejections))
        error.result = result
        raise error


def _despite_rejections(step: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return step(*arguments)
    except SomeRejected as error:
        return error.result


def _report(summary: Summary, job: Job) -> None:
    logger = get_run_logger()
    logger.info("Sources: %s", ", ".join(f"{n} {name}" for name, n in summary.row().items()))
    for note in summary.notes:
        logger.info("%s", visible(note))
    publish_table("ingest", f"Ingest into {job.request.store}", [summary.row()])
    if summary.rejections:
        rows = [{"source": name, "reason": reason} for name, reason in summary.rejections.items()]
        publish_table("rejections", "Sources that could not be read", rows[:_LISTED_REJECTIONS])
