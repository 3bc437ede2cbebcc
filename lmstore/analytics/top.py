"""The commonest n-grams that fit a pattern. The SQL depends on the pattern, so it is no macro."""

import re
from dataclasses import replace

from lmstore.errors import UsageError
from lmstore.schema import END, MARKERS, SPLITS, START
from lmstore.settings import Settings
from lmstore.storage.connection import literal

_RARE_LETTERS = range(0x250, 0x2B0)


def pattern_tokens(pattern: str, settings: Settings) -> list[str]:
    from lmstore.text.tokenizer import tokens_of

    # A letter carries each wildcard and marker through the tokenizer, inside its word.
    unused = (letter for letter in map(chr, _RARE_LETTERS) if letter not in pattern.lower())
    stand_ins = dict(zip(("*", MARKERS[START], MARKERS[END]), unused, strict=False))
    for symbol, letter in stand_ins.items():
        pattern = pattern.replace(symbol, letter)
    unstemmed, tokens = replace(settings, normalize="none"), []
    for part in [pattern] if settings.tokenizer == "characters" else pattern.split():
        sentences = tokens_of(part, unstemmed if stand_ins["*"] in part else settings)
        tokens += [token for sentence in sentences for token in sentence]
    if not tokens:
        raise UsageError("the pattern has no tokens under the store's settings")
    symbols = {ord(letter): symbol for symbol, letter in stand_ins.items()}
    return [token.translate(symbols) for token in tokens]


def top_query(tokens: list[str], split: str, limit: str, markers: bool) -> str:
    conditions = ["true"]
    for place, token in enumerate(tokens, 1):
        if token != "*":
            like = literal(re.sub(r"([%_\\])", r"\\\1", token).replace("*", "%"))
            conditions.append(
                f"w{place} in (select word_id from lm_words where word like {like} escape '\\')"
            )
        if "*" in token and not markers:
            conditions.append(f"w{place} not in ({START}, {END})")
    count = " + ".join(f"{name}_count::bigint" for name in SPLITS if split in (name, "all"))
    places = range(1, len(tokens) + 1)
    words = ", ".join(f"w{place}" for place in places)
    # Words are spelled out only for the rows that reach the limit's count.
    return f"""
        with matching as not materialized (
            select {words}, {count} as count from lm_counts_{len(tokens)}
            where count > 0 and {" and ".join(conditions)}
        ),
        highest as (select count from matching order by count desc limit {limit}),
        shown as materialized (from matching where count >= (select min(count) from highest))
        select concat_ws(' ', {", ".join(f"t{place}.word" for place in places)}) as ngram, count
        from shown {" ".join(f"join lm_words t{at} on t{at}.word_id = w{at}" for at in places)}
        order by count desc, ngram
    """
