"""The demo: its text, its pipeline file and the queries that it shows."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pydoc_data.topics import topics

from lmstore.errors import LmstoreError
from lmstore.report import is_a_page_of_ours
from lmstore.store import Store

TOUR = {
    "The corpus: Python's language reference": "from corpus_stats",
    "Trigram counts": "from trigrams where w1 != '<s>' order by count desc, w1, w2, w3 limit 5",
    "MLE: P(word | 'of the')": (
        "from mle where split = 'train' and n = 3 and context = 'of the' order by count "
        "desc, word limit 5"
    ),
    "Zipf table": "from zipf where split = 'all' limit 5",
    "Evaluation on test": """
        select n, smoothing, tokens, oov, cross_entropy, perplexity, perplexity_known
        from evaluation where split = 'test' and smoothing in ('mle', 'laplace', 'kneser_ney')
        order by n, perplexity desc""",
}


@contextmanager
def prepared_demo(store: Path) -> Iterator[tuple[Path, Path]]:
    """The pipeline file, and the report that it will write."""
    content = _topics_as_json_lines().encode()
    if store.exists():
        with Store(store) as existing:
            hashes = existing.sql("select distinct content_hash from sources").fetchall()
        if set(hashes) - {(hashlib.sha256(content).hexdigest(),)}:
            raise LmstoreError(
                f"{store} holds other text, and was left as it is: name a new store for the demo"
            )
    report = store.with_name(f"{store.name.removesuffix('.duckdb')}.html")
    if report.exists() and not is_a_page_of_ours(report):
        raise LmstoreError(
            f"the demo's report would overwrite {report}: give the store another name"
        )
    with tempfile.TemporaryDirectory(prefix="lmstore-") as folder:
        Path(folder, "python-reference.jsonl").write_bytes(content)
        store_path, report_path = (
            json.dumps(os.path.abspath(path), ensure_ascii=False) for path in (store, report)
        )
        pipeline = Path(folder, "demo.toml")
        pipeline.write_text(
            f"store = {store_path}\nreport = {report_path}\n"
            '[settings]\nno_punctuation = true\n[[sources]]\npath = "python-reference.jsonl"\n',
            "utf-8",
        )
        yield pipeline, report


def _topics_as_json_lines() -> str:
    """Topics overlap, and a paragraph counted twice would flatter every model."""
    seen: set[str] = set()
    lines = []
    for topic, text in sorted(topics.items()):
        paragraphs = dict.fromkeys(
            " ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", text)
        )
        if new := [paragraph for paragraph in paragraphs if paragraph not in seen]:
            seen.update(new)
            # Underlines and table rules are layout, not text.
            prose = re.sub(r"[-=*~+|]{3,}", " ", "\n\n".join(new))
            lines.append(json.dumps({"topic": topic, "text": prose}) + "\n")
    return "".join(lines)
