"""Finds the sentences and tokens of new text, in batches."""

from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from lmstore.ingestion.reading import Text, TextBatch
from lmstore.runtime.arrays import as_lists
from lmstore.runtime.workspace import Held, Workspace
from lmstore.settings import Settings
from lmstore.text.hashing import hash_sentences, hash_words
from lmstore.text.stream import Stream
from lmstore.text.tokenizer import tokenize


@dataclass
class Tokenized:
    text: Text
    batches: list[tuple[Held, Held]]
    """Each batch's words, and its sentences as places in those words."""


def tokenize_text(text: Text, settings: Settings, workspace: Workspace) -> Tokenized:
    results = workspace.map(partial(tokenize_batch, settings), text.batches())
    return Tokenized(
        text, [(workspace.hold(words), workspace.hold(rows)) for words, rows in results]
    )


def tokenize_batch(settings: Settings, batch: TextBatch) -> tuple[pa.RecordBatch, pa.RecordBatch]:
    stream = tokenize(batch.text, settings, batch.annotated)
    return words_and_sentences(stream, batch.first_document)


def words_and_sentences(
    stream: Stream, first_document: int
) -> tuple[pa.RecordBatch, pa.RecordBatch]:
    word_ids = as_lists(stream.ids, stream.offsets)
    sentences = {
        "document": stream.documents + first_document,
        "hash": hash_sentences(hash_words(stream.types), word_ids),
        "word_ids": word_ids,
    }
    return pa.record_batch({"word": stream.types}), pa.record_batch(sentences)
