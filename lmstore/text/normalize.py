"""Case folding, stems and lemmas, each computed once per type."""

from collections.abc import Callable

import pyarrow as pa

from lmstore.errors import LmstoreError, import_extra
from lmstore.schema import MARKERS


def lowercase(types: pa.StringArray, language: str) -> pa.StringArray:
    # Arrow's own mapping takes no account of the Greek final sigma.
    import polars as pl

    dotted = {"İ": "i", "I": "ı"} if language in ("tr", "az") else {"İ": "i"}
    return pl.Series(types).str.replace_many(dotted).str.to_lowercase().to_arrow().cast(pa.string())


def stems(types: pa.StringArray, language: str) -> pa.StringArray:
    import Stemmer

    try:
        stemmer = Stemmer.Stemmer(language, 0)
    except KeyError:
        raise _unsupported("stemmer", language) from None
    # Snowball's rules are written for lower case.
    return _mapped(types, lambda word: stemmer.stemWord(word.lower()))


def lemmas(types: pa.StringArray, language: str) -> pa.StringArray:
    simplemma = import_extra("simplemma", "lemma", "--normalize lemma")
    try:
        return _mapped(types, lambda word: simplemma.lemmatize(word, lang=language))
    except ValueError:
        raise _unsupported("lemma dictionary", language) from None


def _mapped(types: pa.StringArray, base_form: Callable[[str], str]) -> pa.StringArray:
    forms = (word if word in MARKERS else base_form(word) or word for word in types.to_pylist())
    return pa.array([form.replace(" ", "_") for form in forms], pa.string())


def _unsupported(tool: str, language: str) -> LmstoreError:
    return LmstoreError(f"there is no {tool} for language {language!r}: leave out --normalize")
