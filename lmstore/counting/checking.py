"""Verifies a store against a fresh count of its own token stream."""

from duckdb import DuckDBPyConnection

from lmstore.counting.tables import count_temporarily, sentences_in
from lmstore.runtime.budget import Budget
from lmstore.runtime.workspace import temporary_workspace
from lmstore.schema.tally import BY_SPLIT, word_columns
from lmstore.storage.connection import value

_FAULTS = {
    "sentences hold a word id that has no word": """
        from (select distinct unnest(word_ids) as word_id from lm_sentences)
        anti join (from lm_words where word is not null) using (word_id)""",
    "a word is stored twice": (
        "select word from lm_words where word is not null group by word having count(*) > 1"
    ),
    "documents have no source": "from lm_documents anti join lm_sources using (source_id)",
    "documents disagree with their sentences": """
        from lm_documents
        full join (
            select document_id, count(*) as found, sum(len(word_ids)) as found_tokens
            from lm_sentences group by all
        ) using (document_id)
        where sentences is distinct from coalesce(found, 0)
            or tokens is distinct from coalesce(found_tokens, 0)""",
    "the counts of counts are stale": "(from lm_classify_counts()) except (from lm_count_classes)",
}


def problems(session: DuckDBPyConnection, order: int, budget: Budget) -> list[str]:
    found = [fault for fault, rows in _FAULTS.items() if value(session, f"select exists ({rows})")]
    if found:
        return found
    with temporary_workspace(budget) as workspace:
        sentences = sentences_in(session, "lm_stream('all')")
        count_temporarily(session, "recounted", sentences, order, workspace)
    for n in range(1, order + 1):
        # A sum of row hashes compares the tables without sorting or joining them.
        columns = ", ".join(word_columns(n) + BY_SPLIT.count_columns(n, order))
        stored, recounted = (
            value(session, f"select (count(*), sum(hash({columns}))) from {table}_{n}")
            for table in ("lm_counts", "recounted")
        )
        if stored != recounted:
            found.append(f"the {n}-gram counts differ from a recount")
    return found
