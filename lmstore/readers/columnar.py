"""Arrow's columns as Python values and as JSON, and Python's records as Arrow's columns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json, to_json

_MOST_FIELDS = 100
"""With more, a block has too few records for columns to pay."""


def json_of(values: Sequence[Any]) -> list[str]:
    return [
        to_json(value, inf_nan_mode="null", bytes_mode="base64", fallback=str).decode()
        for value in values
    ]


def json_rows(columns: Mapping[str, pa.Array], count: int) -> list[str]:
    """Each row as a JSON object."""
    if not columns:
        return ["{}"] * count
    pieces: list[Any] = []
    for name, column in zip(json_of(list(columns)), columns.values(), strict=True):
        pieces += [f"{',' if pieces else '{'}{name}:", _json_column(column)]
    return pc.binary_join_element_wise(*pieces, "}", "").to_pylist()


def _json_column(column: pa.Array) -> pa.Array:
    if pa.types.is_integer(column.type):
        return column.cast(pa.string()).fill_null("null")
    # Labels and dates repeat, so each is written once. Nested values cannot be compared.
    with suppress(pa.ArrowNotImplementedError):
        encoded = column.dictionary_encode()
        distinct = pa.array(json_of(values_in(encoded.dictionary)), pa.string())
        return distinct.take(encoded.indices).fill_null("null")
    return pa.array(json_of(values_in(column)), pa.string())


def records_in(batch: pa.RecordBatch) -> Iterator[dict[str, Any]]:
    names = [name for name in batch.column_names if not name.startswith("__index_level_")]
    columns = [values_in(batch[name]) for name in names]
    return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))


def values_in(column: pa.Array) -> list[Any]:
    """Maps become dicts, and a value that Python has no form for becomes Arrow's text for it."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        values = values_in(column.dictionary)
        return [None if place is None else values[place] for place in column.indices.to_pylist()]
    if pa.types.is_struct(kind):
        names = [field.name for field in kind]
        rows = zip(*map(values_in, column.flatten()), strict=True) if names else [()] * len(column)
        return [
            dict(zip(names, row, strict=True)) if is_valid else None
            for row, is_valid in zip(rows, column.is_valid().to_pylist(), strict=False)
        ]
    if pa.types.is_map(kind):
        pairs = column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        return [None if row is None else dict(map(_map_entry, row)) for row in values_in(pairs)]
    if hasattr(kind, "value_field"):
        items = iter(values_in(column.flatten()))
        lengths = pc.list_value_length(column).to_pylist()
        return [None if n is None else [next(items) for _ in range(n)] for n in lengths]
    # Python's times stop at microseconds.
    if getattr(kind, "unit", None) == "ns":
        coarser = (
            pa.timestamp("us", kind.tz)
            if pa.types.is_timestamp(kind)
            else (pa.duration if pa.types.is_duration(kind) else pa.time64)("us")
        )
        column = column.cast(coarser, safe=False)
    try:
        return column.to_pylist()
    except (OverflowError, ValueError, LookupError):
        return [_value_or_text(scalar) for scalar in column]


def _map_entry(pair: dict[str, Any]) -> tuple[str, Any]:
    key, value = pair.values()
    return key if isinstance(key, str) else json_of([key])[0].strip('"'), value


def _value_or_text(scalar: pa.Scalar) -> Any:
    try:
        return scalar.as_py()
    except UnicodeDecodeError:
        return scalar.as_buffer().to_pybytes().decode(errors="replace")
    except (OverflowError, ValueError, LookupError):
        with suppress(pa.ArrowException):
            if "out of range" not in (text := scalar.cast(pa.string()).as_py()):
                return text
        return scalar.value


def columns_of_json(lines: str) -> pa.RecordBatch | None:
    """JSON Lines as columns, or None unless each value would come back exactly as it is written.

    The types are the first record's, since Arrow's own guesses turn strings into times.
    """
    from pyarrow import json

    try:
        first = from_json(lines.partition("\n")[0])
        if not isinstance(first, dict) or not 0 < len(first) <= _MOST_FIELDS:
            return None
        source = lines.encode()
        table = json.read_json(
            pa.BufferReader(source),
            json.ReadOptions(use_threads=False, block_size=len(source) + 1),
            json.ParseOptions(pa.schema(pa.infer_type([first])), unexpected_field_behavior="error"),
        )
        (batch,) = table.to_batches()
        batch.validate(full=True)
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        return None
    is_exact = all(map(_is_exact, batch.columns)) and "__index_level_" not in "".join(first)
    return batch if is_exact else None


def _is_exact(column: pa.Array) -> bool:
    """A null may stand for an absent field, and 1.0 for 1."""
    if column.null_count:
        return False
    if pa.types.is_struct(column.type):
        return column.type.num_fields > 0 and all(map(_is_exact, column.flatten()))
    if pa.types.is_list(column.type):
        return _is_exact(column.flatten())
    return not (pa.types.is_floating(column.type) and pc.equal(pc.floor(column), column).true_count)


def valid_text(column: pa.Array) -> pa.StringArray | None:
    """A column of text as strings, with nulls as empty ones. None for any other column."""
    if column.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return None
    try:
        column.validate(full=True)
        return column.cast(pa.string()).fill_null("")
    except pa.ArrowException:
        return None


def joined(texts: pa.StringArray, separator: str) -> str:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), separator)[0].as_py()
