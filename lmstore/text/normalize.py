"""Case folding, stems and lemmas, each computed once per type."""

from collections.abc import Callable

import pyarrow as pa

from lmstore.errors import LmstoreError, import_extra
from lmstore.schema import MARKERS
from lmstore.text.casing import lower_case
from lmstore.text.cleaning import as_lines


def lowercase(types: pa.StringArray, language: str) -> pa.StringArray:
    """Each type in lower case."""
    return as_lines(types, lambda lines: lower_case(lines, language))


def stems(types: pa.StringArray, language: str) -> pa.StringArray:
    snowball = import_extra("Stemmer", "stem", "--normalize stem")
    try:
        stemmer = snowball.Stemmer(language, 0)
    except KeyError:
        raise _unsupported("stemmer", language) from None
    # Snowball's rules are written for lower case.
    return _mapped(types, lambda word: stemmer.stemWord(lower_case(word, language)))


def lemmas(types: pa.StringArray, language: str) -> pa.StringArray:
    simplemma = import_extra("simplemma", "lemma", "--normalize lemma")

    def lemma(word: str) -> str:
        # simplemma tries a word in lower case too, but without the language's own rules.
        lower = lower_case(word, language)
        if lower != word.lower() and simplemma.is_known(lower, lang=language):
            word = lower
        return simplemma.lemmatize(word, lang=language)

    try:
        return _mapped(types, lemma)
    except ValueError:
        raise _unsupported("lemma dictionary", language) from None


def _mapped(types: pa.StringArray, base_form: Callable[[str], str]) -> pa.StringArray:
    forms = (word if word in MARKERS else base_form(word) or word for word in types.to_pylist())
    return pa.array([form.replace(" ", "_") for form in forms], pa.string())


def _unsupported(tool: str, language: str) -> LmstoreError:
    return LmstoreError(f"there is no {tool} for language {language!r}: leave out --normalize")
