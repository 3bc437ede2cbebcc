"""Lays out line charts in percentages, so that they fit any width and their text stays legible."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Point = tuple[float, float]


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    dashed: bool = False


@dataclass(frozen=True)
class Axis:
    title: str
    position: Callable[[float], float]
    ticks: list[tuple[float, str]]


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    series: Sequence[Series]

    def path(self, series: Series) -> str:
        points = [
            f"{self.x.position(x):.2f},{100 - self.y.position(y):.2f}" for x, y in series.points
        ]
        # A lone point is drawn as a line of no length, which its round cap makes a dot.
        return " ".join(points * 2 if len(points) == 1 else points)


def log_axis(title: str, values: Sequence[float]) -> Axis:
    low = math.floor(math.log10(min(values)))
    high = max(math.log10(max(values)) + 0.1, low + 1)
    step = 1 + int(high - low) // 8
    ticks = [(10.0**power, compact(10.0**power)) for power in range(low, int(high) + 1, step)]
    return Axis(title, lambda value: 100 * (math.log10(value) - low) / (high - low), ticks)


def linear_axis(title: str, low: float, high: float, label: Callable[[float], str]) -> Axis:
    span = (high - low) or 1
    unit = 10 ** math.floor(math.log10(span / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= 6)
    ticks = [
        (step * number, label(step * number))
        for number in range(math.ceil(low / step), int((low + span) / step + 1e-9) + 1)
    ]
    return Axis(title, lambda value: 100 * (value - low) / span, ticks)


def category_axis(title: str, names: Sequence[str]) -> Axis:
    ticks = [(float(place), name[:14]) for place, name in enumerate(names)][:: len(names) // 6 + 1]
    return Axis(title, lambda place: 100 * (place + 0.5) / len(names), ticks)


def compact(number: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.3g}"
