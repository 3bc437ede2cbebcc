"""Writes the report."""

import os

from lmstore.analytics.corpus import Corpus
from lmstore.pages.rendering import write_page
from lmstore.report import check_report_name, is_a_page_of_ours
from lmstore.report.content import gather
from lmstore.storage.output import new_file


def write_report(corpus: Corpus, title: str, path: str | os.PathLike[str], replace: bool) -> None:
    """Takes the place of an earlier report. Any other file needs `replace`."""
    with new_file(path, replace or is_a_page_of_ours(path), [corpus.path]) as unfinished:
        check_report_name(path)
        write_page("report.html", unfinished, title=title, **gather(corpus))
