"""The HTML report."""

import os

from lmstore.pages import GENERATOR, page_kind

__all__ = ["GENERATOR", "is_a_page_of_ours"]


def is_a_page_of_ours(path: str | os.PathLike[str]) -> bool:
    """Whether the file is an earlier report, which a new one may replace."""
    return page_kind(path) == "report"
