"""Arrow types for values that may be of any type. What no one type holds unchanged becomes JSON."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import Any

import pyarrow as pa

from lmstore.cells import json_text
from lmstore.readers.columnar import values_in


def column_of(values: list[Any]) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        column = pa.array(values)
        if _holds(column.type, values):
            return column
    return _as_json(values)


def widest(types: set[pa.DataType]) -> pa.DataType:
    """The type that may hold them all. Whether it does, only `converted` can tell."""
    if len(types := types - {pa.null()}) < 2:
        return next(iter(types), pa.null())
    plain = (kind.value_type if pa.types.is_dictionary(kind) else kind for kind in types)
    schemas = [pa.schema({"": _without_views(kind)}) for kind in sorted(plain, key=str)]
    with suppress(pa.ArrowException):
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    return pa.json_()


def converted(column: pa.Array, kind: pa.DataType) -> pa.Array:
    """Raises ArrowException if a value would change."""
    if column.type == kind:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), kind)
    return _as_json(values_in(column)) if kind == pa.json_() else column.cast(kind)


def _holds(kind: pa.DataType, values: Iterable[Any]) -> bool:
    """Arrow would take true for 1.0 and text for bytes or a list, and Parquet has no {}."""
    present = [value for value in values if value is not None]
    if len(kinds := set(map(type, present))) > 1 and kinds != {int, float}:
        return False
    if pa.types.is_struct(kind):
        return kind.num_fields > 0 and all(
            _holds(field.type, (value.get(field.name) for value in present)) for field in kind
        )
    return not pa.types.is_list(kind) or _holds(kind.value_type, chain.from_iterable(present))


def _without_views(kind: pa.DataType) -> pa.DataType:
    return pa.large_string() if kind == pa.string_view() else kind


def _as_json(values: list[Any]) -> pa.Array:
    texts = [None if value is None else json_text(value) for value in values]
    return pa.ExtensionArray.from_storage(pa.json_(), pa.array(texts, pa.string()))
