"""Records with ids. One replaces the stored record with its id, and an unchanged one is carried
over to its source's new version without being tokenized again."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection
from xxhash import xxh3_64_intdigest

from lmstore.ingestion.plan import Arrival
from lmstore.readers.documents import Piece
from lmstore.runtime.arrays import Ints, Keys
from lmstore.runtime.workspace import Held, Workspace
from lmstore.storage.bulk import insert
from lmstore.storage.upkeep import run_script
from lmstore.text.stream import END_OF_DOCUMENT

_COLUMNS = {"record_id": pa.string(), "record_hash": pa.uint64()}


class Records:
    def __init__(self, session: DuckDBPyConnection, workspace: Workspace) -> None:
        self._session, self._workspace = session, workspace
        self._carried: list[tuple[int, Held]] = []
        self._earlier: tuple[Arrival, Keys, Ints] | None = None

    def changed(self, piece: Piece, arrival: Arrival, first: int) -> tuple[Piece, pa.RecordBatch]:
        """The piece less its unchanged records, and the id and hash of each one left.

        `first` is the number that its first document would have among the new ones.
        """
        texts = piece.text.encode(errors="replace").split(END_OF_DOCUMENT.encode())[:-1]
        seeds = map(xxh3_64_intdigest, map(str.encode, piece.metadata))
        hashes = np.fromiter(map(xxh3_64_intdigest, texts, seeds), np.uint64, len(texts))
        rows = pa.record_batch([piece.ids, hashes], schema=pa.schema(_COLUMNS))
        stored_hashes, stored_ids = self._stored(arrival)
        if not len(stored_hashes):
            return piece, rows
        places = stored_hashes.searchsorted(hashes).clip(max=len(stored_hashes) - 1)
        is_new = stored_hashes.take(places) != hashes
        carried = {
            "document_id": stored_ids.take(places)[~is_new],
            "read_before": (first + np.cumsum(is_new))[~is_new],
        }
        self._carried.append(
            (arrival.source.source_id, self._workspace.hold(pa.record_batch(carried)))
        )
        text = END_OF_DOCUMENT.join([*map(bytes.decode, compress(texts, is_new)), ""])
        metadata = list(compress(piece.metadata, is_new))
        return replace(piece, text=text, metadata=metadata), rows.filter(is_new)

    @staticmethod
    def columns(parts: list[pa.RecordBatch], count: int) -> dict[str, pa.Array]:
        """For `count` documents, of which those at each part's `place` are records."""
        if not parts:
            return {name: pa.nulls(count, kind) for name, kind in _COLUMNS.items()}
        records, rows = pa.concat_batches(parts), np.full(count, -1)
        rows[records["place"].to_numpy()] = np.arange(len(records))
        return {name: records[name].take(pa.array(rows, mask=rows < 0)) for name in _COLUMNS}

    def replace_stored(
        self, connection: DuckDBPyConnection, failed: set[int], first_id: int
    ) -> None:
        """Fills the table `replaced`, once the new documents are stored, from `first_id` on."""
        connection.execute(
            f"set variable first_new = {first_id:d}; "
            "create temp table carried (document_id bigint, source_id integer, read_before bigint)"
        )
        for source_id, held in self._carried:
            if source_id not in failed:
                rows = held.read()
                carried = {
                    "document_id": rows["document_id"],
                    "source_id": pa.repeat(source_id, len(rows)),
                    "read_before": pc.add(rows["read_before"], first_id),
                }
                insert(connection, "carried", pa.table(carried))
        run_script(connection, "replace_records")

    def _stored(self, arrival: Arrival) -> tuple[Keys, Ints]:
        """The sorted hashes of the records in the version that it replaces, and their documents."""
        if not (self._earlier and self._earlier[0] is arrival):
            hashes = ids = np.empty(0, np.uint64)
            if arrival.had_ids:
                query = (
                    "select record_hash, document_id from published.lm_documents "
                    "where source_id = ? and record_hash is not null order by all"
                )
                hashes, ids = self._session.execute(query, [arrival.replaces]).fetchnumpy().values()
            self._earlier = arrival, hashes, ids
        return self._earlier[1:]
