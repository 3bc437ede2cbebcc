"""What a user typed, checked and written as SQL."""

import re
from collections.abc import Iterable
from dataclasses import replace

from lmstore.errors import UsageError, check_choice, check_range
from lmstore.schema import END, MARKERS, SPLITS, START
from lmstore.settings import Settings
from lmstore.storage.connection import literal

_RARE_LETTERS = range(0x250, 0x2B0)
_WILDCARD = re.compile(r"(?<!\\)\*")


def has_wildcard(text: str) -> bool:
    """Whether the text has a * with no backslash before it."""
    return bool(_WILDCARD.search(text))


def pattern_tokens(pattern: str, settings: Settings) -> list[str]:
    r"""The tokens of a pattern, in which * is a wildcard, \* is a star and markers stay whole."""
    from lmstore.text.tokenizer import tokens_of

    # A letter carries each wildcard and marker through the tokenizer, inside its word.
    unused = (letter for letter in map(chr, _RARE_LETTERS) if letter not in pattern.lower())
    stand_ins = dict(zip(("*", MARKERS[START], MARKERS[END]), unused, strict=False))
    pattern = _WILDCARD.sub(stand_ins["*"], pattern).replace(r"\*", "*")
    for marker in (MARKERS[START], MARKERS[END]):
        pattern = pattern.replace(marker, stand_ins[marker])
    unstemmed, tokens = replace(settings, normalize="none"), []
    for part in [pattern] if settings.tokenizer == "characters" else pattern.split():
        sentences = tokens_of(part, unstemmed if stand_ins["*"] in part else settings)
        tokens += [token for sentence in sentences for token in sentence]
    if not tokens:
        raise UsageError("the pattern has no tokens under the store's settings")
    symbols = {ord(letter): symbol for symbol, letter in stand_ins.items()} | {ord("*"): r"\*"}
    return [token.translate(symbols) for token in tokens]


def phrase_tokens(phrase: str, settings: Settings) -> list[str]:
    """The tokens of a part of one sentence, which may be a pattern."""
    from lmstore.text.tokenizer import tokens_of

    if "*" in phrase:
        return pattern_tokens(phrase, settings)
    tokens, *more = tokens_of(phrase, settings) or [[]]
    if more or not tokens:
        raise UsageError(
            f"the phrase {phrase!r} must be a part of one sentence, with at least one token"
        )
    return tokens


def list_sql(texts: Iterable[str]) -> str:
    """A list of strings."""
    return f"[{', '.join(map(literal, texts))}]::varchar[]"


def stop_words_sql(stop_words: Iterable[str], settings: Settings) -> str:
    """A query for the ids and spellings of the stop words, in any case."""
    from lmstore.text.tokenizer import tokens_of

    if isinstance(stop_words, str):
        raise UsageError("stop_words must be a list of words, not one string")
    # Each is a paragraph, so that no two are read as one word.
    sentences = tokens_of("\n\n".join(stop_words), settings)
    listed = list_sql(sorted({token for sentence in sentences for token in sentence}))
    folded = f"select lm_folded(token) from unnest({listed}) as listed(token)"
    return f"from lm_words where lm_folded(word) in ({folded})"


def split_sql(split: str) -> str:
    """A split's name, or `all`."""
    check_choice("split", split, [*SPLITS, "all"])
    return literal(split)


def limit_sql(limit: int | None) -> str:
    """A number of rows. None is no limit."""
    if limit is None:
        return "null"
    check_range("limit", limit, 0, 2**40)
    return str(limit)
