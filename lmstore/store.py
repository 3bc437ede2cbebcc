"""An open store: the Python interface to its SQL, models and analytics."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from lmstore.analytics.corpus import Corpus
from lmstore.errors import LmstoreError, UsageError, check_choice, check_range
from lmstore.models.estimator import Estimator, has_text
from lmstore.models.evaluation import Evaluation
from lmstore.models.options import EstimateOptions, ModelOptions
from lmstore.models.parameters import DEFAULT_SMOOTHING, parameters_by_method
from lmstore.options import ReadOptions
from lmstore.readers.formats import extension_of
from lmstore.runtime.budget import Budget
from lmstore.schema import SPLITS
from lmstore.sql_functions import define_functions
from lmstore.storage.connection import another_session, literal, open_for_reading
from lmstore.storage.queries import run_query

if TYPE_CHECKING:
    import pyarrow as pa
    from sqlalchemy import Engine

    from lmstore.models.export import Exported
    from lmstore.models.stored import StoredModel

_VOCABULARY_OPTIONS = ("min_count", "vocabulary_size", "vocabulary")


class Store(Corpus):
    """A read-only snapshot. Ingests that finish later are seen by stores opened later."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        memory: str | int | None = None,
        threads: int | None = None,
    ) -> None:
        self.path, self.budget = Path(path), Budget.of(memory, threads)
        self.connection, self.settings = open_for_reading(self.path, self.budget)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<lmstore.Store {self.path}, order {self.settings.order}>"

    def close(self) -> None:
        if "engine" in vars(self):
            self.engine.dispose()
        self.connection.close()

    def sql(self, query: str, parameters: Any = None) -> DuckDBPyRelation:
        define_functions(self.connection, self.settings, query)
        return run_query(self.connection, query, parameters)

    @cached_property
    def engine(self) -> "Engine":
        from duckdb_sqlalchemy import ConnectionWrapper
        from sqlalchemy import NullPool, create_engine

        define_functions(self.connection, self.settings)
        return create_engine(
            "duckdb://",
            creator=lambda: ConnectionWrapper(another_session(self.connection)),
            poolclass=NullPool,
        )

    def model(
        self,
        order: int | None = None,
        smoothing: str = DEFAULT_SMOOTHING,
        partial: bool = False,
        **options: Unpack[EstimateOptions],
    ) -> "StoredModel":
        """A model trained on train. Options are the method's parameters, and those of `counts`.

        It is made whole, in a temporary file, when first asked to score, predict or generate.
        With `partial`, each short question loads only what it needs, which is quicker for one
        question and slower for many.
        """
        from lmstore.models.stored import StoredModel

        estimator = self.estimator(order, smoothing, **options)
        return StoredModel(estimator, self.settings, self.path, self.budget, partial)

    def evaluate(
        self,
        splits: Sequence[str] | None = None,
        orders: Sequence[int] | None = None,
        smoothing: Sequence[str] = (DEFAULT_SMOOTHING,),
        **options: Any,
    ) -> list[Evaluation]:
        """Each model on each split; by default, on those of dev and test that have text."""
        session = self.counts(**{name: options.pop(name, None) for name in _VOCABULARY_OPTIONS})
        splits, smoothing = (
            [each] if isinstance(each, str) else each for each in (splits or (), smoothing)
        )
        parameters = parameters_by_method(options, smoothing)
        estimators = [
            Estimator(session, self.settings.order, order, name, parameters[name])
            for order in orders or [self.settings.order]
            for name in smoothing
        ]
        for split in splits or ():
            check_choice("split", split, SPLITS)
        wanted = splits or ("dev", "test")
        if not (filled := [split for split in wanted if has_text(session, split)]):
            raise LmstoreError(
                f"there is no text in {' or '.join(wanted)}: "
                f"name some with --{wanted[-1]}, or evaluate --split train"
            )
        by_model = [estimator.evaluate_each(filled) for estimator in estimators]
        return [result for by_split in zip(*by_model, strict=True) for result in by_split]

    def estimator(
        self, order: int | None = None, smoothing: str = DEFAULT_SMOOTHING, **options: Any
    ) -> Estimator:
        limits = {name: options.pop(name, None) for name in _VOCABULARY_OPTIONS}
        order = self.settings.order if order is None else order
        return Estimator(self.counts(**limits), self.settings.order, order, smoothing, options)

    def counts(
        self,
        min_count: int | None = None,
        vocabulary_size: int | None = None,
        vocabulary: Iterable[str] | None = None,
    ) -> DuckDBPyConnection:
        """A session in which words of train outside these limits are counted as <unk>."""
        if (min_count, vocabulary_size, vocabulary) != (None, None, None):
            from lmstore.models.vocabulary import VocabularyLimit, limited_session

            if isinstance(vocabulary, str | os.PathLike):
                raise UsageError("vocabulary must be a list of words, not a path")
            words = (
                None if vocabulary is None else frozenset(self.tokenize("\n\n".join(vocabulary)))
            )
            limit = VocabularyLimit(1 if min_count is None else min_count, vocabulary_size, words)
            if limit:
                return limited_session(self.connection, self.settings.order, limit, self.budget)
        return another_session(self.connection)

    def export(
        self,
        path: str | os.PathLike[str],
        split: str | None = None,
        replace: bool = False,
        prune: Sequence[int] | str | None = None,
        max_ngrams: int | None = None,
        **model: Unpack[ModelOptions],
    ) -> "Exported | None":
        """By extension: a model as .lm or .arpa, or the counts of a split as .counts or .parquet.

        A model takes the options of `Store.model` and `Model.export`, and what was written is
        returned. Counts are those of all the text, unless `split` is given.
        """
        from lmstore.models.count_files import export_counts

        name, extension = os.fspath(path), extension_of(os.fspath(path))
        check_choice("extension", extension, [".lm", ".arpa", ".counts", ".parquet"])
        if extension in (".lm", ".arpa"):
            if split not in (None, "train"):
                raise UsageError(
                    "a model is always trained on train: leave out --split, and to train on all "
                    "the text, make a store with --ratios 100,0,0"
                )
            return self.model(**model).export(name, replace, prune, max_ngrams)
        order = model.pop("order", None)
        order = self.settings.order if order is None else order
        check_range("order", order, 1, self.settings.order)
        given = {**model, "prune": prune, "max_ngrams": max_ngrams}
        if chosen := [
            option for option, value in given.items() if value not in (None, DEFAULT_SMOOTHING)
        ]:
            raise UsageError(f"{chosen[0]} is for .lm and .arpa files: counts are exported whole")
        export_counts(another_session(self.connection), self.path, name, order, split, replace)
        return None

    def keywords_against(
        self, other: str | os.PathLike[str], split: str = "all", limit: int | None = 20
    ) -> DuckDBPyRelation:
        """The words typical of this store, as against another."""
        check_choice("split", split, [*SPLITS, "all"])
        with Store(other) as reference:
            # Pretokenized words and words that lmstore found are both words.
            like_own = {"words", "whitespace"} >= {
                self.settings.tokenizer,
                reference.settings.tokenizer,
            }
            tokenizer = (self if like_own else reference).settings.tokenizer
            self.settings.check_same_tokens(
                dataclasses.replace(reference.settings, tokenizer=tokenizer)
            )
            self.connection.register(
                "lm_reference",
                reference.sql(
                    "select split, word, count from lm_word_counts() where split = ?", [split]
                ).to_arrow_table(),
            )
        rows = self._rows(f"from keywords_against('lm_reference', {literal(split)})", limit)
        return self.connection.from_arrow(rows.to_arrow_table())

    def correct(self, lines: str | Iterable[str], **model: Unpack[ModelOptions]) -> "pa.Table":
        """One row per line: its `text`, and the text with its spelling `corrected`."""
        return self.model(**model).correct(lines)

    def overlap(
        self,
        records: Any = None,
        n: int = 13,
        split: str | None = None,
        *,
        texts: Any = None,
        output: str | os.PathLike[str] | None = None,
        replace: bool = False,
        **reading: Unpack[ReadOptions],
    ) -> Any:
        """Each record's own fields, then how far it repeats the store's text.

        `records` is a data frame, an Arrow table, some dicts, or paths and URLs as for `ingest`,
        and `texts` are strings. They are compared with all of the store, or with `split`. Without
        either, the store's test is compared with its train.

        `matched_share` is the share of a record's n-grams that occur in one of the store's
        documents, and null if it has fewer than `n` tokens. `longest_match` is its longest such run
        of tokens, and `source` and `source_document_id` name the first document that has it.

        Returns an Arrow table. With `output`, a .parquet, .jsonl or .csv file, the rows are
        streamed there, and their number is returned.
        """
        from lmstore.filtering.commands import overlap
        from lmstore.filtering.overlap import Overlap

        comparison = Overlap(self.connection, self.settings, self.budget, n)
        return overlap(comparison, self.path, records, texts, split, output, replace, reading)

    def check(self) -> list[str]:
        """Recounts the token stream, and returns what is wrong with the store, if anything."""
        from lmstore.counting.checking import problems

        return problems(another_session(self.connection), self.settings.order, self.budget)

    def folds(self, count: int, seed: int = 0) -> "pa.Table":
        """The sentences of train, each with the fold in which an experiment holds it out."""
        from lmstore.experiments.sample import fold_table

        return fold_table(another_session(self.connection), self.settings, count, seed)

    def report(self, path: str | os.PathLike[str], replace: bool = False) -> None:
        """Writes one HTML page of charts and tables, which works offline."""
        from lmstore.report.page import write_report

        write_report(self, self.path.stem, path, replace)


def open(
    path: str | os.PathLike[str], memory: str | int | None = None, threads: int | None = None
) -> Store:
    return Store(path, memory, threads)
