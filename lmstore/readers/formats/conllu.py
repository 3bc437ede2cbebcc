"""CoNLL-U treebanks, which bring their own sentences, words and lemmas."""

import re
from collections.abc import Iterator
from typing import IO

from lmstore.readers.content import Content
from lmstore.readers.decoding import LONGEST_UNIT, numbered_lines, open_text, too_long
from lmstore.readers.reading import BATCH_SIZE, BadRecord, Format, Item, Part, Reading
from lmstore.settings import Settings

_COLUMNS = 10
_MOST_COMMENTS = 1_000
_OF_A_SENTENCE = (
    r"(?i)global\.|newpar|sent(?:ence)?(?:[\W_]|$)|s_|speaker|addressee|translit|transition|gloss"
    r"|(?:.*[\W_])?text(?:[\W_]|$)"
)


def read(content: Content, reading: Reading, settings: Settings) -> Iterator[Item]:
    """A comment is its document's metadata, unless it differs between the sentences."""
    sentences: list[str] = []
    metadata: dict[str, str] = {}
    size, has_words = 0, False
    with open_text(content, reading.encoding) as file:
        for comments, sentence in _sentences(file, settings.normalize == "lemma"):
            if "newdoc" in comments and has_words:
                yield Part("".join(sentences), metadata)
                sentences, size, has_words = [], 0, False
            if "newdoc" in comments:
                metadata = {}
                del comments["newdoc"]
            for key, value in comments.items():
                if not has_words:
                    metadata[key] = value
                elif metadata.get(key, value) != value:
                    del metadata[key]
            if isinstance(sentence, BadRecord):
                yield sentence
            elif sentence:
                sentences.append(sentence + "\n")
                size, has_words = size + len(sentence), True
                if size > BATCH_SIZE:
                    yield Part("".join(sentences))
                    sentences, size = [], 0
    yield Part("".join(sentences), metadata)


def _sentences(file: IO[str], lemmas: bool) -> Iterator[tuple[dict[str, str], str | BadRecord]]:
    comments: dict[str, str] = {}
    words: list[str] = []
    size, bad = 0, None
    for number, line in numbered_lines(file):
        line = line.strip()
        # A comment or a first word starts a sentence even where the blank line was lost.
        if (words or bad) and (not line or line.startswith(("#", "1\t"))):
            yield comments, bad or " ".join(words)
            comments, words, size, bad = {}, [], 0, None
        if line.startswith("#"):
            if len(comments) < _MOST_COMMENTS:
                comments |= _comment(line[1:].strip())
        elif line:
            columns = line.split("\t")
            if len(columns) != _COLUMNS or not re.fullmatch(r"\d+([-.]\d+)?", columns[0]):
                reason = "which has a number and nine more columns divided by tabs"
                bad = bad or BadRecord(number, f"line {number} is not CoNLL-U, {reason}")
            # Ranges and empty nodes are not words.
            elif columns[0].isdigit():
                word = columns[2] if lemmas and columns[2] != "_" else columns[1]
                words.append("_".join(word.replace("\0", " ").split()))
                if (size := size + len(word) + 8) > LONGEST_UNIT:
                    raise too_long(f"the sentence at line {number}")
    if words or bad:
        yield comments, bad or " ".join(words)


def _comment(comment: str) -> dict[str, str]:
    key, _, value = map(str.strip, comment.partition("="))
    fields = {}
    if start := re.match(r"newdoc(?:[\s_]+|$)", key):
        key = key[start.end() :]
        if key in ("", "id"):
            fields["newdoc"] = ""
    if key and value and not re.match(_OF_A_SENTENCE, key):
        fields[key.removeprefix("meta::")] = value
    return fields


FORMAT = Format(
    "conllu",
    (".conllu",),
    read,
    annotated=True,
    signature=r"(?>#.*\n|\r?\n)*+1(?:-\d+)?(?:\t[^\t\n]+){9}\n\d",
    description="CoNLL-U",
)
