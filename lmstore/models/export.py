"""Writes a model as an ARPA or a .lm file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmstore.errors import LmstoreError, UsageError, check_range
from lmstore.models import lmfile
from lmstore.models.arpa import LOG2_OF_10
from lmstore.models.backoff import BackoffArrays, Grams
from lmstore.readers.formats import compression_of, extension_of, open_binary
from lmstore.runtime.arrays import Floats, from_strings
from lmstore.runtime.workspace import map_in_threads
from lmstore.storage.output import new_file

_KENLM_ORDERS = range(2, 7)
_LOG10_OF_ZERO = -99


@dataclass(frozen=True)
class Exported:
    """A model file that was written."""

    path: str
    ngrams: list[int]
    """How many it has of each length."""
    trained_tokens: int | None
    stored_tokens: int | None
    """The tokens of all splits in the model's store. Both are None if it came from none."""
    has_capital_unknown: bool = field(default=False, repr=False)

    def notes(self) -> list[str]:
        """What the user should know of the file."""
        order = len(self.ngrams)
        notes = [f"wrote {self.path}: order {order}, {sum(self.ngrams):,} n-grams"]
        if self.trained_tokens is not None:
            notes[0] += (
                f", trained on {self.trained_tokens:,} of the store's {self.stored_tokens:,} tokens"
            )
        if not is_lm(self.path) and order not in _KENLM_ORDERS:
            remedy = "export a lower --order, or build KenLM with a higher KENLM_MAX_ORDER"
            notes.append(
                f"note: stock KenLM reads only orders 2 to 6, and this model has order {order}"
                + (f": {remedy}" if order > 1 else "")
            )
        if not is_lm(self.path) and self.has_capital_unknown:
            notes.append(
                "note: <UNK> is a word of this model, but in ARPA it means <unk>, so the file will "
                "score differently: export .lm, or write <unk> in the text"
            )
        return notes


def is_lm(path: str) -> bool:
    return extension_of(path) == ".lm"


@contextmanager
def model_file(
    path: str,
    replace: bool,
    description: lmfile.Description,
    made_from: Sequence[Path],
    max_ngrams: int | None = None,
    prune: bool = False,
) -> Iterator[IO[bytes]]:
    """The open output, once it is known that such a model can be written to it."""
    if is_lm(path) and compression_of(path):
        raise UsageError(f"a .lm file is mapped, so it cannot be compressed: end {path} in .lm")
    if max_ngrams is not None:
        check_range("max_ngrams", max_ngrams, 1)
    is_pruned = prune or max_ngrams is not None
    if (description.scores_only or description.gives_zeros) and (is_pruned or not is_lm(path)):
        problem = "cannot be pruned" if is_pruned else "has no back-off form for ARPA"
        reason = (
            "its scores do not sum to 1"
            if description.scores_only
            else "it gives unseen words probability 0"
        )
        raise LmstoreError(
            f"{description.smoothing} {problem}, since {reason}: "
            "choose another method, or export the whole model as .lm, or .counts"
        )
    with new_file(path, replace, made_from=made_from) as unfinished:
        if extension_of(path) in (".counts", ".parquet"):
            raise UsageError(f"a model is written as .arpa or .lm: {path} needs a store's counts")
        with open_binary(str(unfinished), "w+b" if is_lm(path) else "wb") as file:
            yield file


def write_model(
    file: IO[bytes], path: str, models: Iterator[lmfile.Mapped], threads: int
) -> Exported:
    """The first model. A .lm file also holds the rest, which answer for its short contexts."""
    mapped = next(models)
    if is_lm(path):
        lmfile.write(file, mapped.description, mapped.arrays)
        for lower in models:
            lmfile.append(file, lower)
    else:
        _write_arpa(file, mapped.arrays, threads)
    return exported(path, mapped)


def exported(path: str, model: lmfile.Mapped) -> Exported:
    described, lexicon = model.description, model.arrays.lexicon
    tokens = described.trained_tokens, described.stored_tokens
    return Exported(path, model.arrays.sizes, *tokens, lexicon.id_of("<UNK>") != lexicon.unknown)


def _write_arpa(file: IO[bytes], arrays: BackoffArrays, threads: int) -> None:
    file.write(b"\\data\\\n")
    file.writelines(b"ngram %d=%d\n" % each for each in enumerate(arrays.sizes, 1))
    for n in range(1, arrays.order + 1):
        file.write(b"\n\\%d-grams:\n" % n)
        as_lines = partial(_arpa_lines, arrays.lexicon.words)
        for lines in map_in_threads(as_lines, arrays.grams(n), threads):
            file.write(from_strings(lines)[0].data)
    file.write(b"\n\\end\\\n")


def _arpa_lines(words: pa.StringArray, grams: Grams) -> pa.StringArray:
    spelled = [part for column in grams.words for part in (" ", words.take(column))]
    backoffs = [] if grams.log2_backoffs is None else ["\t", _log10(grams.log2_backoffs)]
    # KenLM refuses a probability that rounding has put above 1.
    probabilities = _log10(np.minimum(grams.log2_probabilities, 0))
    return pc.binary_join_element_wise(probabilities, "\t", *spelled[1:], *backoffs, "\n", "")


def _log10(log2: Floats) -> pa.StringArray:
    log10 = np.where(log2 > -np.inf, log2.astype(np.float64) / LOG2_OF_10, _LOG10_OF_ZERO)
    return pa.array(log10.astype(np.float32)).cast(pa.string())
