"""What the address bar holds."""

import re
from collections.abc import Mapping
from typing import Self
from urllib.parse import urlencode

from pydantic import BaseModel, Field, ValidationError

from lmstore.errors import UsageError
from lmstore.schema.methods import DEFAULT_SMOOTHING

MOST_PHRASES = 8
LONGEST_SEARCH = 400
LONGEST_TEXT = 1_000
_COMMAS = ",，،"


class Query(BaseModel):
    """The page's state. A value that is empty takes its default."""

    token: str = ""
    q: str = Field(default="", max_length=LONGEST_SEARCH)
    """Phrases, with commas between them."""
    case: bool = False
    split: str = "all"
    by: str | None = None
    per: str | None = None
    date_format: str | None = Field(default=None, max_length=100)
    smooth: int = Field(default=0, ge=0, le=100)
    phrase: int = Field(default=1, ge=1, le=MOST_PHRASES)
    """The number of the phrase whose passages, collocates and next words are shown."""
    at: str | None = None
    """The value of the field whose passages are shown, after a sign that lets it be empty."""
    page: int = Field(default=1, ge=1, le=1_000_000)
    window: int = Field(default=5, ge=1, le=10)
    measure: str = "log_likelihood"
    text: str = Field(default="", max_length=LONGEST_TEXT)
    order: int | None = None
    method: str = DEFAULT_SMOOTHING

    @classmethod
    def of(cls, parameters: Mapping[str, str]) -> Self:
        """From a request's parameters."""
        try:
            return cls.model_validate({name: given for name, given in parameters.items() if given})
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(f"the value of {first['loc'][0]} is refused. {first['msg']}") from None

    @property
    def phrases(self) -> list[str]:
        r"""As they were typed. A comma that is part of a phrase is written \,."""
        parts = (part.strip() for part in re.split(rf"(?<!\\)[{_COMMAS}]", self.q))
        phrases = [re.sub(rf"\\([{_COMMAS}])", r"\1", part) for part in parts if part]
        if not 0 < len(phrases) <= MOST_PHRASES:
            raise UsageError(f"type from 1 to {MOST_PHRASES} phrases, with commas between them")
        return phrases

    @property
    def chosen(self) -> str:
        """The phrase that the cards for one phrase are about."""
        return self.phrases[min(self.phrase, len(self.phrases)) - 1]

    def link(self, **changes: object) -> str:
        """The address of this state with some changes. None takes a value out."""
        state = self.model_dump(exclude_defaults=True) | changes
        return "?" + urlencode({name: "" if each is None else each for name, each in state.items()})

    def searching_for(self, phrase: str) -> str:
        """The address of a search for exactly this phrase."""
        escaped = re.sub(rf"[*{_COMMAS}]", r"\\\g<0>", phrase)
        return self.link(q=escaped, phrase=None, at=None, page=None)
