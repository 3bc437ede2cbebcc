"""Upper and lower case, with the rules that some languages have of their own."""

import re
import unicodedata

from lmstore.text.cleaning import composed

DOTLESS_I_LANGUAGES = ("tr", "az", "crh", "gag", "tur", "aze")
"""In these, I is the capital of ı, and İ that of i."""

_IRISH_PREFIX = re.compile("^([nt])(?=[AEIOUÁÉÍÓÚ])", re.MULTILINE)
_LITHUANIAN_ACCENTED = re.compile("([IJ]\u0328?)(?=[\u0300\u0301\u0303])")


def lower_case(word: str, language: str) -> str:
    """The word as the language writes it without capitals, in NFC."""
    if language in DOTLESS_I_LANGUAGES:
        word = word.replace("I", "ı")
    elif language in ("ga", "gle"):
        # nAthair is n-athair, and nathair is another word.
        word = _IRISH_PREFIX.sub(r"\1-", word)
    elif language in ("lt", "lit"):
        # A small i or j keeps its dot under a stress mark.
        decomposed = unicodedata.normalize("NFD", word.replace("İ", "i"))
        word = _LITHUANIAN_ACCENTED.sub("\\1\u0307", decomposed)
    return composed(word.replace("İ", "i").lower())


def upper_case(word: str, language: str) -> str:
    """The word in the language's capitals."""
    return (word.replace("i", "İ") if language in DOTLESS_I_LANGUAGES else word).upper()
