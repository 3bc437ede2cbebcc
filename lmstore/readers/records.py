"""The text and the id of each record, and the count of the records that are bad."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import compress, islice
from numbers import Integral, Real
from typing import Any, NamedTuple

from lmstore.errors import UnreadableSource
from lmstore.readers.decoding import LONGEST_UNIT, too_long
from lmstore.readers.fields import field_named, listed
from lmstore.readers.reading import BadRecord, Batch, Item, Note, Part, Reading
from lmstore.text.stream import END_OF_DOCUMENT

_NUL = Note("A NUL character in a record's text was read as a space.")
_ABSENT: Any = object()


class Records(NamedTuple):
    """Good records. Their fields are a list of dicts or an Arrow batch, and still hold the text."""

    rows: Any
    texts: Any
    """An Arrow array of strings."""
    ids: list[str]


class _Unfit(Exception):
    """What is wrong with one record, as the rest of a sentence about it."""


def checked(
    items: Iterable[Item], reading: Reading, unit: str
) -> Iterator[Records | Part | BadRecord | Note]:
    """Finds the text in each batch. Raises at the first bad record past the number allowed."""
    first_bad, bad_count, has_good = "", 0, False
    for item in items:
        for each in _records(item, reading, unit) if isinstance(item, Batch) else (item,):
            if isinstance(each, BadRecord):
                first_bad, bad_count = first_bad or each.reason, bad_count + 1
                if bad_count > reading.max_bad_records:
                    raise UnreadableSource(_too_many(each.reason, reading.max_bad_records))
            elif not has_good and not isinstance(each, Note):
                has_good = isinstance(each, Records) or bool(each.text.strip())
            yield each
    # The options must be wrong, and an empty version must not replace a stored one.
    if bad_count and not has_good:
        raise UnreadableSource(f"none of its records can be read: {first_bad}")


def _too_many(reason: str, allowed: int) -> str:
    if allowed:
        return f"it has more bad records than --max-bad-records {allowed} allows: {reason}"
    return f"{reason} (--max-bad-records N skips up to N such records, and stores the rest)"


def _records(batch: Batch, reading: Reading, unit: str) -> Iterator[Records | BadRecord | Note]:
    import pyarrow as pa
    import pyarrow.compute as pc

    rows = batch.rows
    if isinstance(rows, list) and set(map(type, rows)) != {dict}:
        rows = [_as_record(row, reading.text_field) for row in rows]
    problems: dict[int, str] = {}
    texts = _texts(rows, reading.text_field, problems)
    ids = _values(rows, reading.id_field) if reading.id_field else []
    ids = list(map(str, ids)) if set(map(type, ids)) == {int} else _converted(ids, _id, problems)
    for place, problem in sorted(problems.items()):
        line = batch.lines[place]
        if problem in ("text", "id"):
            fields = rows[place] if isinstance(rows, list) else _first_record(rows)
            wanted = getattr(reading, f"{problem}_field")
            problem = (
                f"has no field {wanted!r}; its fields are {listed(_paths(fields))}: "
                f"name one with --{problem}-field"
            )
        yield BadRecord(line, f"the record at {unit} {line} {problem}")
    if problems:
        good = [place not in problems for place in range(len(texts))]
        rows = list(compress(rows, good)) if isinstance(rows, list) else rows.filter(good)
        texts, ids = texts.filter(good), list(compress(ids, good))
    if not len(texts):
        return
    if END_OF_DOCUMENT.encode() in pa.concat_arrays([texts]).buffers()[2].to_pybytes():
        texts = pc.replace_substring(texts, END_OF_DOCUMENT, " ")
        yield _NUL
    if reading.strip_html:
        from lmstore.readers.markup import without_html

        texts = pa.array(map(without_html, texts.to_pylist()), pa.string())
    yield Records(rows, texts, ids)


def _texts(rows: Any, path: str, problems: dict[int, str]) -> Any:
    import pyarrow as pa

    from lmstore.readers.columnar import valid_text

    if not isinstance(rows, list) and rows.column_names.count(path) == 1:
        column = valid_text(rows[path])
        if column is not None and column.nbytes <= LONGEST_UNIT:
            return column
    texts = _values(rows, path)
    if set(map(type, texts)) != {str} or max(map(len, texts)) > LONGEST_UNIT:
        texts = _converted(texts, _text_of, problems)
    return pa.array(texts, pa.string())


def _as_record(row: Any, text_field: str) -> dict[str, Any]:
    if isinstance(row, dict):
        return row
    if isinstance(row, list) and text_field.isdecimal():
        return {str(place): value for place, value in enumerate(row, 1)}
    return {text_field: row}


def _converted(values: list[Any], convert: Any, problems: dict[int, str]) -> list[Any]:
    results = []
    for place, value in enumerate(values):
        try:
            results.append(convert(value))
        except _Unfit as problem:
            results.append("")
            problems.setdefault(place, str(problem))
    return results


def _values(rows: Any, path: str) -> list[Any]:
    """Each record's value of a field, which may be nested."""
    if isinstance(rows, list):
        try:
            return [row[path] for row in rows]
        except KeyError:
            return [_value_at(row, path) for row in rows]
    from lmstore.readers.columnar import values_in

    name, rest = first_step(path, rows.column_names)
    if name is None:
        return [_ABSENT] * len(rows)
    values = values_in(rows.column(rows.column_names.index(name)))
    return [_value_at(value, rest) for value in values] if rest else values


def first_step(path: str, names: Any) -> tuple[str | None, str]:
    """The field at which a path starts, and the rest of the path. A name may itself hold dots."""
    head = path
    while head:
        if (name := field_named(head, names)) is not None:
            return name, path[len(head) + 1 :]
        head = head.rpartition(".")[0]
    if path.isdecimal() and 0 < int(path) <= len(names):
        return list(names)[int(path) - 1], ""
    return None, ""


def _value_at(value: Any, path: str) -> Any:
    if isinstance(value, list):
        found = [each for item in value if (each := _value_at(item, path)) is not _ABSENT]
        return found if found or not value else _ABSENT
    if not isinstance(value, dict):
        return None if value is None else _ABSENT
    name, rest = first_step(path, value)
    if name is None:
        return _ABSENT
    return _value_at(value[name], rest) if rest else value[name]


def without_field(value: Any, path: str) -> Any:
    """A copy of a record, less its text."""
    if isinstance(value, list):
        return [without_field(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    name, rest = first_step(path, value)
    return {
        key: without_field(item, rest) if key == name else item
        for key, item in value.items()
        if key != name or rest
    }


def _text_of(value: Any) -> str:
    if isinstance(value, bytes):
        try:
            value = value.decode()
        except UnicodeDecodeError:
            raise _Unfit("holds bytes that are not UTF-8: decode them first") from None
    if isinstance(value, list):
        value = "\n\n".join(map(_text_of, value))
    if isinstance(value, str):
        if len(value) > LONGEST_UNIT:
            raise _Unfit(str(too_long("")).strip())
        return value
    if value is _ABSENT:
        raise _Unfit("text")
    if _is_null(value):
        return ""
    inside = f", such as FIELD.{next(iter(value))}" if isinstance(value, dict) and value else ""
    kind = type(value).__name__
    raise _Unfit(f"holds {kind} where text belongs: name a text field with --text-field{inside}")


def _is_null(value: Any) -> bool:
    return value is None or value != value


def _id(value: Any) -> str:
    if value is _ABSENT:
        raise _Unfit("id")
    if (spelling := id_of(value)) is None:
        raise _Unfit("has no id: give it a number or a text in the --id-field")
    return spelling


def id_of(value: Any) -> str | None:
    """An id in the one spelling that 7, 7.0 and "7" share, or None if the value is no id."""
    if isinstance(value, str):
        return value if value.strip() else None
    if isinstance(value, dict) and len(value) == 1:
        # MongoDB exports an id as {"$oid": "..."}.
        return id_of(*value.values())
    if isinstance(value, list | dict) or _is_null(value):
        return None
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, Integral) or (isinstance(value, Real | Decimal) and value % 1 == 0):
        return str(int(value))  # type: ignore[arg-type]
    return str(value)


def _first_record(batch: Any) -> dict[str, Any]:
    from lmstore.readers.columnar import records_in

    return next(records_in(batch[:1]), {})


def _paths(fields: Mapping[str, Any], depth: int = 3) -> Sequence[str]:
    """The names that --text-field could take."""
    paths = []
    for name, value in islice(fields.items(), 30):
        inner = value[0] if isinstance(value, list) and value else value
        nested = _paths(inner, depth - 1) if depth and isinstance(inner, dict) else []
        paths += [f"{name}.{path}" for path in nested] or [str(name)]
    return paths
