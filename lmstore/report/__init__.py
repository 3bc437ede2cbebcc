"""The HTML report."""

import os
from pathlib import Path

from lmstore.errors import UsageError
from lmstore.pages import GENERATOR, page_kind

__all__ = ["GENERATOR", "check_report_name", "is_a_page_of_ours"]


def is_a_page_of_ours(path: str | os.PathLike[str]) -> bool:
    """Whether the file is an earlier report, which a new one may replace."""
    return page_kind(path) == "report"


def check_report_name(path: str | os.PathLike[str]) -> None:
    """Refuses a name that promises anything but a web page."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise UsageError(
            f"the report is a web page, so {path} must end in .html; "
            "--chart on zipf, trend and runs draws .svg, .png and .pdf"
        )
