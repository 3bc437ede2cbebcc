"""Which records repeat a store's text: how much, the longest run, and where from."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from lmstore.errors import LmstoreError, UsageError, check_choice, check_range
from lmstore.filtering.chunks import Chunk, new_spool, with_distinct_names
from lmstore.filtering.matching import NO_WORD, Block, Search
from lmstore.filtering.reading import Reader, as_annotated
from lmstore.filtering.stream import held_out_passages, token_blocks
from lmstore.models.estimator import has_text
from lmstore.models.lexicon import Lexicon
from lmstore.runtime.arrays import Ints, flags, offsets_of
from lmstore.runtime.budget import Budget
from lmstore.runtime.workspace import map_in_threads
from lmstore.schema import SPLITS
from lmstore.settings import Settings
from lmstore.storage.bulk import register, stored_words
from lmstore.storage.connection import another_session
from lmstore.text import tokenizer

RESULTS = ("tokens", "matched_share", "longest_match", "source", "source_document_id")
_LONGEST_N = 1_000_000
_MEMORY_AT_REST = 200_000_000
_MEMORY_PER_TOKEN = 500
"""Sets how many of the records' tokens one pass looks for. If all match, they take half of this."""
_SOURCES = """
    select document_id, name
    from lm_documents join lm_sources using (source_id)
    semi join lm_matched using (document_id)
"""

_Tokenized = tuple[Chunk, Ints, Ints]
"""A chunk, its records' word ids with NO_WORD after each record, and their lengths with that."""


class Overlap:
    """Compares records with one split of a store, or with all of it."""

    def __init__(
        self, connection: DuckDBPyConnection, settings: Settings, budget: Budget, n: int
    ) -> None:
        check_range("n", n, 1, _LONGEST_N)
        self._connection, self._settings, self._budget, self._n = connection, settings, budget, n
        self._session = another_session(connection)
        self.records = self.matched = self.too_short = 0
        """How many records have been compared, have a match, and have no n-gram."""

    def of_records(self, reader: Reader, split: str | None = None) -> Iterator[Chunk]:
        split = self._checked(split or "all")
        ids = _WordIds(stored_words(self._session))

        def tokenized(chunk: Chunk) -> _Tokenized:
            settings = as_annotated(self._settings) if chunk.annotated else self._settings
            stream = tokenizer.tokenize(tokenizer.batch_of(chunk.texts.to_pylist()), settings)
            ends = stream.offsets.take(stream.documents.searchsorted(np.arange(len(chunk)) + 1))
            tokens = np.insert(ids.of(stream.types).take(stream.ids), ends, NO_WORD)
            return chunk, tokens, np.diff(ends, prepend=0) + 1

        chunks = with_distinct_names(reader.chunks(self._settings), RESULTS)
        return self._compared(map_in_threads(tokenized, chunks, self._budget.threads), split)

    def of_test(self, split: str | None = None) -> Iterator[Chunk]:
        """The store's own test text, against train unless another split is named."""
        if (split := self._checked(split or "train")) in ("test", "all"):
            raise UsageError(
                f"test would only be found in itself, in {split}: name a file to compare, or "
                "choose --split train or dev"
            )
        if not has_text(self._session, "test"):
            raise LmstoreError("there is no text in test: name a file to compare with the store")
        passages = held_out_passages(another_session(self._connection), self._settings)
        return self._compared(passages, split)

    def _checked(self, split: str) -> str:
        check_choice("split", split, [*SPLITS, "all"])
        if split != "all" and not has_text(self._session, split):
            raise LmstoreError(f"there is no text in {split}: choose another --split")
        return split

    def _compared(self, tokenized: Iterable[_Tokenized], split: str) -> Iterator[Chunk]:
        """As many records as memory allows are looked for in each pass over the store."""
        remaining = iter(tokenized)
        most = (self._budget.memory - _MEMORY_AT_REST) // _MEMORY_PER_TOKEN
        while True:
            with new_spool() as waiting:
                tokens, lengths, size = [], [], 0
                for chunk, own_tokens, own_lengths in remaining:
                    waiting.add(chunk.with_results({}))
                    tokens.append(own_tokens)
                    lengths.append(own_lengths)
                    if (size := size + len(own_tokens)) > most:
                        break
                if not tokens:
                    return
                blocks = token_blocks(self._session, split)
                results = self._results(np.concatenate(tokens), np.concatenate(lengths), blocks)
                bounds = pairwise(offsets_of(np.array([len(each) for each in lengths])).tolist())
                for chunk, (start, stop) in zip(waiting, bounds, strict=True):
                    # A slice would take its whole column with it into a spool.
                    rows = np.arange(start, stop)
                    yield chunk.with_results({k: v.take(rows) for k, v in results.items()})

    def _results(self, tokens: Ints, lengths: Ints, blocks: Iterable[Block]) -> dict[str, pa.Array]:
        found = Search(tokens, offsets_of(lengths), self._n).run(blocks, self._budget.threads)
        ngrams = lengths.astype(np.int64) - self._n
        documents = pa.array(found.documents, mask=found.longest == 0)
        register(self._session, "lm_matched", pa.table({"document_id": pc.unique(documents)}))
        ids, names = self._session.sql(_SOURCES).to_arrow_table().columns
        self.records += len(lengths)
        self.matched += int(np.count_nonzero(found.longest))
        self.too_short += int(np.count_nonzero(ngrams < 1))
        columns = (
            pa.array(lengths - 1, pa.int64()),
            pa.array(found.counts / np.maximum(ngrams, 1), mask=ngrams < 1),
            pa.array(found.longest),
            names.combine_chunks().take(pc.index_in(documents, ids)),
            documents,
        )
        return dict(zip(RESULTS, columns, strict=True))


class _WordIds:
    def __init__(self, words: pa.LargeStringArray) -> None:
        self._words = words.cast(pa.string())
        used = np.flatnonzero(flags(words.is_valid()))
        self._lexicon, places = Lexicon.of(self._words.take(used))
        self._ids = np.zeros(len(self._lexicon), np.int32)
        self._ids[places] = used

    def of(self, words: pa.StringArray) -> Ints:
        """Each word's id in the store, or NO_WORD."""
        ids = self._ids.take(self._lexicon.ids_of(words))
        is_same = pc.equal(self._words.take(ids), words).fill_null(False)
        return np.where(flags(is_same), ids, NO_WORD)
