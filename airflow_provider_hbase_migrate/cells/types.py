"""Gives a column of cell values its type, and the exact inverse. Nulls stay null."""

import numpy as np
import pyarrow as pa

from airflow_provider_hbase_migrate.cells.arrays import Indices, at_every_byte, binary_array, to_arrow, to_numpy
from airflow_provider_hbase_migrate.cells.casts import Converted, all_good, cast, nulled, packed, present
from airflow_provider_hbase_migrate.cells.columns import WIDTHS, ValueType
from airflow_provider_hbase_migrate.cells.decimals import decode_decimal, encode_decimal, parse_decimal
from airflow_provider_hbase_migrate.cells.spellings import from_escaped, from_hex, to_escaped, to_hex
from airflow_provider_hbase_migrate.errors import DataError

_ARROW_TYPES = {
    "hex": pa.string(),
    "escaped": pa.string(),
    "string": pa.string(),
    "binary": pa.binary(),
    "boolean": pa.bool_(),
    "short": pa.int16(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
}
_LAYOUTS = {"boolean": "u1", "short": ">i2", "int": ">i4", "long": ">i8", "float": ">f4", "double": ">f8"}


class MisfitError(DataError):
    """The values at `indices` do not fit. `rest` is the whole result, with nulls in their place."""

    def __init__(self, kind: ValueType, indices: Indices, rest: pa.Array) -> None:
        super().__init__(f"{len(indices):,} of {len(rest):,} values do not fit {kind}, which is {expectation(kind)}.")
        self.indices = indices
        self.rest = rest


def arrow_type(kind: ValueType) -> pa.DataType:
    return pa.decimal128(kind.precision, kind.scale) if kind.name == "decimal" else _ARROW_TYPES[kind.name]


def expectation(kind: ValueType) -> str:
    """What fits, in words that follow "which is"."""
    if kind.name == "decimal":
        form = "the text of a number" if kind.as_text else "a BigDecimal"
        return f"{form} with at most {kind.precision - kind.scale} digits before the point and {kind.scale} after it"
    if kind.as_text:
        return "the text true, false, 1 or 0" if kind.name == "boolean" else "the text of a number in that type's range"
    if width := WIDTHS.get(kind.name):
        return f"exactly {width} bytes" if width > 1 else "exactly 1 byte"
    texts = {"hex": "pairs of hexadecimal digits", "escaped": "text whose backslashes start \\xHH", "string": "UTF-8"}
    return texts.get(kind.name, "any bytes")


def decode(values: pa.Array, kind: ValueType) -> pa.Array:
    """A binary array as `arrow_type(kind)`. Raises `MisfitError`."""
    return _checked(_decode(values, kind), present(values), kind)


def encode(values: pa.Array, kind: ValueType) -> pa.Array:
    """The bytes that `decode` reads back as `values`, which may have any type that converts. Raises `MisfitError`."""
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    try:
        typed, unconverted = _convert(values, kind)
    except pa.ArrowNotImplementedError:
        raise DataError(f"Values of type {values.type} cannot be written as {kind}.") from None
    encoded, bad = _encode(typed, kind)
    return _checked(Converted(encoded, bad | unconverted), present(values), kind)


def _convert(values: pa.Array, kind: ValueType) -> Converted:
    if kind.name == "decimal" and not pa.types.is_decimal(values.type):
        # By way of digits, since Arrow would round a float to make it fit.
        return parse_decimal(cast(values, pa.binary()).values, kind.precision, kind.scale)
    return cast(values, arrow_type(kind))


def _decode(values: pa.Array, kind: ValueType) -> Converted:
    if kind.as_text or kind.name in ("string", "binary"):
        return _convert(values, kind)
    if kind.name == "hex":
        return to_hex(values)
    if kind.name == "escaped":
        return to_escaped(values)
    if kind.name == "decimal":
        return decode_decimal(values, kind.precision, kind.scale)
    layout = np.dtype(_LAYOUTS[kind.name])
    data, offsets = packed(values)
    bad = np.diff(offsets) != layout.itemsize
    if bad.any():
        padded = np.append(data, np.zeros(layout.itemsize, np.uint8))
        data = at_every_byte(padded, f"V{layout.itemsize}")[offsets[:-1]]
    numbers = data.view(layout).astype(bool if kind.name == "boolean" else layout.newbyteorder("="))
    return Converted(to_arrow(numbers), bad)


def _encode(values: pa.Array, kind: ValueType) -> Converted:
    if kind.as_text or kind.name in ("string", "binary"):
        return cast(values, pa.binary())
    if kind.name == "hex":
        return from_hex(values)
    if kind.name == "escaped":
        return from_escaped(values)
    if kind.name == "decimal":
        return encode_decimal(values)
    numbers = to_numpy(values) * np.uint8(255) if kind.name == "boolean" else to_numpy(values)
    data = numbers.astype(_LAYOUTS[kind.name]).view(np.uint8)
    return all_good(binary_array(data, np.arange(len(values) + 1) * WIDTHS[kind.name]))


def _checked(converted: Converted, given: np.ndarray, kind: ValueType) -> pa.Array:
    valid = given & ~converted.bad
    if valid.all():
        return converted.values
    result = nulled(converted.values, valid)
    if (misfits := given & converted.bad).any():
        raise MisfitError(kind, np.flatnonzero(misfits), result)
    return result
