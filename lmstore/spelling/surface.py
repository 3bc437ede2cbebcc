"""Words as the user wrote them: which may be changed, and how, leaving all else as it was."""

import unicodedata

from lmstore.text.casing import upper_case

_LONGEST_WORD = 30
_APOSTROPHES = str.maketrans("‘’", "''")


def is_word(token: str) -> bool:
    letters = token.replace("'", "")
    return (
        len(token) <= _LONGEST_WORD
        and letters[:1].isalpha()
        and all(unicodedata.category(each)[0] in "LM" for each in letters if not each.isalpha())
    )


def is_acronym(token: str) -> bool:
    return (len(token) <= 4 and token.isupper()) or (
        not token.isupper() and token[1:] != token[1:].lower()
    )


def cased_like(typed: str, form: str, language: str) -> str:
    if typed.isupper():
        return upper_case(form, language)
    return upper_case(form[0], language) + form[1:] if typed[0].isupper() else form


def rewritten(text: str, tokens: list[tuple[str, str | None]]) -> str:
    """The text with some tokens changed, and every other character as it was."""
    if not any(word for _, word in tokens):
        return text
    searched, pieces, copied, position = text.translate(_APOSTROPHES), [], 0, 0
    for token, word in tokens:
        spellings = {token.translate(_APOSTROPHES), unicodedata.normalize("NFD", token)}
        found = [
            (start, len(each))
            for each in spellings
            if (start := searched.find(each, position)) >= 0
        ]
        if found:
            start, length = min(found)
            position = start + length
            if word:
                pieces += [text[copied:start], word.replace("'", "’") if "’" in text else word]
                copied = position
    return "".join([*pieces, text[copied:]])
