"""Rows of any shape as Arrow batches of a few megabytes."""

import base64
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, islice
from types import NoneType
from typing import Any

import pyarrow as pa

from airflow_provider_hbase_migrate.errors import ConfigError, DataError

BATCH_BYTES = 2 << 20
SPARSE = b"hbase_migrate.sparse"
"""In a schema's metadata: a field that the batch lacks is null."""
HELD = b"hbase_migrate.held"
"""In a field's metadata: the type of values that Arrow cannot hold, and which are therefore spelt out."""

_FIRST_ROWS, _MOST_ROWS = 8, 16384
_BYTES_PER_VALUE = 24
_TYPES: dict[type, tuple[str, pa.DataType | None]] = {
    str: ("string", pa.string()),
    bool: ("boolean", pa.bool_()),
    int: ("long", pa.int64()),
    float: ("double", pa.float64()),
    bytes: ("binary", pa.binary()),
    bytearray: ("binary", pa.binary()),
    memoryview: ("binary", pa.binary()),
    Decimal: ("decimal", None),
    datetime: ("string", None),
    date: ("string", pa.date32()),
}


def batches(items: Iterable[Any], paths: Collection[str] = ()) -> Iterator[pa.RecordBatch]:
    """From a stream of dicts, or of what Arrow takes for a table. `paths` such as `a.b` reach into nested dicts."""
    stream = iter([items] if _is_tabular(items) and not isinstance(items, pa.RecordBatchReader) else items)
    for first in stream:
        if isinstance(first, Mapping):
            yield from _dict_batches(chain([first], stream), paths)
        elif _is_tabular(first):
            for batch in [first] if isinstance(first, pa.RecordBatch) else pa.RecordBatchReader.from_stream(first):
                step = rows_per_batch(batch.nbytes, batch.num_rows, batch.num_columns)
                yield from (batch.slice(start, step) for start in range(0, batch.num_rows, step))
        else:
            raise ConfigError(f"Rows must be dicts or Arrow batches, but the source gave a {type(first).__name__}.")


def fetched(fetch: Callable[[int], pa.RecordBatch | None]) -> Iterator[pa.RecordBatch]:
    """Calls `fetch(rows)` until it gives None, asking for as many rows as will fill a batch."""
    rows = _FIRST_ROWS
    while (batch := fetch(rows)) is not None:
        yield batch
        rows = min(4 * rows, rows_per_batch(batch.nbytes, batch.num_rows, batch.num_columns))


def rows_per_batch(size: int, rows: int, columns: int) -> int:
    return min(max(BATCH_BYTES * rows // max(size + _BYTES_PER_VALUE * rows * columns, 1), 1), _MOST_ROWS)


def from_columns(names: Iterable[str], columns: Iterable[Sequence[Any]]) -> pa.RecordBatch:
    """From Python values."""
    converted = [from_values(name, values) for name, values in zip(names, columns, strict=True)]
    return pa.RecordBatch.from_arrays([array for _, array in converted], schema=pa.schema(f for f, _ in converted))


def from_values(name: str, values: Sequence[Any]) -> tuple[pa.Field, pa.Array]:
    # Arrow's own inference would turn a mixture into one type, and change some of the values.
    kinds = {_known_base(kind) for kind in set(map(type, values)) - {NoneType}}
    if not kinds:
        return pa.field(name, pa.null()), pa.nulls(len(values))
    if len(kinds) == 1 and (kind := next(iter(kinds))) in _TYPES:
        with suppress(pa.ArrowException, OverflowError, UnicodeError, TypeError):
            array = _times(values) if kind is datetime else pa.array(values, _TYPES[kind][1])
            return pa.field(name, array.type), array
    held = " and ".join(sorted({_TYPES[kind][0] if kind in _TYPES else "string" for kind in kinds}))
    spelt = pa.array([None if value is None else _spelt(value) for value in values], pa.binary())
    return pa.field(name, spelt.type, metadata={HELD: held}), spelt


def _dict_batches(stream: Iterator[Any], paths: Collection[str]) -> Iterator[pa.RecordBatch]:
    def fetch(count: int) -> pa.RecordBatch | None:
        if not (rows := list(islice(stream, count))):
            return None
        if not all(issubclass(kind, Mapping) for kind in set(map(type, rows))) or not all(rows):
            raise DataError("A stream that begins with a dict must hold only dicts, none of them empty.")
        columns = {str(name): [row.get(name) for row in rows] for name in dict.fromkeys(chain.from_iterable(rows))}
        for path in paths:
            found = [at_path(row, path) for row in rows]
            if any(value is not None for value in found):
                columns[path] = found
        return from_columns(columns, columns.values()).replace_schema_metadata({SPARSE: b""})

    return fetched(fetch)


def at_path(row: Any, path: str) -> Any:
    if path in row:
        return row[path]
    for step in path.split("."):
        row = row.get(step) if isinstance(row, Mapping) else None
    return row


def _is_tabular(item: Any) -> bool:
    return hasattr(item, "__arrow_c_stream__") or isinstance(item, pa.RecordBatch)


def _known_base(kind: type) -> type:
    return next((base for base in kind.__mro__ if base in _TYPES), object)


def _times(values: Sequence[datetime | None]) -> pa.Array:
    zoned = {value.tzinfo is not None for value in values if value is not None}
    if len(zoned) > 1:
        raise TypeError("times with and without a zone")
    return pa.array(values, pa.timestamp("us", "UTC" if True in zoned else None))


def _spelt(value: Any) -> bytes:
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Mapping | list | tuple | bool):
        value = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_json_text)
    elif isinstance(value, timedelta):
        value = _clock_text(value)
    # A lone surrogate stays invalid UTF-8, so that the check of strings names its row.
    return str(value).encode(errors="surrogatepass")


def _clock_text(length: timedelta) -> str:
    """As MySQL prints its TIME. Python would make -01:00:00 into "-1 day, 23:00:00"."""
    minutes, rest = divmod(abs(length), timedelta(minutes=1))
    fraction = f".{rest.microseconds:06}".rstrip("0").rstrip(".")
    return f"{'-' * (length.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{rest.seconds:02}{fraction}"


def _json_text(value: Any) -> Any:
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, Mapping):
        return dict(value)
    return value.isoformat() if isinstance(value, date | time) else str(value)
