"""Reads the sources that a plan calls for, into batches of text."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from lmstore.errors import UnreadableSource
from lmstore.ingestion.plan import Arrival, Plan
from lmstore.ingestion.records import Records
from lmstore.readers.documents import Piece, read
from lmstore.readers.fields import FieldNames
from lmstore.readers.formats import format_named
from lmstore.runtime.arrays import Ints
from lmstore.runtime.budget import Budget
from lmstore.runtime.progress import progress
from lmstore.runtime.workspace import Held, Workspace
from lmstore.text.stream import END_OF_DOCUMENT

_MEMORY_PER_BYTE = 100
_MEMORY_PER_CHARACTER = 50
"""For text that cannot be cut, and is tokenized and counted in one piece."""
_SMALLEST_BATCH, _LARGEST_BATCH = 3_500_000, 12_000_000


@dataclass(frozen=True)
class TextBatch:
    text: bytes
    first_document: int
    annotated: bool


@dataclass
class _Unsent:
    """The text and the documents that the next batch will have."""

    annotated: bool
    texts: list[bytes] = field(default_factory=list)
    source_ids: list[int] = field(default_factory=list)
    metadata: list[str] = field(default_factory=list)
    records: list[pa.RecordBatch] = field(default_factory=list)
    size: int = 0


class Text:
    """New text, with its documents numbered from 0. All is known once `batches` has run out."""

    def __init__(self, plan: Plan, session: DuckDBPyConnection, workspace: Workspace) -> None:
        self._plan, self._workspace = plan, workspace
        self.documents: list[Held] = []
        """The source and metadata of every document in order, and any record's id and hash."""
        self.document_count = 0
        self.failures: dict[int, str] = {}
        """The reason for each source id that could not be read. Its documents must be left out."""
        self.bad_records: list[tuple[int, int, str]] = []
        """The source id, line and reason of each."""
        self.notes: Counter[str] = Counter()
        """Each with the number of sources that it is about."""
        self.records = Records(session, workspace)
        self.field_names = FieldNames(_stored_fields(session, plan))
        self._read_ahead: list[tuple[Held, int, bool]] | None = None

    def batches(self) -> Iterable[TextBatch]:
        if self._read_ahead is None:
            return self._read()
        return (TextBatch(held.read()[0][0].as_py(), *rest) for held, *rest in self._read_ahead)  # type: ignore[arg-type]

    def read_ahead(self) -> None:
        """Reads all now. Otherwise sources are read while they are tokenized, which is quicker."""
        self._read_ahead = [
            (
                self._workspace.hold(
                    pa.record_batch({"text": pa.array([each.text], pa.large_binary())})
                ),
                each.first_document,
                each.annotated,
            )
            for each in self._read()
        ]

    def source_ids(self) -> Ints:
        """That of each document."""
        parts = [held.read()["source_id"].to_numpy().copy() for held in self.documents]
        return np.concatenate([np.empty(0, np.int32), *parts])

    def _read(self) -> Iterator[TextBatch]:
        arrivals, unsent, done = self._plan.arrivals, _Unsent(False), 0
        total = sum(arrival.file.size for arrival in arrivals) or 1
        batch_size = _batch_size(total, self._workspace.budget)
        for arrival in arrivals:
            annotated = format_named(arrival.source.reading.format).annotated
            end = done + arrival.file.size
            for piece in self._pieces(arrival):
                # A batch ends only before a new piece, and a lone end mark stays with its text.
                is_full = unsent.size > batch_size and piece.text != END_OF_DOCUMENT
                if is_full or annotated != unsent.annotated:
                    yield from self._sent(unsent)
                    unsent = _Unsent(annotated)
                    progress("Reading", done / total)
                if piece.ids:
                    first = len(unsent.metadata)
                    piece, rows = self.records.changed(piece, arrival, self.document_count + first)
                    unsent.records.append(
                        rows.append_column("place", pa.array(np.arange(len(rows)) + first))
                    )
                unsent.texts.append(text := piece.text.encode(errors="replace"))
                unsent.source_ids += [arrival.source.source_id] * len(piece.metadata)
                unsent.metadata += piece.metadata
                unsent.size += len(text) + sum(map(len, piece.metadata))
                done = min(end, done + len(text))
            done = end
        yield from self._sent(unsent)

    def _sent(self, unsent: _Unsent) -> Iterator[TextBatch]:
        if not unsent.size:
            return
        batch = TextBatch(b"".join(unsent.texts), self.document_count, unsent.annotated)
        unsent.texts.clear()
        columns = {
            "source_id": np.array(unsent.source_ids, np.int32),
            "metadata": pa.array(unsent.metadata, pa.string()),
        }
        if self._plan.has_ids:
            columns |= Records.columns(unsent.records, len(unsent.metadata))
        self.documents.append(self._workspace.hold(pa.record_batch(columns)))
        self.document_count += len(unsent.metadata)
        yield batch

    def _pieces(self, arrival: Arrival) -> Iterator[Piece]:
        file, source = arrival.file, arrival.source
        notes, bad_records = set(), []
        longest = self._workspace.budget.memory // _MEMORY_PER_CHARACTER
        try:
            for piece in read(
                file.content,
                source.reading,
                self._plan.settings,
                source.path_fields,
                self.field_names,
            ):
                if len(piece.text) > longest:
                    raise UnreadableSource(
                        f"a paragraph, line or record of {len(piece.text):,} characters is over "
                        f"the limit of one for each {_MEMORY_PER_CHARACTER} bytes of --memory: "
                        "divide it, or raise --memory"
                    )
                notes.update(piece.notes)
                bad_records += piece.bad_records
                yield piece
            if file.has_changed():
                raise UnreadableSource(
                    "it changed while it was being read: ingest it when it is complete"
                )
        except UnreadableSource as error:
            self.failures[source.source_id] = str(error)
            yield Piece(END_OF_DOCUMENT, ["{}"])
        else:
            self.bad_records += [(source.source_id, *each) for each in bad_records]
            if notes:
                self.notes.update(sorted(notes))


def _stored_fields(session: DuckDBPyConnection, plan: Plan) -> list[str]:
    if not (header := plan.before.header):
        return []
    unlisted = "select distinct unnest(json_keys(metadata)) from published.lm_documents order by 1"
    query = unlisted if header.format_version < 3 else "from published.lm_field_names"
    return [name for (name,) in session.execute(query).fetchall()]


def _batch_size(total: int, budget: Budget) -> float:
    """Larger batches repeat less work on the same words, but take memory and idle some threads."""
    affordable = min(budget.memory / _MEMORY_PER_BYTE, total / 4) / budget.threads
    return min(max(affordable, _SMALLEST_BATCH), _LARGEST_BATCH)
