"""What JSON files and JSON Lines have in common."""

import re

from lmstore.readers.reading import BadRecord, Note

DEEPEST = 200
"""Levels of nesting. This is the limit of the JSON Lines parser."""
HALF_CHARACTER = Note("Half of a character, such as an emoji that was cut in two, was dropped.")

_SURROGATES = r"(?i)(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}"


def without_half_characters(source: str) -> str:
    """Drops the escapes of unpaired surrogates, which JSON allows and Unicode does not."""
    return re.sub(_SURROGATES, r"\1", source) if "\\ud" in source or "\\uD" in source else source


def too_deep(line: int) -> BadRecord:
    return BadRecord(
        line, f"the record at line {line} is nested past the limit of {DEEPEST} levels: flatten it"
    )
