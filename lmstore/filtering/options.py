"""The options of `score`, for Python's signatures."""

import os
from typing import TYPE_CHECKING

from lmstore.options import ReadOptions

if TYPE_CHECKING:
    from lmstore.models.scoring import Scorer


class ScoreOptions(ReadOptions, total=False):
    """How records are read, which are kept, and where they go."""

    against: "Scorer | str | os.PathLike[str] | None"
    max_perplexity: float | None
    output: str | os.PathLike[str] | None
    replace: bool
