"""DataX's records, a batch at a time.

A record's fields have numbers, and each value has a kind. A batch has one Arrow column for each kind that occurs in
a field, null where the value is of another.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from types import NoneType
from typing import Any, NamedTuple

import pyarrow as pa

from airflow_provider_hbase_migrate.jobs.load.batches import from_values

TEXT = "text"
"""Bytes in the reader's encoding."""
NUMBER = "number"
"""The digits of a decimal number."""
EMPTY = "empty"
"""An HBase cell without a value, read as text. It is null to all but a cell of text."""
UNREADABLE = "unreadable"
"""Bytes that do not fit the type which the reader gives them."""
DATES = ("datetime", "date", "time")

_DAY = timedelta(days=1)
_MIDNIGHT = datetime(1970, 1, 1, tzinfo=UTC).replace(tzinfo=None)


class Values(NamedTuple):
    kind: str
    """One of the above, or long, double or boolean."""
    array: pa.Array


def to_batch(fields: Iterable[Sequence[Values]]) -> pa.RecordBatch:
    """Each field has at least one kind."""
    named = [(f"{index} {kind}", array) for index, field in enumerate(fields) for kind, array in field]
    return pa.RecordBatch.from_arrays([array for _, array in named], names=[name for name, _ in named])


def from_batch(batch: pa.RecordBatch) -> list[list[Values]]:
    fields: dict[str, list[Values]] = {}
    for name, array in zip(batch.schema.names, batch.columns, strict=True):
        index, kind = name.split()
        fields.setdefault(index, []).append(Values(kind, array))
    return list(fields.values())


def from_python(values: Sequence[Any], spell_float: Callable[[float], str] | None = None) -> list[Values]:
    """One field, as a database's driver gives it. With `spell_float`, a float is the digits that it gives."""
    types = set(map(type, values)) - {NoneType}
    if len(types) > 1:
        return [
            _of_one_type(kind, [value if type(value) is kind else None for value in values], spell_float)
            for kind in types
        ]
    return [_of_one_type(next(iter(types), str), values, spell_float)]


def _of_one_type(kind: type, values: Sequence[Any], spell_float: Callable[[float], str] | None) -> Values:
    def each(convert: Callable[[Any], Any], arrow_type: pa.DataType) -> pa.Array:
        return pa.array([None if value is None else convert(value) for value in values], arrow_type)

    if kind is bool:
        return Values("boolean", pa.array(values, pa.bool_()))
    if issubclass(kind, int):
        try:
            return Values("long", pa.array(values, pa.int64()))
        except OverflowError:
            return Values(NUMBER, each(str, pa.binary()))
    if kind is float and spell_float:
        return Values(NUMBER, each(spell_float, pa.binary()))
    if kind is float:
        return Values("double", pa.array(values, pa.float64()))
    if kind is Decimal:
        return Values(NUMBER, each("{:f}".format, pa.binary()))
    if issubclass(kind, datetime):
        zoned = any(value.tzinfo for value in values if value)
        return Values("datetime", pa.array(values, pa.timestamp("ms", "UTC" if zoned else None)))
    if kind is date:
        return Values("date", pa.array(values, pa.date32()).cast(pa.timestamp("ms")))
    if kind is time and not any(value.tzinfo for value in values if value):
        return Values("time", each(lambda value: datetime.combine(_MIDNIGHT, value), pa.timestamp("ms")))
    if kind is timedelta and all(timedelta(0) <= value < _DAY for value in values if value):  # MySQL's TIME
        return Values("time", each(_MIDNIGHT.__add__, pa.timestamp("ms")))
    return Values(TEXT, from_values("", values)[1].cast(pa.binary()))
