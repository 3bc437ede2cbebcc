"""Where sentences start though no mark ends the one before, as in lists, mail and web pages."""

import numpy as np

from lmstore.runtime.arrays import Ints
from lmstore.text.context import Text, Tokens

URL = r"^((?i:https?|ftp)://|www\.)"
EMOJI = r"^[\x{1f300}-\x{1faff}☹☺♡♥❤]"

_BULLETS = "-*•–‣◦"
_EYES, _MOUTHS = ":;=", ")(DPp"
_TIME = r"^[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?$"
_LABEL = r"^(.|[0-9]+|[ivx]+|[A-Z]{2,3})$"
"""In brackets, these label what follows: (a), (iv), (AP)"""
_DIVIDER = "^(-{5,}|_{5,})$"
_FLOURISHES = "♪♫☆★^＾笑"


def list_items(text: Text) -> Ints:
    """Lines that start with a number or a bullet, in a paragraph that has several."""
    if len(text.line_starts) < 2:
        return text.line_starts[:0]
    items = text.apply(_items, text.line_starts)
    paragraphs = text.paragraph_of(items)
    return items[np.bincount(paragraphs)[paragraphs] > 1]


def starts(text: Text) -> Ints:
    """The starts that the rules below find. Those after marks must be known already."""
    signs = f"{URL}|{EMOJI}|{_TIME}|{_DIVIDER}|^[{_EYES}{_FLOURISHES}>]$"
    # I and A have their capital anywhere.
    starters = [word for word in text.language.starters if word[1:2].isalpha()]
    words = text.among([*starters, *filter(str.istitle, text.language.farewells)])
    opening = text.opens_sentence[words]
    return np.concatenate(
        [
            text.apply(_after_signs, text.matching(signs)),
            text.apply(_signatures, words[opening]),
            text.apply(_starters, words[~opening]),
        ]
    )


def _items(first: Tokens) -> Ints:
    bullets = first.places[first.among(_BULLETS) & first.spaced]
    first = first.only(first.digit & ~first.spaced)
    numbered = first.match(r"^\p{Nd}{1,3}$") & first[1].among(".)") & first[1].spaced
    return np.concatenate([bullets, first.places[numbered]])


def _after_signs(sign: Tokens) -> Ints:
    rules = {
        URL: _after_links,
        EMOJI: _after_emoji,
        f"{EMOJI}|^[{_FLOURISHES}]$": _after_flourishes,
        f"^[{_EYES}]$": _after_emoticons,
        f"{_DIVIDER}|^>$": _after_dividers,
        _TIME: _around_time_stamps,
    }
    return np.concatenate([rule(sign.only(sign.match(kind))) for kind, rule in rules.items()])


def _after_links(link: Tokens) -> Ints:
    """A link ends its sentence before a capital, and before another link."""
    return link[1].places[link.spaced & (link[1].upper | link[1].match(URL))]


def _after_emoji(emoji: Tokens) -> Ints:
    """An emoji also stands for a word (I ❤ Paris), so only a typical first word shows an end."""
    inside = ~emoji.opens_sentence & ~emoji[-1].opens_sentence
    return emoji[1].places[inside & emoji.spaced & emoji[1].among(emoji.text.language.starters)]


def _after_flourishes(sign: Tokens) -> Ints:
    """Japanese on the web ends a sentence with ♪, (笑) or a face, after a verb or particle."""
    bracketed = sign[-1].among("(（")
    word = sign.at(np.where(bracketed, sign[-2].places, sign[-1].places))
    sign = sign.only(word.match("[すたねよいなうん]$"))
    following = sign[1].past(lambda token: token.match(r"^([^\p{L}\p{N}「『]|[a-z])$"), 8)
    goes_on = following.match("^[をがはのにとでも]") | following[-1].among("」』、")
    return following.places[~following.blank & ~goes_on]


def _after_emoticons(eyes: Tokens) -> Ints:
    """:) and the like end a sentence before a capital, or if a mark has come before them."""
    eyes = eyes.only(~eyes.spaced & ~eyes[-1].blank)
    mouth = eyes[1].past(lambda nose: nose.among("-'") & ~nose.spaced, 1)
    last = mouth.past(lambda token: token.among(")(") & ~token.spaced, 3)
    face = mouth.among(_MOUTHS) & last.among(_MOUTHS) & last.spaced
    marked = eyes[-1].match("[.!?]$")
    apart = eyes[-1].spaced | marked
    return last[1].places[face & apart & (last[1].upper | (marked & last[1].alphanumeric))]


def _after_dividers(divider: Tokens) -> Ints:
    """A ruled line, or the end of <address> or <<attachment>>, before a capital."""
    ruled = ~divider.among(">") & divider[-1].spaced & divider.spaced
    closing = divider.among(">") & divider.spaced & divider[-1].match("^>$|.@.")
    closing &= ~divider[-1].opens_line & ~divider[-2].among(">")
    return divider[1].places[(ruled | closing) & divider[1].upper & ~divider[-1].blank]


def _around_time_stamps(time: Tokens) -> Ints:
    """A date and time that no sentence leads into, as above a message, stand by themselves."""
    time = time.only(time[-1].digit)
    slashed = time[-2].among("/") & time[-3].digit & time[-4].among("/") & time[-5].digit
    dated = slashed | time[-1].match(r"^[0-9]{1,4}[-.][0-9]{1,2}[-.][0-9]{2,4}$")
    date = time.at(time.places - np.where(slashed, 5, 1).astype(np.int32))
    following = time[1].past(lambda token: token.match("^[AP]M$|^[A-Z]{1,2}[SD]T$|^GMT$|^UTC$"), 2)
    named = date[-1].upper & ~date[-1].among(time.text.language.starters)
    after_sender = named | date[-1].match(".@.|^>$")
    alone = dated & (after_sender | date.opens_sentence)
    ends = alone & following.alphanumeric & ~following.lower
    return np.concatenate([date.places[dated & after_sender], following.places[ends]])


def _signatures(word: Tokens) -> Ints:
    """The name after "Best regards,", unless a mark or more of the sentence follows it."""
    farewells = word.text.language.farewells
    word = word.only(word.among(farewells))
    comma = word.past(lambda token: token.among(farewells), 3)
    name = comma[1]
    after = name.past(lambda token: token.upper, 3)
    signed = name.upper & (after.blank | after.digit | after.upper | after.opens_line)
    return name.places[comma.among(",") & signed]


def _starters(word: Tokens) -> Ints:
    """A typical first word, with its capital, after a bracket, a number or an address.

    Verse starts each line so, and a title gives a capital to the next word too.
    """
    word = word.only(word[-1].spaced & ~word[-1].opens_sentence & ~word.opens_line)
    word = word.only(
        word.among(word.text.language.starters) & (word[1].lower | word[1].among("I,"))
    )
    before = word[-1]
    bracket = before.among(")]") & ~word[-2].match(_LABEL)
    number = before.digit & word[-2].alphanumeric
    return word.places[bracket | number | before.match(".@.")]
