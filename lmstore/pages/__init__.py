"""What the report, the charts and the explorer share: templates, styles and scripts."""

import os
import re

GENERATOR = '<meta name="generator" content="lmstore">'
SVG_GENERATOR = "<!-- generator: lmstore -->"
CHART_MARK = '<meta name="lmstore-page" content="chart">'
# The first release told a chart from a report only by its title.
_CHART = re.compile(f"{CHART_MARK}|<title>Trend by ".encode())


def page_kind(path: str | os.PathLike[str]) -> str | None:
    """`report` or `chart` for a page that lmstore wrote, and None for anything else."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        head = file.read(500)
    if GENERATOR.encode() not in head:
        return None
    return "chart" if _CHART.search(head) else "report"
