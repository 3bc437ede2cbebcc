"""Project Gutenberg's licence headers and footers, which are not part of the books."""

import re

REACH = 32_000
"""No header or footer runs further than this from its marker."""
_LONGEST_PARAGRAPH = 1_200
_MOST_PARAGRAPHS = 30
_MOST_REMARKS = 1_000
"""Characters that a header with the licence notice may have in paragraphs of no known kind."""

_MARKER = re.compile(
    r"^ *\*{3} ?(?:(?P<start>START)|END) OF (?:THE |THIS )?(?:COPYRIGHTED )?PROJECT GUTENBERG"
    r"(?:[^*]{0,300}\*{3}|.*)|^(?P<old>\*END\*? ?THE SMALL PRINT.*)",
    re.M,
)
_NOTICE = (
    r"This e-?book is for the use of anyone|Copyright laws are changing"
    r"|This is a COPYRIGHTED Project Gutenberg|Please take a look at the important information"
)
_TITLE = (
    r"(?im)^[ *]*(?:(?:The |This is a )?Project Gutenberg(?:['’]s)? e-?(?:book|text)"
    rf"|Project Gutenberg['’]s (?:.*\n){{0,3}}?(?:.*,\sby\s|\s*(?:{_NOTICE}))|{_NOTICE})"
)
_STOCK_PARAGRAPH = (
    rf"(?i)\s*(?:[\[*]|{_NOTICE}|[a-z][a-z -]{{1,30}}:\s|(?:e-?text |book )?(?:produc|prepar)ed by"
    r"|This header should|Please read the .legal small print|This file should be named"
    r"|This and all associated files)|\s*\Z"
)
_LICENCE = (
    r"(?i)Updated editions will replace|START: FULL LICENSE|FULL PROJECT GUTENBERG.{0,3} LICENSE"
    r"|This file should be named"
)
_SMALL_PRINT = r"(?m)^\*+START\*+ ?THE SMALL PRINT"
_MENTION = r"(?i)project gutenberg|gutenberg\.(?:org|net)"
_LAST_WORDS = re.compile(r"to\s+hear\s+about\s+new\s+ebooks\.", re.I)
_SIGN_OFF = re.compile(r"^End of (?:the |this )?Project Gutenberg.*(?:\n.+){0,2}\s*\Z", re.I | re.M)


def without_licences(text: str) -> str:
    markers = _markers(text)
    kept, position = [], 0
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        if _opens_book(marker):
            start = max(position, marker.start() - REACH)
            header = _header_start(text[start : marker.start()], bool(marker["old"]))
            kept.append(text[position : start + header])
            position = marker.end()
        else:
            sign_off = _SIGN_OFF.search(text, max(position, marker.start() - 500), marker.start())
            kept.append(text[position : (sign_off or marker).start()])
            limit = min(marker.end() + REACH, following.start() if following else len(text))
            after = text[marker.end() : limit]
            # Around 2002, the small print followed the book.
            is_trailer = following and following["old"] and not re.search(_NOTICE, after)
            is_trailer = is_trailer and re.search(_SMALL_PRINT, after)
            position = limit if is_trailer else marker.end() + _footer_end(after)
    return "\n\n".join([*kept, text[position:]])


def _header_start(before: str, is_old: bool) -> int:
    """A header is a title line, then the notice and fields such as `Author:`, and little else."""
    for title in re.finditer(_TITLE, before):
        header = before[title.start() :]
        has_notice = re.search(_NOTICE, header[:2_000], re.I)
        if is_old and has_notice and "SMALL PRINT" in header:
            return title.start()
        first, *others = re.split(r"\n\s*\n", header)
        remarks = sum(len(each) for each in others if not _is_stock(each))
        # A dialogue, too, is paragraphs that begin with a name and a colon.
        remarks += sum(
            map(len, others[_MOST_PARAGRAPHS if has_notice else _MOST_PARAGRAPHS // 3 :])
        )
        allowed = _MOST_REMARKS if has_notice else _MOST_REMARKS // 4
        if remarks <= allowed and len(first) <= allowed + _LONGEST_PARAGRAPH * bool(has_notice):
            return title.start()
    small_print = re.search(_SMALL_PRINT, before) if is_old else None
    return small_print.start() if small_print else len(before)


def _is_stock(paragraph: str) -> bool:
    return len(paragraph) < _LONGEST_PARAGRAPH and bool(re.match(_STOCK_PARAGRAPH, paragraph))


def _footer_end(after: str) -> int:
    """A footer is the licence, which follows its marker at once."""
    if not re.search(_LICENCE, after[:600]):
        return 0
    if last_words := _LAST_WORDS.search(after):
        return last_words.end()
    # It is shortened or reworded, so it ends where it stops naming the project.
    end = 0
    for mention in re.finditer(_MENTION, after):
        if mention.start() > end + 2 * _LONGEST_PARAGRAPH:
            break
        end = mention.end()
    line_end = after.find("\n", end)
    return len(after) if line_end < 0 else line_end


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
