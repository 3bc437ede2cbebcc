"""The settings that are fixed when a store is created."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from lmstore.errors import LmstoreError, UsageError, check_choice, check_range
from lmstore.options import CountOptions, TextOptions, options_in

MAX_ORDER = 10
CHOICES = {
    "segment": ("sentences", "lines"),
    "tokenizer": ("words", "whitespace", "characters"),
    "normalize": ("none", "stem", "lemma"),
    "split_by": ("sentence", "document"),
    "unspaced_words": ("dictionary", "characters"),
}
PRETOKENIZED = {"segment": "lines", "tokenizer": "whitespace"}
TEXT_OPTIONS = tuple(options_in(TextOptions))


@dataclass(frozen=True)
class Settings:
    order: int = 3
    segment: str = "sentences"
    tokenizer: str = "words"
    language: str = "en"
    abbreviations: tuple[str, ...] = ()
    lowercase: bool = False
    no_punctuation: bool = False
    normalize: str = "none"
    unspaced_words: str = "dictionary"
    """How Chinese, Japanese and Thai are cut into words."""
    ratios: tuple[float, ...] = (80, 10, 10)
    split_by: str = "sentence"
    seed: int = 0

    def __post_init__(self) -> None:
        check_range("order", self.order, 1, MAX_ORDER)
        check_range("seed", self.seed, 0, 2**63 - 1)
        for name, valid in CHOICES.items():
            check_choice(name, getattr(self, name), valid)
        if not re.fullmatch("[a-z]{2,3}", self.language):
            raise UsageError(f"language must be a code such as en or de, not {self.language!r}")
        if self.tokenizer == "characters" and self.normalize != "none":
            raise UsageError("--normalize works on words: leave it out with --tokenizer characters")

    @classmethod
    def from_rows(cls, rows: Mapping[str, str]) -> Self:
        parsers: dict[Any, Any] = {int: int, bool: "true".__eq__}
        values = {each.name: parsers.get(each.type, str)(rows[each.name]) for each in fields(cls)}
        if values["unspaced_words"] == "undecided":  # Format 2, before any such text.
            del values["unspaced_words"]
        return cls(**given_settings(values))

    def rows(self) -> dict[str, str]:
        return {name: _as_text(value) for name, value in asdict(self).items()}

    def check_same_tokens(self, other: Self) -> None:
        for name in ("tokenizer", "lowercase", "no_punctuation", "normalize"):
            if (own := self.rows()[name]) != (theirs := other.rows()[name]):
                raise LmstoreError(
                    f"the stores differ in {name} ({own} and {theirs}), so their words do not "
                    "compare: build both with the same text settings"
                )

    def check_agrees(self, given: Mapping[str, Any]) -> None:
        for name, value in given.items():
            if value != getattr(self, name):
                remedy = "make another store of it with `lmstore derive`"
                raise LmstoreError(
                    f"the store has {name} = {self.rows()[name] or 'none'}, but {_as_text(value)} "
                    "was asked for: leave the option out, or "
                    + (remedy if self.can_derive(name, value) else "ingest into a new store")
                )

    def can_derive(self, name: str, value: Any) -> bool:
        """Whether tokens made with these settings are enough to give one of them this value."""
        if name in options_in(CountOptions) or value == getattr(self, name):
            return True
        if name == "normalize":
            # A lemma depends on its word's case.
            return self.normalize == "none" and not (value == "lemma" and self.lowercase)
        return name in ("lowercase", "no_punctuation") and value


def given_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a user chose, in the form that `Settings` holds. None is no choice."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        check_choice("option", name, ["pretokenized", *(each.name for each in fields(Settings))])
    if given.pop("pretokenized", False):
        for name, value in PRETOKENIZED.items():
            if given.setdefault(name, value) != value:
                raise UsageError(f"--pretokenized means {name} = {value}, not {given[name]}")
    if "ratios" in given:
        given["ratios"] = _percentages(given["ratios"])
    if "abbreviations" in given:
        words = (word.strip().removesuffix(".") for word in listed(given["abbreviations"]))
        given["abbreviations"] = tuple(sorted(set(words) - {""}))
    if "language" in given:
        given["language"] = re.split("[-_]", str(given["language"]))[0].lower()
    Settings(**given)
    return given


def listed(value: Any) -> list[Any]:
    """A list, or a string with commas between its items."""
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else list(value)


def _percentages(ratios: Any) -> tuple[float, ...]:
    try:
        shares = [float(share) for share in listed(ratios)]
    except (TypeError, ValueError):
        shares = []
    if len(shares) != 3 or min(shares) < 0 or not 0 < sum(shares) < math.inf:
        raise UsageError(f"ratios must be three shares such as 80,10,10, not {ratios!r}")
    total = sum(shares)
    scale = 1 if math.isclose(total, 100, rel_tol=1e-6) else 100 / total
    return tuple(round(share * scale, 6) for share in shares)


def _as_text(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_as_text, value))
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    return str(value).lower() if isinstance(value, bool) else str(value)
