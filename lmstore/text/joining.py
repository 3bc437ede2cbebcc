"""Tokens back into text that reads naturally."""

import unicodedata

from lmstore.text.characters import SPACE

_CLINGS_LEFT = set(".,;:!?%…।؟،/")
_CLINGS_RIGHT = set("$£#¿¡/")


def join_tokens(tokens: list[str], tokenizer: str) -> str:
    if tokenizer == "characters":
        return "".join(tokens).replace(SPACE, " ")
    if tokenizer == "whitespace":
        return " ".join(tokens)
    text, clings, open_quotes = [], True, set[str]()
    for place, token in enumerate(tokens, 1):
        kind = unicodedata.category(token[0])
        if token in ('"', "'", "_"):
            closes = token in open_quotes or place == len(tokens)
            kind = "Pf" if closes else "Pi"
            open_quotes ^= {token}
        wide = unicodedata.east_asian_width(token[0]) in "WF" and kind != "So"
        attached = clings or wide or kind in ("Pe", "Pf") or set(token) <= _CLINGS_LEFT
        text.append(token if attached else f" {token}")
        clings = (
            wide
            or kind in ("Ps", "Pi")
            or token in _CLINGS_RIGHT
            or (kind[0] == "L" and token[-1] == "'")
        )
    return "".join(text)
