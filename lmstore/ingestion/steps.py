"""The steps that change a store, in the order that they run."""

from dataclasses import replace
from datetime import UTC, datetime

from lmstore.errors import LmstoreError
from lmstore.ingestion.planning import Plan
from lmstore.ingestion.recognising import recognise_held_out
from lmstore.ingestion.recounting import forget_unused_words, remember_placements, update_counts
from lmstore.ingestion.tokenizing import Tokenized, tokenize_sources
from lmstore.ingestion.writing import NewSentences, write_catalog, write_documents
from lmstore.runtime.progress import repeatable
from lmstore.runtime.workspace import Workspace
from lmstore.schema import DEV, SPLITS, TEST, TRAIN
from lmstore.storage.connection import value
from lmstore.storage.draft import Draft


@repeatable
def read_and_tokenize(draft: Draft, plan: Plan, workspace: Workspace) -> Tokenized:
    text = tokenize_sources(plan, workspace)
    recognise_held_out(draft.connection, plan, text)
    for arrival in plan.arrivals:
        if reason := text.failures.get(arrival.source.source_id):
            plan.reject(arrival.source, reason)
        else:
            plan.accept(arrival)
    unfound = [each.name for each in plan.lost_held_out]
    if unfound and not text.failures and any(not each.source.named_split for each in plan.arrivals):
        plan.notes.append(
            f"the held-out file {unfound[0]} is gone: "
            "if it is among the new files, name it again with --dev or --test"
        )
    if books := text.with_licence - text.failures.keys():
        plan.notes.append(
            f"Project Gutenberg's licence header and footer were left out of {len(books)} source(s)"
        )
    if text.unspaced_words != "undecided":
        plan.settings = replace(plan.settings, unspaced_words=text.unspaced_words)
    if text.unspaced_words == "characters":
        plan.notes.append(
            "Chinese, Japanese and Thai are split into characters in this store. "
            "For dictionary words, install the 'asian' extra and build a new store"
        )
    return text


def start_draft(draft: Draft, plan: Plan, text: Tokenized) -> NewSentences:
    """Copies the store, and writes the sources, documents and words into the copy."""
    draft.begin(plan.settings.order)
    remember_placements(draft.connection)
    write_catalog(draft.connection, plan)
    new = write_documents(draft.connection, text, plan.settings, draft.budget.threads)
    if plan.before.settings is None and not value(
        draft.connection, "select sum(tokens) from lm_documents"
    ):
        raise LmstoreError(
            "the input holds no sentence, so no store was made: name files that have text"
        )
    return new


def count_ngrams(draft: Draft, plan: Plan, new: NewSentences, workspace: Workspace) -> int:
    """Writes the token stream, and brings the counts into line with it."""
    patched_tokens = update_counts(draft.connection, new, workspace)
    forget_unused_words(draft.connection)
    if repeats := value(draft.connection, "select count(*) from lm_documents where repeated"):
        plan.notes.append(f"{repeats} repeated document(s) are left out")
    named = {source.named_split for source in plan.sources.values()}
    for split in (DEV, TEST):
        if None in named and split in named and plan.settings.ratios[split]:
            plan.notes.append(
                f"{SPLITS[split]} holds only its named files; "
                f"its share of other text goes to {SPLITS[TRAIN]}"
            )
    return patched_tokens


def publish(draft: Draft, plan: Plan, started_at: datetime, patched_tokens: int) -> None:
    summary = plan.summary()
    seconds = (datetime.now(UTC) - started_at).total_seconds()
    counts = [summary.added, summary.replaced, summary.removed, summary.rejected]
    row = [
        plan.before.next_ingestion,
        started_at.replace(tzinfo=None),
        seconds,
        *counts,
        patched_tokens,
    ]
    draft.connection.execute("insert into lm_ingestions values (?, ?, ?, ?, ?, ?, ?, ?)", row)
    draft.publish()
