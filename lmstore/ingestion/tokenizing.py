"""Reads the sources that a plan calls for, and tokenizes them in batches."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa

from lmstore.errors import UnreadableSource
from lmstore.ingestion.listing import UNSETTLED, Found, size_in, stamp_of
from lmstore.ingestion.planning import Arrival, Plan
from lmstore.readers.documents import Piece, read
from lmstore.runtime.arrays import Ints, as_lists
from lmstore.runtime.budget import Budget
from lmstore.runtime.progress import progress
from lmstore.runtime.workspace import Held, Workspace
from lmstore.settings import Settings
from lmstore.text.hashing import hash_sentences, hash_words
from lmstore.text.stream import END_OF_DOCUMENT
from lmstore.text.tokenizer import tokenize

_MEMORY_PER_BYTE = 100
_SMALLEST_BATCH, _LARGEST_BATCH = 3_500_000, 12_000_000


@dataclass(frozen=True)
class TextBatch:
    text: bytes
    first_document: int
    annotated: bool


@dataclass
class Tokenized:
    """New text. Documents are numbered from 0, and each batch has word ids of its own."""

    batches: list[tuple[Held, Held]] = field(default_factory=list)
    """Each batch's words, and its sentences."""
    documents: list[Held] = field(default_factory=list)
    """The source and metadata of every document, in order."""
    document_count: int = 0
    failures: dict[int, str] = field(default_factory=dict)
    """The reason for each source id that could not be read. Its documents must be left out."""
    with_licence: set[int] = field(default_factory=set)
    unspaced_words: str = "undecided"

    def source_ids(self) -> Ints:
        """That of each document."""
        parts = [held.read()["source_id"].to_numpy().copy() for held in self.documents]
        return np.concatenate([np.empty(0, np.int32), *parts])


def tokenize_sources(plan: Plan, workspace: Workspace) -> Tokenized:
    result = Tokenized()
    text_batches = _text_batches(plan, result, workspace)
    # A first text without spaces decides the method, so batches report what they met.
    for words, sentences, method in workspace.map(
        partial(tokenize_batch, plan.settings), text_batches
    ):
        result.batches.append((workspace.hold(words), workspace.hold(sentences)))
        if method != "undecided":
            result.unspaced_words = method
    return result


def tokenize_batch(
    settings: Settings, batch: TextBatch
) -> tuple[pa.RecordBatch, pa.RecordBatch, str]:
    stream, settings = tokenize(batch.text, settings, batch.annotated)
    word_ids = as_lists(stream.ids, stream.offsets)
    sentences = {
        "document": stream.documents + batch.first_document,
        "hash": hash_sentences(hash_words(stream.types), word_ids),
        "word_ids": word_ids,
    }
    return (
        pa.record_batch({"word": stream.types}),
        pa.record_batch(sentences),
        settings.unspaced_words,
    )


def _text_batches(plan: Plan, result: Tokenized, workspace: Workspace) -> Iterator[TextBatch]:
    texts: list[bytes] = []
    source_ids: list[int] = []
    metadata: list[str] = []
    size, annotated = 0, False

    def full_batch() -> TextBatch:
        batch = TextBatch(b"".join(texts), result.document_count, annotated)
        documents = {
            "source_id": np.array(source_ids, np.int32),
            "metadata": pa.array(metadata, pa.string()),
        }
        result.documents.append(workspace.hold(pa.record_batch(documents)))
        result.document_count += len(metadata)
        for collected in (texts, source_ids, metadata):
            collected.clear()
        return batch

    sizes = [size_in(arrival.file.stamp) for arrival in plan.arrivals]
    total, done = sum(sizes) or 1, 0
    batch_size = _batch_size(total, workspace.budget)
    for arrival, file_size in zip(plan.arrivals, sizes, strict=True):
        is_treebank = arrival.source.reading.format == "conllu"
        if texts and is_treebank != annotated:
            yield full_batch()
            size = 0
        annotated, end = is_treebank, done + file_size
        for piece in _pieces(arrival, plan.settings, result):
            # A batch ends only before a new piece, and a lone end mark stays with its text.
            if size > batch_size and piece.text != END_OF_DOCUMENT:
                yield full_batch()
                size = 0
                progress("Reading", done / total)
            texts.append(piece.text.encode(errors="replace"))
            source_ids += [arrival.source.source_id] * len(piece.metadata)
            metadata += piece.metadata
            size += len(texts[-1]) + sum(map(len, piece.metadata))
            done = min(end, done + len(texts[-1]))
        done = end
    if texts:
        yield full_batch()


def _batch_size(total: int, budget: Budget) -> float:
    """Larger batches repeat less work on the same words, but take memory and idle some threads."""
    affordable = min(budget.memory / _MEMORY_PER_BYTE, total / 4) / budget.threads
    return min(max(affordable, _SMALLEST_BATCH), _LARGEST_BATCH)


def _pieces(arrival: Arrival, settings: Settings, result: Tokenized) -> Iterator[Piece]:
    file, source = arrival.file, arrival.source
    try:
        for piece in read(file.path, source.reading, settings, source.path_fields):
            if piece.had_licence:
                result.with_licence.add(source.source_id)
            yield piece
        if _has_changed(file):
            raise UnreadableSource(
                "it changed while it was being read: ingest it when it is complete"
            )
    except UnreadableSource as error:
        result.failures[source.source_id] = str(error)
        yield Piece(END_OF_DOCUMENT, ["{}"])


def _has_changed(file: Found) -> bool:
    try:
        if stamp_of(os.stat(file.path)) == file.stamp.removeprefix(UNSETTLED):
            return False
    except OSError:
        return True
    return replace(file, content_hash="").hashed() != file.content_hash
