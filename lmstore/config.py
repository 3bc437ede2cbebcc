"""Reads TOML into checked tables, with errors that name the place and the nearest valid key."""

import os
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from lmstore.errors import LmstoreError, UsageError, check_choice


class Table(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        # A key may be spelled as its option is, with hyphens.
        given = {key.replace("-", "_"): value for key, value in given.items()}
        for key in given:
            check_choice("key", key, cls.model_fields)
        return given


AnyTable = TypeVar("AnyTable", bound=Table)


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise LmstoreError(f"cannot read {path}: {error.strerror}; check the path") from error
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{path} is not UTF-8 at offset {error.start}: save it as UTF-8"
        ) from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from error


def checked(table: type[AnyTable], given: Any, path: object, within: str = "") -> AnyTable:
    try:
        return table.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        steps = [str(step + 1) if isinstance(step, int) else step for step in first["loc"]]
        place = ".".join(step for step in [within, *steps] if step.isidentifier() or step.isdigit())
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] not in ("value_error", "missing"):
            problem += f", not {first['input']!r}"
        raise UsageError(f"{path}: {place + ': ' if place else ''}{problem}") from None
