"""Reads TOML into checked tables, with errors that name the place and the nearest valid key."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from lmstore.errors import LmstoreError, UsageError, check_choice

_VARIABLE = re.compile(r"\$\$\{|\$\{(?:(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\})?")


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


def with_environment(given: Any, path: object) -> Any:
    """With each ${NAME} or ${NAME:-default} in a string read from the environment. $${ is ${."""

    def read(match: re.Match[str]) -> str:
        if match[0] == "$${":
            return "${"
        if not match["name"]:
            raise UsageError(f"{path}: write ${{NAME}} for a variable, and $${{ for a plain ${{")
        # An empty one counts as unset, or "${DATA}/" would name the root of the file system.
        if (found := os.environ.get(match["name"]) or match["default"]) is None:
            raise UsageError(
                f"{path}: the environment variable {match['name']} is empty or not set: set it"
            )
        return found

    if isinstance(given, dict):
        return {key: with_environment(each, path) for key, each in given.items()}
    if isinstance(given, list):
        return [with_environment(each, path) for each in given]
    return _VARIABLE.sub(read, given) if isinstance(given, str) else given


def checked(table: type[AnyTable], given: Any, path: object, within: str = "") -> AnyTable:
    try:
        return table.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        steps = [str(step + 1) if isinstance(step, int) else step for step in first["loc"]]
        place = ".".join(step for step in [within, *steps] if step.isidentifier() or step.isdigit())
        problem = first["msg"].removeprefix("Value error, ")
        # A URL may hold a password.
        if first["type"] not in ("value_error", "missing") and "://" not in repr(first["input"]):
            problem += f", not {first['input']!r}"
        raise UsageError(f"{path}: {place + ': ' if place else ''}{problem}") from None
