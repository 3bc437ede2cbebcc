"""Words with their parts of speech, as in the Brown corpus. The file is one document."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from lmstore.errors import UnreadableSource
from lmstore.readers.content import Content
from lmstore.readers.decoding import LONGEST_UNIT, numbered_lines, open_text, too_long
from lmstore.readers.reading import BATCH_SIZE, Format, Item, Part, Reading
from lmstore.settings import Settings

_SEPARATORS = "/_|"
_MARKUP = r"""</?\w+(?:\s+[\w:-]+=(?:"[^"]*"|[^\s>]+))*>|=+|\*x\*.*|-DOCSTART-.*"""
_ENDS = (".", "?", "!")


def read(content: Content, reading: Reading, settings: Settings) -> Iterator[Item]:
    sentences: list[list[str]] = []
    size = 0
    with open_text(content, reading.encoding) as file:
        lines = (line.replace("\0", " ").strip() for _, line in numbered_lines(file))
        for words in _sentences("" if re.fullmatch(_MARKUP, line) else line for line in lines):
            sentences.append(words)
            if (size := size + sum(map(len, words)) + len(words)) > BATCH_SIZE:
                yield Part(_text(sentences, settings))
                sentences, size = [], 0
    yield Part(_text(sentences, settings), {})


def _sentences(lines: Iterator[str]) -> Iterator[list[str]]:
    """A line is a sentence, unless the file has a word or a bracketed chunk a line."""
    head: list[str] = []
    size = 0
    while size < 20_000 and (line := next(lines, None)) is not None:
        if line or head:
            head.append(line)
            size += len(line) + 1
    rows = [line.split() for line in head if line]
    separator = _separator(rows)
    is_chunked = any(row[0] == "[" and row[-1] == "]" for row in rows)
    is_wrapped = is_chunked or not separator or all(len(row) == 1 for row in rows)
    words: list[str] = []
    for line in chain(head, lines):
        new = _words(line.split(), separator)
        # A closing quote or bracket stays with its sentence.
        has_ended = words and words[-1] in _ENDS and new[:1] not in (["''"], [")"], ["»"])
        if words and (not line or not is_wrapped or (separator and has_ended)):
            yield words
            words = []
        words += new
        if len(words) > LONGEST_UNIT // 10:
            raise too_long("a sentence")
    if words:
        yield words


def _separator(rows: list[list[str]]) -> str:
    """What stands between a word and its tag. Nothing, if they are in columns."""
    tokens = [token for token in islice(chain(*rows), 2_000) if token not in "[]"]
    counts = {each: sum(each in token[1:-1] for token in tokens) for each in _SEPARATORS}
    separator = max(counts, key=counts.__getitem__)
    if counts[separator] >= len(tokens) / 2:
        return separator
    if len({len(row) for row in rows}) == 1 and 2 <= len(rows[0]) <= 4 and len(rows) > 1:
        return ""
    raise UnreadableSource(
        "most of its words have no tag, as in ferry/nn or ferry_NN: "
        "if it is plain text, pass --input-format text"
    )


def _words(tokens: list[str], separator: str) -> list[str]:
    if not separator:
        return tokens[:1]
    # Switchboard starts a line with its speaker, and the Penn Treebank brackets its chunks.
    if tokens and tokens[0].endswith(":") and separator not in tokens[0]:
        tokens = tokens[1:]
    words = (token.rpartition(separator)[0] or token for token in tokens if token not in "[]")
    return [word.replace("\\/", "/") for word in words]


def _text(sentences: list[list[str]], settings: Settings) -> str:
    if settings.normalize == "lemma":
        # The tokenizer leaves the lemmas of annotated text to its reader.
        import pyarrow as pa

        from lmstore.text.normalize import lemmas

        forms = pa.array(set(chain(*sentences)), pa.string())
        found = lemmas(forms, settings.language)
        lemma = dict(zip(forms.to_pylist(), found.to_pylist(), strict=True))
        sentences = [[lemma[word] for word in words] for words in sentences]
    return "".join(" ".join(words) + "\n" for words in sentences)


FORMAT = Format(
    "tagged",
    (),
    read,
    annotated=True,
    # Paths, addresses and names in code have these separators too, and no tagged punctuation.
    signature=(r"(?=(?:[\s=\[\]]*+\S+[/_][^\s/_]{1,12}(?!\S)){5})(?s:.){0,2000}?\s[.,][/_][.,A-Z]"),
    description="words with part-of-speech tags",
)
