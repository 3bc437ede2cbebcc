"""Questions about a corpus. Each answer is a DuckDB relation."""

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from lmstore.analytics.arguments import (
    limit_sql,
    list_sql,
    pattern_tokens,
    phrase_tokens,
    split_sql,
    stop_words_sql,
)
from lmstore.analytics.fields import Grouping, check_field
from lmstore.analytics.passages import Search, passages
from lmstore.analytics.top import top_query
from lmstore.analytics.trends import COLUMNS, measure_trend
from lmstore.errors import LmstoreError, UsageError, check_choice, check_range
from lmstore.settings import Settings
from lmstore.storage.connection import literal, value

if TYPE_CHECKING:
    from lmstore.analytics.matrices import Matrix

MEASURES = ("log_likelihood", "pmi", "t_score", "dice")
MOST_SKIP_PATTERNS = 1_000


class Corpus:
    r"""The analytics of one session on a store. Make one for each thread: it keeps no other state.

    Limits are numbers of rows, and None is no limit. A split may be `all`. In a phrase or a
    pattern, * stands for a word or a part of one, and \* for a star.
    """

    def __init__(
        self, session: DuckDBPyConnection, settings: Settings, path: str | os.PathLike[str]
    ) -> None:
        self.connection, self.settings, self.path = session, settings, Path(path)

    def __repr__(self) -> str:
        return f"<Corpus of {self.path}>"

    def stats(self) -> DuckDBPyRelation:
        """Each split's documents, sentences, tokens, types and entropy."""
        return self.connection.sql("from corpus_stats")

    def zipf(self, split: str = "all", limit: int | None = None) -> DuckDBPyRelation:
        """The words by rank."""
        return self._rows(f"from zipf where split = {split_sql(split)} order by rank", limit)

    def zipf_fit(self, split: str = "all") -> DuckDBPyRelation:
        """Maximum-likelihood fits of Zipf-Mandelbrot's law and of Zipf's."""
        return self._rows(f"from fit_zipf({split_sql(split)})")

    def long_tail(self, split: str = "all") -> DuckDBPyRelation:
        """The share of types seen once, and how many types cover 50, 90 and 99% of the tokens."""
        return self._rows(f"from long_tail where split = {split_sql(split)}")

    def frequency_spectrum(self, split: str = "all", limit: int | None = None) -> DuckDBPyRelation:
        """How many types have each count."""
        return self._rows(
            f"from frequency_spectrum where split = {split_sql(split)} order by count", limit
        )

    def vocabulary_growth(self, split: str = "all") -> DuckDBPyRelation:
        """Types against tokens read, with a fit of Heaps' law."""
        return self._rows(f"from vocabulary_growth({split_sql(split)})")

    def top(
        self,
        n: int | str | None = None,
        pattern: str | None = None,
        split: str = "all",
        limit: int | None = 20,
        markers: bool = False,
        stop_words: Iterable[str] | None = None,
    ) -> DuckDBPyRelation:
        """The commonest n-grams, as in `top(2)`, or those that fit a pattern: `top("of the *")`.

        No wildcard matches a stop word, nor <s> or </s> without `markers`.
        """
        if isinstance(n, str):
            if pattern is not None:
                raise UsageError(f"give one pattern, not both {n!r} and {pattern!r}")
            n, pattern = None, n
        tokens = pattern_tokens(pattern, self.settings) if pattern else []
        if tokens and n not in (None, len(tokens)):
            raise UsageError(f"the pattern has {len(tokens)} tokens, but n is {n}: leave n out")
        n = len(tokens) or (1 if n is None else n)
        check_range("n", n, 1)
        if n > self.settings.order:
            raise LmstoreError(
                f"the store has order {self.settings.order}, so it has no {n}-grams: "
                f"use `concordance`, or `lmstore derive` a store with --order {n}"
            )
        split_sql(split)
        stopped = None if stop_words is None else stop_words_sql(stop_words, self.settings)
        query = top_query(tokens or ["*"] * n, split, limit_sql(limit), markers, stopped)
        return self._rows(query, limit)

    def collocations(
        self,
        measure: str = "log_likelihood",
        min_count: int = 1,
        split: str = "all",
        limit: int | None = 20,
        *,
        word: str | None = None,
        window: int = 5,
        ignore_case: bool = False,
        stop_words: Iterable[str] | None = None,
    ) -> DuckDBPyRelation:
        """Pairs of neighbouring words by their association. With `word`, its `collocates`."""
        if word is not None:
            return self.collocates(
                word, window, measure, min_count, ignore_case, split, limit, stop_words
            )
        if self.settings.order < 2:
            raise LmstoreError(
                "collocations need bigrams, and the store has order 1: ingest with --order 2, "
                "or name a word"
            )
        pairs = f"collocations_in({split_sql(split)})"
        return self._associated(pairs, ["w1", "w2"], measure, min_count, stop_words, limit)

    def collocates(
        self,
        phrase: str,
        window: int = 5,
        measure: str = "log_likelihood",
        min_count: int = 1,
        ignore_case: bool = False,
        split: str = "all",
        limit: int | None = 20,
        stop_words: Iterable[str] | None = None,
    ) -> DuckDBPyRelation:
        """The words within `window` tokens of a word or phrase, by their association with it."""
        check_range("window", window, 1, 100)
        neighbours = (
            f"collocates({list_sql(phrase_tokens(phrase, self.settings))}, {window}, "
            f"{bool(ignore_case)}, {split_sql(split)}, wildcards := true)"
        )
        return self._associated(neighbours, ["word"], measure, min_count, stop_words, limit)

    def concordance(
        self,
        phrase: str,
        window: int = 5,
        ignore_case: bool = False,
        split: str = "all",
        limit: int | None = None,
    ) -> DuckDBPyRelation:
        """Each occurrence of a phrase, with `window` tokens of its sentence on each side."""
        search = Search(phrase_tokens(phrase, self.settings), ignore_case, split)
        return passages(self.connection, search, window, limit)

    def trend(
        self,
        phrases: str | Sequence[str],
        by: str,
        ignore_case: bool = True,
        smooth: int = 0,
        split: str = "all",
        per: str | None = None,
        date_format: str | None = None,
    ) -> DuckDBPyRelation:
        """Each phrase's frequency at each value of a metadata field.

        `smooth` is how many values on each side the moving average takes in. `per` groups dates by
        day, month or year, and `date_format`, such as %d/%m/%Y, says how they are written.
        """
        grouping = Grouping(by, per, date_format)
        trend = measure_trend(
            self.connection, self.settings, phrases, grouping, ignore_case, smooth, split
        )
        return self.connection.from_arrow(trend.rows.select(COLUMNS))

    def keywords(
        self,
        field: str,
        pattern: str,
        against: str = "*",
        split: str = "all",
        limit: int | None = 20,
    ) -> DuckDBPyRelation:
        """The words typical of the documents whose field matches a glob pattern."""
        check_field(self.connection, field)
        call = (
            f"keywords({literal(field)}, {literal(pattern)}, against := {literal(against)}, split "
            f":= {split_sql(split)})"
        )
        rows = self._rows(f"from {call}", limit).to_arrow_table()
        if not len(rows):
            raise LmstoreError(
                f"{field} = {pattern} does not divide the text into two groups: "
                "the documents view shows the values"
            )
        return self.connection.from_arrow(rows)

    def skipgrams(
        self, n: int = 2, k: int = 1, split: str = "all", limit: int | None = 20
    ) -> DuckDBPyRelation:
        """The commonest sequences of n words of a sentence that skip at most k words in all."""
        check_range("n", n, 1, 10)
        check_range("k", k, 0, 10)
        if (patterns := math.comb(n - 1 + k, k)) > MOST_SKIP_PATTERNS:
            raise UsageError(
                f"n = {n} and k = {k} give {patterns:,} skip-grams at every token, and the limit "
                f"is {MOST_SKIP_PATTERNS:,}: lower n or k"
            )
        return self._rows(f"from skipgrams({n}, {k}, {split_sql(split)}, {limit_sql(limit)})")

    def similar_words(
        self,
        word: str,
        window: int = 2,
        min_count: int | None = None,
        split: str = "all",
        limit: int | None = 20,
    ) -> DuckDBPyRelation:
        """The words that are used like this one, by the cosine of their positive PMI."""
        check_range("window", window, 1, 100)
        tokens = self.tokenize(word)
        known = (
            f"select count(*) from lm_word_counts() where split = {split_sql(split)} and word = ?"
        )
        if len(tokens) != 1 or not value(self.connection, known, tokens):
            raise LmstoreError(
                f"{word!r} is not a word of this store: `lmstore top` lists those that are"
            )
        if min_count is not None:
            check_range("min_count", min_count, 1)
        arguments = f"{literal(tokens[0])}, {window}, {min_count or 'null'}, {split_sql(split)}"
        return self._rows(f"from similar_words({arguments})", limit)

    def similar_documents(
        self, document: int | str, split: str = "all", limit: int | None = 20
    ) -> DuckDBPyRelation:
        """The documents most like one, by TF-IDF. `document` is its document_id or its source."""
        query = (
            "select document_id from documents where $1 in (document_id::varchar, source) or "
            "ends_with(source, '/' || $1) limit 2"
        )
        found = self.connection.execute(query, [str(document)]).fetchall()
        if len(found) != 1:
            raise LmstoreError(
                f"{'several documents match' if found else 'no document matches'} {document!r}: "
                "give a document_id from the documents view"
            )
        return self._rows(f"from similar_documents({found[0][0]}, {split_sql(split)})", limit)

    def bag_of_words(self, weighting: str = "count") -> "Matrix":
        """A row for each document, by document_id, and a column for each word of the vocabulary."""
        from lmstore.analytics.matrices import bag_of_words

        return bag_of_words(self.connection, weighting)

    def one_hot(self, text: str) -> "Matrix":
        """A row for each token of the text, with the columns of `bag_of_words`."""
        from lmstore.analytics.matrices import one_hot

        return one_hot(self.connection, self.tokenize(text))

    def tokenize(self, text: str) -> list[str]:
        """The tokens that the store's settings make of a text."""
        from lmstore.text.tokenizer import tokens_of

        return [token for sentence in tokens_of(text, self.settings) for token in sentence]

    def _associated(
        self,
        relation: str,
        word_columns: list[str],
        measure: str,
        min_count: int,
        stop_words: Iterable[str] | None,
        limit: int | None,
    ) -> DuckDBPyRelation:
        check_choice("measure", measure, MEASURES)
        check_range("min_count", min_count, 1)
        conditions = [f"count >= {min_count}"]
        if stop_words is not None:
            stopped = stop_words_sql(stop_words, self.settings)
            conditions += [f"{name} not in (select word {stopped})" for name in word_columns]
        return self._rows(
            f"from {relation} where {' and '.join(conditions)} "
            f"order by {measure} desc, {', '.join(word_columns)}",
            limit,
        )

    def _rows(self, query: str, limit: int | None = None) -> DuckDBPyRelation:
        return self.connection.sql(query if limit is None else f"{query} limit {limit_sql(limit)}")
