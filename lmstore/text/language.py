"""What the rules know about a language. It all comes from the files in languages/."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lmstore.text.casing import upper_case

FOLDER = Path(__file__).parent / "languages"


@dataclass(frozen=True)
class Language:
    """Word lists and patterns. The patterns shape sentences only, and never change a token."""

    prefixes: frozenset[str]
    """Abbreviations that lead on to more, and so never end a sentence: Mr, e.g"""
    abbreviations: frozenset[str]
    """Those that end one if a starter follows: etc, Inc"""
    finals: frozenset[str]
    """Abbreviations that close a list, and so end a sentence before any capital: etc"""
    prefix_pattern: str
    """Matches unlisted words that, with a period, lead on to more: German `amerikan.`"""
    abbreviation_pattern: str
    """Matches unlisted words that, with a period, are abbreviations: initials, German `9.`"""
    clipped_pattern: str
    """Matches words that are abbreviations if lower case or a number follows: `mgmt.`"""
    word_pattern: str
    """Matches words that are no abbreviations, so a period after one is a full stop."""
    before_numbers: frozenset[str]
    """Words that are abbreviations only before a number: No, Art"""
    starters: frozenset[str]
    """Words that have a capital only because they start a sentence: The, However"""
    speech_verbs: frozenset[str]
    """Verbs that follow the speaker's name after a quotation: said, asked"""
    farewells: frozenset[str]
    """The words of a letter's closing phrase: best, regards"""
    elisions: frozenset[str]
    """Words that end at their apostrophe: l, qu"""
    terminators: frozenset[str]
    """Marks that end a sentence in this language alone."""
    confusions: tuple[tuple[str, ...], ...]
    """Words that people write for one another, for the spelling corrector: their/there"""


@cache
def load_language(code: str, own_abbreviations: tuple[str, ...]) -> Language:
    paths = [FOLDER / "general.toml", FOLDER / f"{code}.toml"]
    files = [tomllib.loads(path.read_text("utf-8")) for path in paths if path.exists()]

    def words(key: str, extra: tuple[str, ...] = ()) -> frozenset[str]:
        listed = [*extra, *(word for file in files for word in file.get(key, "").split())]
        # An entry in lower case stands for its capitalised and upper-case forms too.
        capitalised = (upper_case(word[0], code) + word[1:] for word in listed)
        upper = (upper_case(word, code) for word in listed if word.islower())
        return frozenset([*listed, *capitalised, *upper])

    def pattern(key: str) -> str:
        shapes = [shape for file in files for shape in file.get(key, [])]
        return f"^(?:{'|'.join(shapes)})$"

    return Language(
        prefixes=words("prefixes"),
        abbreviations=words("abbreviations", own_abbreviations),
        finals=words("finals"),
        prefix_pattern=pattern("prefix_patterns"),
        abbreviation_pattern=pattern("abbreviation_patterns"),
        clipped_pattern=pattern("clipped_patterns"),
        word_pattern=pattern("word_patterns"),
        speech_verbs=words("speech_verbs"),
        farewells=words("farewells"),
        before_numbers=words("before_numbers"),
        starters=words("starters"),
        elisions=words("elisions"),
        terminators=words("terminators"),
        confusions=tuple(
            tuple(group.split("/"))
            for file in files
            for group in file.get("confusions", "").split()
        ),
    )
