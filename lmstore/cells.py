"""Values at full precision, as the cells of CSV and TSV and the values of JSON."""

import csv
import json
import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from itertools import chain
from typing import IO, Any

from lmstore.display import plain

_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@＝＋－＠]\s*\S")
"""What a spreadsheet would run. A sign needs something after it to be a formula."""
_INERT = re.compile(r"-+|[-+]?[0-9]+(\.[0-9]+)?")
"""Dashes and signed numbers, which start like a formula but are none."""


def write_csv(file: IO[str], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text that a spreadsheet would take for a formula gets an apostrophe before it."""

    def safe(value: Any) -> Any:
        if isinstance(value, bytes):
            value = exact(value)
        if isinstance(value, str):
            return f"'{value}" if _FORMULA.match(value) and not _INERT.fullmatch(value) else value
        return exact(value)

    csv.writer(file).writerows(map(safe, row) for row in chain([columns], rows))


def exact(value: Any) -> str:
    if isinstance(value, list | dict | tuple | bool):
        return json_text(value)
    if isinstance(value, bytes):
        return b64encode(value).decode()
    return "" if value is None else str(value)


def json_text(value: Any) -> str:
    """An infinite number becomes "inf" or "-inf", and NaN "nan"."""
    try:
        return _encode(value)
    except ValueError:
        return _encode(plain(value))


def _json_fallback(value: Any) -> Any:
    """For the values that JSON has no form for. A decimal that a float would change is a string."""
    if isinstance(value, Decimal) and value.is_finite():
        if value == int(value):
            return int(value)
        if Decimal(repr(float(value))) == value:
            return float(value)
    return value.isoformat() if isinstance(value, date) else exact(value)


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_json_fallback).encode
