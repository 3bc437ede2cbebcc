"""Rank and frequency, the frequency spectrum and vocabulary growth, for one corpus or several."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

import altair as alt

from lmstore.analytics.corpus import Corpus
from lmstore.charts.figure import (
    Figure,
    OpenStore,
    Record,
    base_chart,
    colours,
    corpus_of,
    dashes,
    described,
    distinct_labels,
    tooltips,
)
from lmstore.errors import LmstoreError
from lmstore.pages.rendering import shown_number, shown_text
from lmstore.storage.connection import records_of

_PER_TENFOLD = 60
_NAMED_RANKS = 1_000
_FEWEST_TYPES = 10
_WORST_FIT = 0.15
"""The Kolmogorov-Smirnov distance past which a law is not said to fit."""
_FLATTEST_EXPONENT = 0.3


def zipf_figure(*stores: OpenStore | Corpus, split: str = "all") -> Figure:
    """Count against rank. One corpus also gets the laws that fit it, if they do."""
    corpora = [corpus_of(store) for store in stores]
    names = _names(corpora)
    curves = {name: _ranks(corpus, split) for name, corpus in zip(names, corpora, strict=True)}
    caption = f"How often each word occurs in {_joined(names, split)}, from the commonest down"
    laws: dict[str, list[Record]] = {}
    if len(corpora) == 1 and (observed := curves[names[0]]):
        [fit] = records_of(corpora[0].zipf_fit(split))
        types, tokens = observed[-1]["x"], observed[0]["tokens"]
        if types < _FEWEST_TYPES:
            caption += ": there are too few words to fit Zipf's law"
        elif fit["zipf_B"] < _FLATTEST_EXPONENT:
            caption += ": the counts are nearly level, as in a word list, so no Zipf law is fitted"
        elif fit["ks"] > _WORST_FIT:
            caption += ": the curve is far from any Zipf law, so none is drawn"
        else:
            caption += (
                f": it follows Zipf-Mandelbrot's law with B = {fit['B']:.2f} and "
                f"ρ = {fit['rho']:.2f} (KS distance {fit['ks']:.3f}), or plain Zipf's with "
                f"B = {fit['zipf_B']:.2f} ({fit['zipf_ks']:.3f})"
            )
            ranks = [types ** (step / 80) for step in range(81)]
            laws = {
                name: [{"x": rank, "y": tokens * scale * (rank + rho) ** -power} for rank in ranks]
                for name, scale, rho, power in [
                    ("Zipf-Mandelbrot", fit["P"], fit["rho"], fit["B"]),
                    ("Zipf", fit["zipf_P"], 0, fit["zipf_B"]),
                ]
            }
    return _log_figure("Rank and frequency", caption, ("Rank", "Count"), curves, laws, "word")


def spectrum_figure(*stores: OpenStore | Corpus, split: str = "all") -> Figure:
    """How many types have each count."""
    corpora = [corpus_of(store) for store in stores]
    names = _names(corpora)
    curves = {
        name: [
            {"x": count, "y": types}
            for _, count, types in corpus.frequency_spectrum(split).fetchall()
        ]
        for name, corpus in zip(names, corpora, strict=True)
    }
    caption = f"How many different words occur once, twice and so on in {_joined(names, split)}"
    return _log_figure("Frequency spectrum", caption, ("Count", "Types"), curves, {})


def growth_figure(*stores: OpenStore | Corpus, split: str = "all") -> Figure:
    """Types against tokens read. One corpus also gets Heaps' law."""
    corpora = [corpus_of(store) for store in stores]
    names = _names(corpora)
    growths = [records_of(corpus.vocabulary_growth(split)) for corpus in corpora]
    curves = {
        name: [{"x": row["tokens"], "y": row["types"]} for row in growth]
        for name, growth in zip(names, growths, strict=True)
    }
    caption = f"How many different words have been met while reading {_joined(names, split)}"
    laws = {}
    if len(corpora) == 1 and growths[0] and (last := growths[0][-1])["types"] >= _FEWEST_TYPES:
        k, beta = last["k"], last["beta"]
        caption += (
            f": by Heaps' law with exponent {beta:.2f}, twice the text has "
            f"{max(2**beta - 1, 0):.0%} more of them"
        )
        fitted = [row["tokens"] for row in growths[0] if row["tokens"] ** 2 >= last["tokens"]]
        laws["Heaps"] = [{"x": tokens, "y": k * tokens**beta} for tokens in fitted]
    return _log_figure("Vocabulary growth", caption, ("Tokens read", "Types"), curves, laws)


def _names(corpora: Sequence[Corpus]) -> list[str]:
    return distinct_labels([corpus.path.stem for corpus in corpora])


def _joined(names: list[str], split: str) -> str:
    return f"{' and '.join(names)} ({described(split)})"


def _ranks(corpus: Corpus, split: str) -> list[Record]:
    """The first ranks, evenly spaced ones after them, and the last."""
    # The spectrum gives the whole curve with no sort: each count is a level stretch of ranks.
    spectrum = corpus.frequency_spectrum(split).fetchall()[::-1]
    if not spectrum:
        return []
    last_ranks = list(accumulate(types for _, _, types in spectrum))
    steps = range(int(_PER_TENFOLD * math.log10(last_ranks[-1])) + 1)
    ranks = sorted({int(10 ** (step / _PER_TENFOLD)) for step in steps} | {last_ranks[-1]})
    commonest = corpus.top(1, split=split, limit=_NAMED_RANKS).fetchall()
    words = {rank: shown_text(word, 40) for rank, (word, _) in enumerate(commonest, 1)}
    tokens = sum(count * types for _, count, types in spectrum)
    return [
        {
            "x": rank,
            "y": spectrum[bisect_left(last_ranks, rank)][1],
            "tokens": tokens,
            "word": words.get(rank, "…"),
        }
        for rank in ranks
    ]


def _log_figure(
    title: str,
    caption: str,
    axes: tuple[str, str],
    curves: dict[str, list[Record]],
    laws: dict[str, list[Record]],
    *details: str,
) -> Figure:
    if not any(curves.values()):
        raise LmstoreError("there is no text in this split, so there is nothing to draw")
    series = distinct_labels([*curves, *laws])
    x_name, y_name = (name.lower().replace(" ", "_") for name in axes)
    rows: list[Record] = [
        {**row, "series": name, "is_law": number >= len(curves)}
        | {x_name: shown_number(row["x"]), y_name: shown_number(row["y"])}
        for number, (name, curve) in enumerate(
            zip(series, [*curves.values(), *laws.values()], strict=True)
        )
        for row in curve
    ]
    observed = [row for row in rows if not row["is_law"]]

    def log_axis(field: str, name: str) -> Record:
        highest = max(10, 1.3 * max(row[field] for row in observed))
        ticks = [10**power for power in range(int(math.log10(highest)) + 1)]
        return {
            "title": name,
            "scale": alt.Scale(type="log", domain=[0.85, highest], nice=False),
            "axis": alt.Axis(values=ticks, format="~s", labelOverlap="parity"),
        }

    base = base_chart(rows).encode(
        x=alt.X("x:Q", **log_axis("x", axes[0])),
        y=alt.Y("y:Q", **log_axis("y", axes[1])),
        color=colours(series, "stroke"),
    )
    # Clipping keeps a fit inside the plot.
    lines = base.mark_line(clip=True, strokeWidth=2, aria=False).encode(strokeDash=dashes(series))
    points = (
        base.transform_filter("!datum.is_law")
        .mark_circle(size=60, opacity=int(len(observed) <= 2 * len(curves)), aria=False)
        .encode(tooltip=[*tooltips(*details, x_name, y_name), alt.Tooltip("series:N", title="in")])
    )
    return Figure(title, f"{caption}.", alt.LayerChart(layer=[lines, points]), series)
