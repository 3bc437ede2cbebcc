"""Questions about a corpus. Each answer is a DuckDB relation."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from lmstore.analytics.top import pattern_tokens, top_query
from lmstore.errors import LmstoreError, UsageError, check_choice, check_range, choices_hint
from lmstore.schema import SPLITS
from lmstore.settings import Settings
from lmstore.storage.connection import literal, value

if TYPE_CHECKING:
    from lmstore.analytics.matrices import Matrix

MEASURES = ("log_likelihood", "pmi", "t_score", "dice")


class Corpus:
    """Limits are numbers of rows, and None is no limit. A split may be `all`."""

    connection: DuckDBPyConnection
    settings: Settings

    def stats(self) -> DuckDBPyRelation:
        return self.connection.sql("from corpus_stats")

    def zipf(self, split: str = "all", limit: int | None = None) -> DuckDBPyRelation:
        return self._rows(f"from zipf where split = {_split(split)} order by rank", limit)

    def zipf_fit(self, split: str = "all") -> DuckDBPyRelation:
        return self._rows(f"from fit_zipf({_split(split)})")

    def long_tail(self, split: str = "all") -> DuckDBPyRelation:
        return self._rows(f"from long_tail where split = {_split(split)}")

    def frequency_spectrum(self, split: str = "all", limit: int | None = None) -> DuckDBPyRelation:
        return self._rows(
            f"from frequency_spectrum where split = {_split(split)} order by count", limit
        )

    def vocabulary_growth(self, split: str = "all") -> DuckDBPyRelation:
        return self._rows(f"from vocabulary_growth({_split(split)})")

    def top(
        self,
        n: int | None = None,
        pattern: str | None = None,
        split: str = "all",
        limit: int | None = 20,
        markers: bool = False,
    ) -> DuckDBPyRelation:
        """The commonest n-grams. In a pattern, * stands for a word or a part of one."""
        tokens = pattern_tokens(pattern, self.settings) if pattern else []
        if tokens and n not in (None, len(tokens)):
            raise UsageError(f"the pattern has {len(tokens)} tokens, but n is {n}: leave n out")
        n = len(tokens) or (1 if n is None else n)
        check_range("n", n, 1)
        if n > self.settings.order:
            raise LmstoreError(
                f"the store has order {self.settings.order}, so it has no {n}-grams: "
                f"use `concordance`, or ingest with --order {n}"
            )
        _split(split)
        return self._rows(top_query(tokens or ["*"] * n, split, _limit(limit), markers), limit)

    def collocations(
        self,
        measure: str = "log_likelihood",
        min_count: int = 1,
        split: str = "all",
        limit: int | None = 20,
    ) -> DuckDBPyRelation:
        check_choice("measure", measure, MEASURES)
        check_range("min_count", min_count, 1)
        if self.settings.order < 2:
            raise LmstoreError(
                "collocations need bigrams, and the store has order 1: ingest with --order 2"
            )
        return self._rows(
            f"from collocations_in({_split(split)}) where count >= {min_count} order by "
            f"{measure} desc, w1, w2",
            limit,
        )

    def concordance(
        self,
        phrase: str,
        window: int = 5,
        ignore_case: bool = False,
        split: str = "all",
        limit: int | None = None,
    ) -> DuckDBPyRelation:
        check_range("window", window, 0, 10_000)
        options = f"width := {window}, ignore_case := {bool(ignore_case)}, split := {_split(split)}"
        return self._rows(
            f"from concordance({self._phrase(phrase)}, {options}, at_most := {_limit(limit)})"
        )

    def trend(
        self,
        phrases: str | Sequence[str],
        by: str,
        ignore_case: bool = True,
        smooth: int = 0,
        split: str = "all",
    ) -> DuckDBPyRelation:
        """`smooth` is how many values on each side the moving average takes in."""
        check_range("smooth", smooth, 0)
        self._check_field(by)
        listed = ", ".join(map(self._phrase, [phrases] if isinstance(phrases, str) else phrases))
        options = (
            f"ignore_case := {bool(ignore_case)}, smooth := {smooth}, split := {_split(split)}"
        )
        return self._rows(f"from trend([{listed}], {literal(by)}, {options})")

    def keywords(
        self,
        field: str,
        pattern: str,
        against: str = "*",
        split: str = "all",
        limit: int | None = 20,
    ) -> DuckDBPyRelation:
        """The words typical of the documents whose field matches a glob pattern."""
        self._check_field(field)
        call = (
            f"keywords({literal(field)}, {literal(pattern)}, against := {literal(against)}, split "
            f":= {_split(split)})"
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
        check_range("n", n, 1, 10)
        check_range("k", k, 0, 10)
        return self._rows(f"from skipgrams({n}, {k}, {_split(split)}, {_limit(limit)})")

    def similar_words(
        self,
        word: str,
        window: int = 2,
        min_count: int | None = None,
        split: str = "all",
        limit: int | None = 20,
    ) -> DuckDBPyRelation:
        check_range("window", window, 1, 100)
        tokens = self.tokenize(word)
        known = f"select count(*) from lm_word_counts() where split = {_split(split)} and word = ?"
        if len(tokens) != 1 or not value(self.connection, known, tokens):
            raise LmstoreError(
                f"{word!r} is not a word of this store: `lmstore top` lists those that are"
            )
        if min_count is not None:
            check_range("min_count", min_count, 1)
        arguments = f"{literal(tokens[0])}, {window}, {min_count or 'null'}, {_split(split)}"
        return self._rows(f"from similar_words({arguments})", limit)

    def similar_documents(
        self, document: int | str, split: str = "all", limit: int | None = 20
    ) -> DuckDBPyRelation:
        """`document` is a document_id, or a source that holds one document."""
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
        return self._rows(f"from similar_documents({found[0][0]}, {_split(split)})", limit)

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

    def _phrase(self, phrase: str) -> str:
        from lmstore.text.tokenizer import tokens_of

        tokens, *more = tokens_of(phrase, self.settings) or [[]]
        if more or not tokens:
            raise UsageError(
                f"the phrase {phrase!r} must be a part of one sentence, with at least one token"
            )
        return f"[{', '.join(map(literal, tokens))}]"

    def _check_field(self, field: str) -> None:
        if not value(
            self.connection,
            "select exists (from documents where lm_field(metadata, source, ?) is not null)",
            [field],
        ):
            query = (
                "select distinct unnest(json_keys(metadata)) as field from documents order by "
                "field limit 50"
            )
            fields = [name for (name,) in self.connection.sql(query).fetchall()]
            raise LmstoreError(
                f"no document has the field {field!r}: {choices_hint(field, ['source', *fields])}; "
                "or ingest with --path-pattern"
            )

    def _rows(self, query: str, limit: int | None = None) -> DuckDBPyRelation:
        return self.connection.sql(query if limit is None else f"{query} limit {_limit(limit)}")


def _split(split: str) -> str:
    check_choice("split", split, [*SPLITS, "all"])
    return literal(split)


def _limit(limit: Any) -> str:
    if limit is None:
        return "null"
    check_range("limit", limit, 0, 2**40)
    return str(limit)
