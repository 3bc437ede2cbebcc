"""A digest as Markdown, in which the corpus's text stays text."""

from collections.abc import Mapping, Sequence
from typing import Any

from lmstore.display import markdown
from lmstore.monitoring.checks import Failure
from lmstore.monitoring.digest import Digest


def digest_page(digest: Digest | None, failures: Sequence[Failure], forced: bool) -> str:
    """The verdict, the figures, the new words, and the words and phrases that rose most."""
    if digest is None:
        return (
            "# No new text\n\nThis run neither added text to an existing store nor removed any.\n"
        )
    verdict = "failed its checks, and was " + ("forced" if forced else "not published")
    parts = [f"# The batch {verdict if failures else 'passed'}"]
    parts += [markdown(str(failure)) for failure in failures]
    parts.append(_table([{"figure": name, "value": each} for name, each in digest.row().items()]))
    if digest.new_words:
        parts += ["## The most frequent new words", _table(digest.new_words)]
    for n, kind in enumerate(("word", "phrase"), 1):
        rows = [
            {kind: row["text"], "count": row["count"], "expected": round(row["expected_count"], 1)}
            for row in digest.risen
            if row["n"] == n
        ]
        if rows:
            parts += [f"## The {kind}s that rose most", _table(rows)]
    return "\n\n".join(parts) + "\n"


def _table(rows: Sequence[Mapping[str, Any]]) -> str:
    lines = [[*rows[0]], ["---"] * len(rows[0]), *(map(markdown, row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
