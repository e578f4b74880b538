"""Arrow's casts, made to mark each value that does not fit instead of failing as a whole or changing it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import Indices, Mask, binary_parts, to_numpy

# All that can be cast has this shape. Each byte is one character to a pattern on a binary array.
_SHAPES = {
    pa.string(): r"(?:[\x00-\x7f]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3})*",
    pa.bool_(): r"(?i:true|false|0|1)",
    pa.int16(): r"-?0*\d{1,5}",
    pa.int32(): r"-?0*\d{1,10}",
    pa.int64(): r"-?0*\d{1,19}",
    **dict.fromkeys([pa.float32(), pa.float64()], r"(?i:[-+]?(?:[\d.]+(?:e[-+]?\d+)?|inf|infinity|nan))"),
}


class Converted(NamedTuple):
    """What stands in `values` at a `bad` place or at a null of the input is undefined."""

    values: pa.Array
    bad: Mask


def all_good(values: pa.Array) -> Converted:
    return Converted(values, np.zeros(len(values), bool))


def present(values: pa.Array) -> Mask:
    return to_numpy(values.is_valid()) if values.null_count else np.ones(len(values), bool)


def nulled(values: pa.Array, valid: Mask) -> pa.Array:
    """`values`, null exactly where `valid` is false."""
    bits = np.packbits(np.append(np.zeros(values.offset, bool), valid), bitorder="little")
    buffers = [pa.py_buffer(bits), *values.buffers()[1:]]
    return pa.Array.from_buffers(values.type, len(values), buffers, offset=values.offset)


def holding(offsets: Indices, positions: Indices) -> Mask:
    """Which values own one of the bytes at `positions`."""
    found = np.zeros(len(offsets) - 1, bool)
    found[np.searchsorted(offsets, positions, side="right") - 1] = True
    return found


def packed(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The data and offsets of a binary or string array, with nothing before or after its values."""
    data, offsets = binary_parts(values)
    return data[offsets[0] : offsets[-1]], offsets - offsets[0]


def cast(values: pa.Array, target: pa.DataType) -> Converted:
    if values.type == target:
        return all_good(values)
    if (values.type, target) == (pa.binary(), pa.string()) and packed(values)[0].max(initial=0) < 0x80:
        return all_good(values.view(target))  # Arrow would validate ASCII one value at a time
    if pa.types.is_dictionary(values.type):
        return cast(values.dictionary_decode(), target)
    if target in (pa.string(), pa.binary()):
        result = _lenient_cast(values, target if _is_text(values.type) else pa.string())
    elif _is_text(values.type):
        result = _parse(values, target)
    else:
        result = _lenient_cast(values, target)
    converted = result.cast(target)
    bad = ~present(converted)
    if pa.types.is_floating(target) and (infinite := np.isinf(to_numpy(converted)) & ~bad).any():
        spelt = pc.match_substring(_lenient_cast(values, pa.string()), "inf", ignore_case=True)
        bad |= infinite & ~to_numpy(spelt)
    return Converted(converted, bad)


def _is_text(kind: pa.DataType) -> bool:
    texts = (pa.string(), pa.binary(), pa.large_string(), pa.large_binary(), pa.string_view(), pa.binary_view())
    return kind in texts or pa.types.is_fixed_size_binary(kind)


def _parse(values: pa.Array, target: pa.DataType) -> pa.Array:
    text = values.cast(pa.binary())
    data, offsets = packed(text)
    if data.min(initial=255) <= ord("+"):
        text = pc.replace_substring_regex(text, r"^\s*\+?([\d.iI]\S*)\s*$|^\s*(\S*)\s*$", r"\1\2")
    if pa.types.is_integer(target):  # Arrow would read 0xFFFFFFFF as -1
        text = nulled(text, present(text) & ~holding(offsets, np.flatnonzero(data | 0x20 == ord("x"))))
    return _lenient_cast(text, target)


def _lenient_cast(values: pa.Array, target: pa.DataType) -> pa.Array:
    """Null where the cast fails."""
    try:
        return values.cast(target)
    except pa.ArrowInvalid:
        if values.type == pa.binary() and target in _SHAPES:  # or a column of the wrong type would take long to refuse
            shaped = to_numpy(pc.match_substring_regex(values, f"^{_SHAPES[target]}$"))
            values = nulled(values, present(values) & shaped)
    return _bisecting_cast(values, target)


def _bisecting_cast(values: pa.Array, target: pa.DataType) -> pa.Array:
    try:
        return values.cast(target)
    except pa.ArrowInvalid:
        if len(values) <= 1:
            return pa.nulls(len(values), target)
    half = len(values) // 2
    return pa.concat_arrays([_bisecting_cast(values[:half], target), _bisecting_cast(values[half:], target)])
