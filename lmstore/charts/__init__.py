"""Vega-Lite charts, for the report, the explorer and files."""

from lmstore.charts.batches import batch_figure
from lmstore.charts.experiments import experiment_figures
from lmstore.charts.figure import Figure
from lmstore.charts.files import chart_file, save
from lmstore.charts.trends import figure_of_trend, trend_figure
from lmstore.charts.words import growth_figure, spectrum_figure, zipf_figure

__all__ = [
    "Figure",
    "batch_figure",
    "chart_file",
    "experiment_figures",
    "figure_of_trend",
    "growth_figure",
    "save",
    "spectrum_figure",
    "trend_figure",
    "zipf_figure",
]
