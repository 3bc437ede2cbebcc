"""Sparse matrices with a column for each word of the vocabulary."""

import numpy as np
from duckdb import DuckDBPyConnection
from scipy.sparse import csr_matrix

from lmstore.errors import check_choice

_WEIGHTINGS = {"count": "count", "presence": "1::bigint", "tf_idf": "tf_idf"}

Matrix = tuple[csr_matrix, list[str]]


def bag_of_words(session: DuckDBPyConnection, weighting: str) -> Matrix:
    check_choice("weighting", weighting, _WEIGHTINGS)
    relation = "lm_document_vectors" if weighting == "tf_idf" else "lm_document_counts"
    document_ids, word_ids, weights = _columns(
        session, f"select document_id, word_id, {_WEIGHTINGS[weighting]} from {relation}('all')"
    )
    [documents] = _columns(session, "select document_id from documents order by document_id")
    vocabulary_ids, words = _columns(
        session, "select word_id, word from lm_word_counts() where split = 'all' order by word"
    )
    dimensions = np.zeros(vocabulary_ids.max(initial=0) + 1, np.int32)
    dimensions[vocabulary_ids] = np.arange(len(words))
    places = np.searchsorted(documents, document_ids), dimensions[word_ids]
    return csr_matrix((weights, places), (len(documents), len(words))), words.tolist()


def one_hot(session: DuckDBPyConnection, tokens: list[str]) -> Matrix:
    [words] = _columns(session, "select word from vocabulary order by dimension")
    rows, dimensions = _columns(
        session,
        "select position - 1, dimension from one_hot(?) where dimension is not null",
        tokens,
    )
    ones = np.ones(len(rows), int)
    return csr_matrix((ones, (rows, dimensions)), (len(tokens), len(words))), words.tolist()


def _columns(session: DuckDBPyConnection, query: str, *parameters: object) -> list[np.ndarray]:
    return list(session.sql(query, params=parameters or None).fetchnumpy().values())
