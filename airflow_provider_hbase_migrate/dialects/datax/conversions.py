"""A record's values as the bytes that hbase11xwriter makes of them. What does not convert comes out null."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import Mask, binary_from, to_arrow, to_numpy
from airflow_provider_hbase_migrate.cells.casts import cast, nulled, packed, present
from airflow_provider_hbase_migrate.cells.columns import ValueType
from airflow_provider_hbase_migrate.cells.types import MisfitError, encode
from airflow_provider_hbase_migrate.dialects.datax.dates import Calendar, parse_dates
from airflow_provider_hbase_migrate.dialects.datax.patterns import DATETIME
from airflow_provider_hbase_migrate.dialects.datax.records import DATES, NUMBER, TEXT, Values

_LONG_LIMIT = 2**63


@dataclass(frozen=True)
class Converter:
    calendar: Calendar
    reader_encoding: str = "utf-8"
    writer_encoding: str = "utf-8"

    def encoded(self, values: Values, type_name: str) -> pa.Array:
        if type_name == "string":
            return self._text(values)
        convert = {"boolean": _boolean, "float": _double, "double": _double}.get(type_name, self._long)
        try:
            return encode(convert(values), ValueType(type_name))
        except MisfitError as error:
            return error.rest

    def version(self, values: Values) -> pa.Array:
        if values.kind == TEXT:
            times = pc.coalesce(parse_dates(values.array, f"{DATETIME} SSS"), parse_dates(values.array, DATETIME))
            return self.calendar.milliseconds(times)
        return _nothing(values, pa.int64()) if values.kind == "boolean" else self._long(values)

    def _text(self, values: Values) -> pa.Array:
        kind, array = values
        if kind == "double":
            return _plain(array)
        if kind in DATES:
            return _recoded(self.calendar.text(array, kind), "utf-8", self.writer_encoding)
        if kind == TEXT:
            return _recoded(array, self.reader_encoding, self.writer_encoding)
        return cast(array, pa.binary()).values

    def _long(self, values: Values) -> pa.Array:
        kind, array = values
        if kind in DATES:
            return self.calendar.milliseconds(array)
        if kind in ("long", "boolean"):
            return array.cast(pa.int64())
        text = _plain(array) if kind == "double" else array
        whole, bad = cast(text, pa.int64())
        if (bad & present(text)).any():
            whole, bad = cast(pc.replace_substring_regex(text, r"^([-+]?\d+)\.\d*$", r"\1"), pa.int64())
        return _mended(whole, text, bad & present(text), _truncated)


def _boolean(values: Values) -> pa.Array:
    if values.kind == TEXT:
        spelt = pc.match_substring_regex(values.array, "^(?i:true|false)$")
        return nulled(values.array, to_numpy(spelt) & present(values.array))
    return values.array.cast(pa.bool_()) if values.kind in ("long", "boolean") else _nothing(values, pa.bool_())


def _double(values: Values) -> pa.Array:
    kind, array = values
    if kind in DATES:
        return _nothing(values, pa.float64())
    if array.type == pa.float32():  # DataX keeps a float as its digits, so 0.1f becomes 0.1
        kind, array = NUMBER, array.cast(pa.string())
    if kind in (TEXT, NUMBER):
        numbers, bad = cast(array, pa.float64())
        return nulled(numbers, present(array) & ~bad)
    return array.cast(pa.float64(), safe=False)


def _plain(numbers: pa.Array) -> pa.Array:
    """Java's digits for each number, without an exponent: 1.0, 0.00010, 10000000."""
    text = numbers.cast(pa.string()).cast(pa.binary())
    size = np.abs(to_numpy(numbers))
    usual = (size == 0) | ((size >= 1e-3) & (size < 1e7))
    pointed = pc.binary_join_element_wise(text, *binary_from([b".0", b""]))
    spelt = pc.if_else(pc.match_substring(text, "."), text, pointed)
    return _mended(spelt, text, ~usual & present(numbers), _without_exponent)


def _without_exponent(text: bytes) -> bytes:
    number = Decimal(text.decode()).normalize()
    sign, digits, exponent = number.as_tuple()
    if not isinstance(exponent, int):
        return str(number).encode()
    return f"{Decimal((sign, (*digits, 0), exponent - 1)) if len(digits) == 1 else number:f}".encode()


def _truncated(text: bytes) -> int | None:
    try:
        number = Decimal(text.replace(b"_", b"?").decode("ascii"))
        return int(number) if -_LONG_LIMIT - 1 < number < _LONG_LIMIT else None
    except (ArithmeticError, ValueError):
        return None


def _recoded(text: pa.Array, source: str, target: str) -> pa.Array:
    """Within one encoding the bytes stay as they are, so that binary data survives."""

    def recode(value: bytes) -> bytes | None:
        try:
            return value.decode(source).encode(target)
        except UnicodeError:
            return None

    if source == target or packed(text)[0].max(initial=0) < 0x80:
        return text
    return _mended(text, text, present(text), recode)


def _mended(result: pa.Array, source: pa.Array, rare: Mask, convert: Callable[[Any], Any]) -> pa.Array:
    """`result`, with the `rare` places converted from `source` one at a time."""
    if not rare.any():
        return result
    places = to_arrow(rare)
    mended = pa.array([convert(value) for value in source.filter(places).to_pylist()], result.type)
    return pc.replace_with_mask(result, places, mended)


def _nothing(values: Values, arrow_type: pa.DataType) -> pa.Array:
    return pa.nulls(len(values.array), arrow_type)
