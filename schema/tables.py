"""The tables behind the views. Their names start with `lm_`, which leaves the rest to analysts.

No table declares a key: DuckDB would build an index for it that outweighs the data.

An older store is brought up to date by adding what it lacks. So a new column goes last, and NULL in
it must mean what its absence meant.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    Integer,
    MetaData,
    String,
    Table,
)
from sqlalchemy.types import TypeEngine, UserDefinedType

from .tally import BY_SPLIT, word_columns


class Native(UserDefinedType[Any]):
    """A DuckDB type that SQLAlchemy has no name for."""

    cache_ok = True

    def __init__(self, name: str) -> None:
        self.name = name

    def get_col_spec(self, **_: object) -> str:
        return self.name


SplitId = Native("UTINYINT")
Runs = Native("INTEGER USING COMPRESSION rle")
"""For the column that counts are sorted by. Naming the compression saves DuckDB trying each."""
Packed = Native("INTEGER USING COMPRESSION bitpacking")
Count = Native("UINTEGER USING COMPRESSION bitpacking")
OftenZero = Native("UINTEGER")
Plain = Native("VARCHAR USING COMPRESSION uncompressed")
Bytes = Native("BLOB")
Hash = Native("UBIGINT USING COMPRESSION uncompressed")
Columns = dict[str, type[TypeEngine[Any]] | Native]


_metadata = MetaData()


def _table(name: str, comment: str, /, **columns: type[TypeEngine[Any]] | Native) -> Table:
    return Table(name, _metadata, *(Column(*each) for each in columns.items()), comment=comment)


settings = _table(
    "lm_settings",
    "One row per setting. Those named lm_ are the store's own notes.",
    name=String,
    value=String,
)
words = _table("lm_words", "One row per word or marker.", word_id=Integer, word=Plain)
sources = _table(
    "lm_sources",
    "One row per version of a source. A retired one has left the counts and views.",
    source_id=Integer,
    name=String,
    relative_path=Bytes,
    absolute_path=Bytes,
    stamp=String,
    content_hash=String,
    read_options=String,
    named_split=SplitId,
    dedupe=Boolean,
    superseded=Boolean,
    ingestion_id=Integer,
    retired_in=Integer,
)
_document: Columns = {
    "document_id": BigInteger,
    "source_id": Integer,
    "sentences": BigInteger,
    "tokens": BigInteger,
    "token_hash": Hash,
    "repeated": Boolean,
    "metadata": JSON,
    "record_id": Plain,
    "record_hash": Hash,
    # These two are set only where they differ from the source's.
    "named_split": SplitId,
    "ingestion_id": Integer,
}
_place: Columns = {"document_id": BigInteger, "position": Integer}
_sentence: Columns = {**_place, "hashed_split": SplitId, "word_ids": Native("INTEGER[]")}
documents = _table(
    "lm_documents",
    "One row per document. A repeated one, or an outdated record, does not count.",
    **_document,
)
sentences = _table(
    "lm_sentences", "The token stream: one row per sentence, without markers.", **_sentence
)
kept_documents = _table(
    "lm_kept_documents", "One row per document that only a recorded run has.", **_document
)
kept_sentences = _table("lm_kept_sentences", "The sentences of those documents.", **_sentence)
withheld = _table(
    "lm_withheld",
    "One row per sentence that would go to train by hash, and that a held-out document has.",
    **_place,
    tokens=Integer,
    held_out_document_id=BigInteger,
)
field_names = _table(
    "lm_field_names", "One row per metadata field, in its one spelling.", name=String
)
count_classes = _table(
    "lm_count_classes",
    "One row per order and kind of count: how many n-grams have count 1 to 6 in train.",
    length=Integer,
    adjusted=Boolean,
    **{f"n{count}": BigInteger for count in range(1, 7)},
)
ingestions = _table(
    "lm_ingestions",
    "One row per ingest that changed the store.",
    ingestion_id=Integer,
    started_at=DateTime,
    seconds=Double,
    added=Integer,
    replaced=Integer,
    removed=Integer,
    rejected=Integer,
    patched_tokens=BigInteger,
)
rejections = _table(
    "lm_rejections",
    "One row per source that could not be read at its last try.",
    name=String,
    relative_path=Bytes,
    absolute_path=Bytes,
    named_split=SplitId,
    content_hash=String,
    reason=String,
)
named_folders = _table(
    "lm_named_folders",
    "One row per folder that was named for a split, which the files that join it then share.",
    relative_path=Bytes,
    named_split=SplitId,
    absolute_path=Bytes,
    pattern=String,
    inode=String,
)
bad_records = _table(
    "lm_bad_records",
    "One row per malformed record that was skipped in a stored source.",
    source_id=Integer,
    line=BigInteger,
    reason=String,
)
batches = _table(
    "lm_batches",
    "One row per pipeline run that changed the text of an existing store.",
    ingestion_id=Integer,
    documents=BigInteger,
    tokens=BigInteger,
    removed_documents=BigInteger,
    removed_tokens=BigInteger,
    new_types=BigInteger,
    oov_rate=Double,
    perplexity=Double,
    expected_perplexity=Double,
)
new_words = _table(
    "lm_new_words",
    "One row per word that such a run brought in.",
    ingestion_id=Integer,
    word_id=Integer,
    count=BigInteger,
)
runs = _table(
    "lm_runs",
    "One row per experiment run.",
    run_id=Integer,
    name=String,
    signature=String,
    started_at=DateTime,
    seconds=Double,
    seed=BigInteger,
    config=JSON,
    settings=JSON,
    sources=JSON,
    versions=JSON,
    ended_by=String,
)
run_documents = _table(
    "lm_run_documents",
    "One row per run and range of documents that it used, with their splits.",
    run_id=Integer,
    first_id=BigInteger,
    last_id=BigInteger,
    splits=Native("UTINYINT[]"),
)
run_withheld = _table(
    "lm_run_withheld", "The rows of lm_withheld that each run saw.", run_id=Integer, **_place
)
results = _table(
    "lm_results",
    "One row per score of an experiment run.",
    run_id=Integer,
    fold=Integer,
    train_share=Double,
    vocabulary=String,
    vocabulary_size=BigInteger,
    chosen=Boolean,
    split=String,
    n=Integer,
    smoothing=String,
    parameters=JSON,
    sentences=BigInteger,
    tokens=BigInteger,
    oov=BigInteger,
    zero_probability=BigInteger,
    log2_likelihood=Double,
    cross_entropy=Double,
    perplexity=Double,
    perplexity_known=Double,
    note=String,
    perplexity_low=Double,
    perplexity_high=Double,
    difference=Double,
    difference_low=Double,
    difference_high=Double,
    seen_in_train=Double,
)


def tables_of(order: int) -> dict[str, Table]:
    """Every table of a store of this order, by name."""
    counting = MetaData()
    for suffix, (n, counts) in BY_SPLIT.tables(order).items():
        Table(
            f"lm_counts_{suffix}",
            counting,
            *(Column(word, Runs if word == f"w{n - 1}" else Packed) for word in word_columns(n)),
            *(Column(count, OftenZero if count == "dev_count" else Count) for count in counts),
            comment="One row per n-gram. Its continuation count is of the words before it in train."
            if counts
            else "One row per n-gram that occurs once, in train.",
        )
    return {**_metadata.tables, **counting.tables}
