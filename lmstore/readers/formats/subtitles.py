"""SubRip, WebVTT, SubViewer and SubStation subtitles. The file is one document, of what is said."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from lmstore.errors import UnreadableSource
from lmstore.readers.content import Content
from lmstore.readers.decoding import LONGEST_UNIT, numbered_lines, open_text, too_long
from lmstore.readers.reading import BATCH_SIZE, Format, Item, Part, Reading
from lmstore.settings import Settings

_TIME = r"(?:\d+:)?\d+:\d+(?:[,.:]\d+)?"
_TIMING = rf"({_TIME})(?:\s*-+>\s*|,(?=\d+:\d+:))({_TIME})"
_DIALOGUE = rf"Dialogue:[^,]*,({_TIME}),({_TIME}),(?:[^,]*,){{6}}(.*)"
_STYLING = (
    rf"(?i)<rt>.*?</rt>|</?(?:[biucv]|font|lang|ruby|span)\b[^<>]*>|<{_TIME}>|\{{\\[^{{}}]*\}}"
)
_PAUSE = 3
"""Seconds of silence that end a paragraph."""


def read(content: Content, reading: Reading, settings: Settings) -> Iterator[Item]:
    """A cue is a line, so a sentence may run on into the next cue."""
    from html import unescape

    pieces: list[str] = []
    size, last_end, last_lines, is_rolling = 0, 0.0, [""], False
    with open_text(content, reading.encoding) as file:
        for start, end, cue in _cues(line.strip() for _, line in numbered_lines(file)):
            # Captions that were made by machine time each word, and show each line again.
            is_rolling = is_rolling or any(re.search(f"<{_TIME}><c", line) for line in cue)
            lines = [
                unescape(re.sub(_STYLING, "", line)).replace("\0", " ").strip() for line in cue
            ]
            new = [line for line in lines if line and not (is_rolling and line in last_lines)]
            # A dash marks a change of speaker.
            said = " ".join(re.sub(r"^(?:[-–—](?![-\d])|>>+)\s*", "", line) for line in new)
            goes_on = "".join(pieces[-1:]).endswith((",\n", "...\n", "…\n"))
            is_after_pause = start - last_end > _PAUSE and not goes_on
            if size > BATCH_SIZE and (
                is_after_pause or pieces[-1].endswith((".\n", "?\n", "。\n"))
            ):
                yield Part("".join(pieces))
                pieces, size = [], 0
            if said:
                pieces.append("\n" * is_after_pause + said + "\n")
            if (size := size + len(said)) > LONGEST_UNIT:
                raise too_long("the speech between two pauses")
            last_end, last_lines = end, lines
    yield Part("".join(pieces), {})


def _cues(lines: Iterable[str]) -> Iterator[tuple[float, float, list[str]]]:
    """The start and end of each, in seconds, and its lines."""
    times: tuple[float, float] | None = None
    cue: list[str] = []
    size, in_cue, after_blank, has_text, is_empty = 0, False, True, False, False
    for line, following in pairwise(chain(lines, [""])):
        if timing := re.match(_DIALOGUE, line) or re.match(_TIMING, line):
            if times:
                yield *times, cue
            times = _seconds(timing[1]), _seconds(timing[2])
            in_cue, size = timing.lastindex == 2, 0
            cue = [] if in_cue else re.split(r"\\[Nnh]", timing[3])
        elif after_blank and re.match(
            r"(?:WEBVTT|NOTE|STYLE|REGION|\[Script Info\])(?:\s|$)", line
        ):
            in_cue, is_empty = False, True
        # A cue's number, or its name, stands just before its times.
        elif in_cue and not ((after_blank or line.isdecimal()) and re.match(_TIMING, following)):
            cue += [line] if line else []
            if (size := size + len(line)) > BATCH_SIZE:
                raise UnreadableSource(f"a cue is over the limit of {BATCH_SIZE:,} characters")
        after_blank, has_text = not line, has_text or bool(line)
    if times:
        yield *times, cue
    elif has_text and not is_empty:
        raise UnreadableSource(
            "it has no cue, such as 00:00:01,000 --> 00:00:03,500: "
            "if it is plain text, pass --input-format text"
        )


def _seconds(time: str) -> float:
    clock = re.split("[,.]", time)[0].split(":")[:3]
    return sum(int(part) * 60.0**place for place, part in enumerate(reversed(clock)))


FORMAT = Format(
    "subtitles",
    (".srt", ".vtt", ".sbv", ".ass", ".ssa"),
    read,
    signature=rf"\s*(?:WEBVTT\s|\[Script Info\]|\d+\s*\n{_TIME} *--> *{_TIME})",
    description="subtitles",
)
