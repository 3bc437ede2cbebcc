"""The HTML report and its charts."""

import os

GENERATOR = '<meta name="generator" content="lmstore">'


def is_a_page_of_ours(path: str | os.PathLike[str]) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return GENERATOR.encode() in file.read(500)
