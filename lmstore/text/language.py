"""What the rules know about a language. It all comes from the files in languages/."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent / "languages"


@dataclass(frozen=True)
class Language:
    prefixes: frozenset[str]
    """Abbreviations that lead on to more, and so never end a sentence: Mr, e.g"""
    abbreviations: frozenset[str]
    """Those that end one if a starter follows: etc, Inc"""
    before_numbers: frozenset[str]
    """Words that are abbreviations only before a number: No, Art"""
    starters: frozenset[str]
    """Words that have a capital only because they start a sentence: The, However"""
    elisions: frozenset[str]
    """Words that end at their apostrophe: l, qu"""
    terminators: frozenset[str]
    """Marks that end a sentence in this language alone."""
    confusions: tuple[tuple[str, ...], ...]
    """Words that people write for one another, for the spelling corrector: their/there"""
    ordinal_period: bool
    """Whether `9.` means ninth."""


@cache
def load_language(code: str, own_abbreviations: tuple[str, ...]) -> Language:
    paths = [FOLDER / "general.toml", FOLDER / f"{code}.toml"]
    files = [tomllib.loads(path.read_text("utf-8")) for path in paths if path.exists()]

    def words(key: str, extra: tuple[str, ...] = ()) -> frozenset[str]:
        listed = [*extra, *(word for file in files for word in file.get(key, "").split())]
        # An entry in lower case stands for its capitalised and upper-case forms too.
        capitalised = (word[0].upper() + word[1:] for word in listed)
        upper = (word.upper() for word in listed if word.islower())
        return frozenset([*listed, *capitalised, *upper])

    return Language(
        prefixes=words("prefixes"),
        abbreviations=words("abbreviations", own_abbreviations),
        before_numbers=words("before_numbers"),
        starters=words("starters"),
        elisions=words("elisions"),
        terminators=words("terminators"),
        confusions=tuple(
            tuple(group.split("/"))
            for file in files
            for group in file.get("confusions", "").split()
        ),
        ordinal_period=any(file.get("ordinal_period") for file in files),
    )
