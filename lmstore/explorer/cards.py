"""What each card of the page shows. A card is a function here and a macro in `cards.html`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow.compute as pc

from lmstore.analytics.arguments import phrase_tokens, split_sql
from lmstore.analytics.corpus import Corpus
from lmstore.analytics.fields import Grouping, Scale, field_names, scale_of
from lmstore.analytics.passages import Search, forms, passages
from lmstore.analytics.trends import measure_trend
from lmstore.charts import figure_of_trend
from lmstore.errors import UsageError
from lmstore.explorer.query import Query
from lmstore.explorer.snapshots import Snapshot
from lmstore.models.stored import StoredModel
from lmstore.pages.rendering import direction, render
from lmstore.report.content import gather
from lmstore.storage.connection import records_of, value
from lmstore.text.joining import join_tokens

PASSAGES_PER_PAGE = 12
_CONTEXT_TOKENS = 16
_ROWS = 12
_MOST_SCORED_TOKENS = 400
_MOST_BARS = 60
_MOST_SOURCE_BARS = 20
_MOST_TABLE_ROWS = 1_000
_HIGHEST_COUNTS = 100
_MOST_PERIODS = 200
_LIKELIEST_FIRST = [("probability", "descending"), ("word", "ascending")]
_DAYS = {"day": 1, "month": 30, "year": 365}


@dataclass
class Request:
    """A card's inputs, and what it has found so far, which is shown even if it then fails."""

    query: Query
    snapshot: Snapshot
    corpus: Corpus
    found: dict[str, Any] = field(default_factory=dict)
    _models: list[StoredModel] = field(default_factory=list)

    def model(self, order: int | None) -> StoredModel:
        """One of the chosen method, which loads only the n-grams that it is asked about."""
        self._models.append(self.snapshot.store.model(order, self.query.method, partial=True))
        return self._models[-1]

    def interrupt(self) -> None:
        """Stops the query that is running, if any."""
        self.corpus.connection.interrupt()
        for model in self._models:
            model.estimator.session.interrupt()

    def search(self, phrase: str) -> Search:
        """For a phrase, under the page's options."""
        tokens = phrase_tokens(phrase, self.corpus.settings)
        return Search(tokens, not self.query.case, self.query.split)

    def look_up(self, ngram: str) -> str:
        """The address of a search for tokens that have spaces between them."""
        if self.corpus.settings.tokenizer == "characters":
            ngram = join_tokens(ngram.split(" "), "characters")
        return self.query.searching_for(ngram)


def counts(request: Request) -> None:
    """Each phrase's count, and the forms that it takes."""
    session, query = request.corpus.connection, request.query
    size = f"select sum(count) from lm_word_counts() where split = {split_sql(query.split)}"
    request.found["tokens"] = value(session, size)
    request.found["phrases"] = [
        (phrase, records_of(forms(session, request.search(phrase), limit=8)))
        for phrase in query.phrases
    ]


def trend(request: Request) -> None:
    """The phrases across a metadata field."""
    corpus, query, found = request.corpus, request.query, request.found
    found["fields"] = field_names(corpus.connection)
    grouping = _grouping(request)
    measured = measure_trend(
        corpus.connection,
        corpus.settings,
        query.phrases,
        grouping,
        not query.case,
        query.smooth,
        query.split,
    )
    bars = _MOST_SOURCE_BARS if grouping.field == "source" else _MOST_BARS
    found["figure"] = figure_of_trend(measured, corpus.path.stem, bars)
    rows = measured.rows
    found["is_whole"] = len(rows) <= _MOST_TABLE_ROWS
    if not found["is_whole"]:
        rows = rows.sort_by([("count", "descending")])[:_HIGHEST_COUNTS]
    found["rows"] = rows.to_pylist()


def contexts(request: Request) -> None:
    """A page of one phrase's passages: all of them, or those behind a point of the trend."""
    query = request.query
    search = request.search(query.chosen)
    if query.at is not None:
        search = replace(search, within=(_grouping(request), query.at[1:]))
    skip = (query.page - 1) * PASSAGES_PER_PAGE
    rows = records_of(
        passages(request.corpus.connection, search, _CONTEXT_TOKENS, PASSAGES_PER_PAGE, skip)
    )
    sides = (row[side] for row in rows for side in ("left", "match", "right"))
    request.found |= {"rows": rows, "skip": skip, "direction": direction(sides)}


def collocates(request: Request) -> None:
    """The words, without punctuation, that one phrase attracts."""
    query = request.query
    near = request.corpus.collocates(
        query.chosen, query.window, query.measure, 2, not query.case, query.split, limit=None
    )
    attracted = near.filter(r"pmi > 0 and regexp_matches(word, '[\pL\pN]')")
    request.found["rows"] = records_of(attracted.order(f"{query.measure} desc, word").limit(_ROWS))


def next_words(request: Request) -> None:
    """What a model expects after the commonest form of one phrase."""
    corpus, query = request.corpus, request.query
    commonest = forms(corpus.connection, request.search(query.chosen), limit=1).fetchall()
    if not commonest:
        return
    [(context, *_)] = commonest
    tokens = context.split(" ")
    # The phrase may stand anywhere in a sentence, so the model must not see a start before it.
    order = min(len(tokens) + 1, query.order or corpus.settings.order)
    model = request.model(order)
    every = model.distribution(tokens[len(tokens) + 1 - order :])
    likeliest = every.take(pc.select_k_unstable(every, _ROWS, _LIKELIEST_FIRST)).to_pylist()
    rows = [row for row in likeliest if row["probability"]]
    request.found |= {"tokens": tokens, "order": order, "rows": rows}


def surprisal(request: Request) -> None:
    """Each token of a text, with its surprisal under the chosen model."""
    query = request.query
    if text := " ".join(query.text.split()):
        if len(request.corpus.tokenize(text)) > _MOST_SCORED_TOKENS:
            raise UsageError(
                f"the page scores up to {_MOST_SCORED_TOKENS} tokens: use `lmstore score` for more"
            )
        tokens = request.model(query.order).score_tokens([text]).to_pylist()
        request.found |= {"tokens": tokens, "direction": direction([query.text])}


def overview(request: Request) -> None:
    """The report's cards, which are made once for each version of the store."""
    snapshot = request.snapshot
    if snapshot.overview is None:
        look_up = replace(request, query=Query(token=request.query.token)).look_up
        snapshot.overview = render("overview.html", look_up=look_up, **gather(request.corpus))
    request.found["cards"] = snapshot.overview


CARDS: dict[str, Callable[[Request], None]] = {
    card.__name__: card
    for card in (counts, trend, contexts, collocates, next_words, surprisal, overview)
}


def _grouping(request: Request) -> Grouping:
    """The field and period that were chosen. Failing that, the first field of dates or numbers."""
    session, query = request.corpus.connection, request.query
    request.found["field"] = name = query.by or _default_field(request.corpus)
    request.found["scale"] = scale = scale_of(session, Grouping(name, None, query.date_format))
    request.found["per"] = per = query.per or _default_period(scale)
    return Grouping(name, per, query.date_format)


def _default_field(corpus: Corpus) -> str:
    """Judged by a few documents' values, since this is asked on every request."""
    query = """
        with picked as (from documents using sample reservoir(200 rows) repeatable (0)),
        sample as (
            select field, lm_field(metadata, source, field) as value
            from (select unnest(json_keys(metadata)) as field, metadata, source from picked)
        ),
        different as (select distinct value from sample)
        select field from sample join lm_readings('different', null) using (value)
        group by field
        order by
            count(coalesce(as_day, day_first, month_first, as_month, as_year)) > count(*) / 2 desc,
            count(distinct value) between 2 and count(*) / 2 desc,
            field
        limit 1"""
    return next((name for (name,) in corpus.connection.sql(query).fetchall()), "source")


def _default_period(scale: Scale) -> str | None:
    fitting = (each for each in scale.periods if scale.days / _DAYS[each] <= _MOST_PERIODS)
    return next(fitting, "year") if scale.periods else None
