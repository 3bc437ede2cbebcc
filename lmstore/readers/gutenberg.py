"""Project Gutenberg's licence headers and footers, which are not part of the books."""

import re

REACH = 32_000
"""No header or footer runs further than this from its marker."""

_MARKER = re.compile(
    r"^ *\*{3} ?(?:(?P<start>START)|END) OF (?:THE |THIS )?(?:COPYRIGHTED )?PROJECT GUTENBERG"
    r"(?:[^*]{0,300}\*{3}|.*)|^(?P<old>\*END\*? ?THE SMALL PRINT.*)",
    re.M,
)
_MENTION = re.compile(r"project gutenberg|gutenberg\.(?:org|net)", re.I)
_LAST_WORDS = re.compile(r"to\s+hear\s+about\s+new\s+ebooks\.", re.I)
_SIGN_OFF = re.compile(r"^End of (?:the |this )?Project Gutenberg", re.I | re.M)


def without_licences(text: str) -> str:
    markers = _markers(text)
    kept, position = [], 0
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        if _opens_book(marker):
            mention = _MENTION.search(text, max(position, marker.start() - REACH), marker.start())
            title_line = text.rfind("\n", 0, (mention or marker).start()) + 1
            kept.append(text[position:title_line])
            position = marker.end()
        else:
            sign_off = _SIGN_OFF.search(text, max(position, marker.start() - 500), marker.start())
            kept.append(text[position : (sign_off or marker).start()])
            limit = min(marker.end() + REACH, following.start() if following else len(text))
            position = _footer_end(text, marker.end(), limit)
    return "\n\n".join([*kept, text[position:]])


def _footer_end(text: str, start: int, limit: int) -> int:
    if last_words := _LAST_WORDS.search(text, start, limit):
        return last_words.end()
    last = max((mention.end() for mention in _MENTION.finditer(text, start, limit)), default=start)
    line_end = text.find("\n", last, limit)
    return limit if line_end < 0 else line_end


def clear_of_licences(text: str, cut: int) -> int:
    """Moves back a cut that might divide a header or footer from its marker."""
    markers = _markers(text)
    if not markers or markers[-1].end() < cut - REACH:
        return cut
    starts = [marker.end() for marker in markers if _opens_book(marker)]
    if starts:
        return text.find("\n", starts[-1]) + 1
    return text.rfind("\n\n", 0, max(0, markers[0].start() - 500)) + 1


def _markers(text: str) -> list[re.Match[str]]:
    if "PROJECT GUTENBERG" not in text and "SMALL PRINT" not in text:
        return []
    return list(_MARKER.finditer(text))


def _opens_book(marker: re.Match[str]) -> bool:
    return bool(marker["start"] or marker["old"])
