"""An open store: the Python interface to its SQL, models and analytics."""

import dataclasses
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from lmstore.analytics.arguments import limit_sql
from lmstore.analytics.corpus import Corpus
from lmstore.errors import LmstoreError, UsageError, check_choice, check_range
from lmstore.models.estimator import Estimator, has_text
from lmstore.models.evaluation import Evaluation
from lmstore.models.options import EstimateOptions, ModelOptions
from lmstore.models.parameters import DEFAULT_SMOOTHING, parameters_by_method
from lmstore.options import DeriveOptions, ReadOptions
from lmstore.runtime.budget import Budget
from lmstore.schema import SPLITS
from lmstore.sql_functions import define_functions
from lmstore.storage.connection import READER_SHARE, another_session, literal, open_for_reading
from lmstore.storage.queries import run_query

if TYPE_CHECKING:
    import pyarrow as pa
    from sqlalchemy import Engine

    from lmstore.models.export import Exported
    from lmstore.models.stored import StoredModel

_VOCABULARY_OPTIONS = ("min_count", "vocabulary_size", "vocabulary")


Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _of_corpus(
    method: Callable[Concatenate[Corpus, Arguments], Result],
) -> Callable[Concatenate["Store", Arguments], Result]:
    @wraps(method)
    def delegate(store: "Store", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return method(store.corpus, *args, **kwargs)

    return delegate


class Store:
    """A read-only snapshot, which threads may share. Stores opened later see later ingests."""

    _SQL_SHARE = READER_SHARE

    def __init__(
        self,
        path: str | os.PathLike[str],
        memory: str | int | None = None,
        threads: int | None = None,
    ) -> None:
        self.path, self.budget = Path(path), Budget.of(memory, threads)
        self._database, self.settings = open_for_reading(self.path, self.budget, self._SQL_SHARE)
        self._sessions: dict[int, DuckDBPyConnection] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<lmstore.Store {self.path}, order {self.settings.order}>"

    def close(self) -> None:
        """Lets go of the file. Relations that have not been read can no longer be."""
        if "engine" in vars(self):
            self.engine.dispose()
        self._database.close()

    @property
    def connection(self) -> DuckDBPyConnection:
        """This thread's DuckDB session. It outlives the thread, as its relations may."""
        if (thread := threading.get_ident()) not in self._sessions:
            with self._lock:
                self._sessions[thread] = another_session(self._database)
        return self._sessions[thread]

    @property
    def corpus(self) -> Corpus:
        """The analytics, on this thread's session. Each is also a method of the store."""
        return Corpus(self.connection, self.settings, self.path)

    stats = _of_corpus(Corpus.stats)
    top = _of_corpus(Corpus.top)
    zipf = _of_corpus(Corpus.zipf)
    zipf_fit = _of_corpus(Corpus.zipf_fit)
    long_tail = _of_corpus(Corpus.long_tail)
    frequency_spectrum = _of_corpus(Corpus.frequency_spectrum)
    vocabulary_growth = _of_corpus(Corpus.vocabulary_growth)
    collocations = _of_corpus(Corpus.collocations)
    collocates = _of_corpus(Corpus.collocates)
    concordance = _of_corpus(Corpus.concordance)
    trend = _of_corpus(Corpus.trend)
    keywords = _of_corpus(Corpus.keywords)
    skipgrams = _of_corpus(Corpus.skipgrams)
    similar_words = _of_corpus(Corpus.similar_words)
    similar_documents = _of_corpus(Corpus.similar_documents)
    bag_of_words = _of_corpus(Corpus.bag_of_words)
    one_hot = _of_corpus(Corpus.one_hot)
    tokenize = _of_corpus(Corpus.tokenize)

    def sql(self, query: str, parameters: Any = None) -> DuckDBPyRelation:
        """Runs a query, which may read files and write none. `.df()` makes a data frame of it."""
        with self._lock:
            define_functions(self._database, self.settings, query)
        return run_query(self.connection, query, parameters)

    @cached_property
    def engine(self) -> "Engine":
        """A SQLAlchemy engine on this snapshot."""
        from duckdb_sqlalchemy import ConnectionWrapper
        from sqlalchemy import NullPool, create_engine

        with self._lock:
            define_functions(self._database, self.settings)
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
        **given: Unpack[EstimateOptions],
    ) -> list[Evaluation]:
        """Each model on each split; by default, on those of dev and test that have text."""
        options: dict[str, Any] = dict(given)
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
        """The model as SQL over the counts, without the arrays that scoring needs."""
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
        from lmstore.readers.formats import extension_of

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
        query = f"from keywords_against('lm_reference', {literal(split)}) limit {limit_sql(limit)}"
        rows = self.connection.sql(query)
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

    def derive(
        self,
        new: str | os.PathLike[str],
        where: str | None = None,
        **options: Unpack[DeriveOptions],
    ) -> "Store":
        """Makes a new store of some documents or with other settings, as `lmstore.derive` does,
        and opens it."""
        from lmstore.deriving import derive

        derive(self.path, new, where, **options)
        return Store(new, self.budget.memory, self.budget.threads)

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

        write_report(self.corpus, self.path.stem, path, replace)


class ModelStore(Store):
    """A store that is opened only for a model, whose arrays need room beside DuckDB."""

    _SQL_SHARE = 0.45


def open(
    path: str | os.PathLike[str], memory: str | int | None = None, threads: int | None = None
) -> Store:
    """Opens a store for reading. Use it in a `with` block, or close it."""
    return Store(path, memory, threads)
