r"""Whole columns of bytes as text and back: hexadecimal, and HBase's `\xHH`."""

import binascii

import numpy as np
import pyarrow as pa

from airflow_provider_hbase_migrate.cells.arrays import binary_array
from airflow_provider_hbase_migrate.cells.casts import Converted, all_good, holding, packed
from airflow_provider_hbase_migrate.cells.text import escape

_BACKSLASH = ord("\\")
_ESCAPES = np.frombuffer(b"".join(escape(bytes([byte])).encode().ljust(4, b"\0") for byte in range(256)), np.uint32)
_NO_DIGIT = 255
_NIBBLES = bytes(int(chr(byte), 16) if chr(byte) in "0123456789abcdefABCDEF" else _NO_DIGIT for byte in range(256))


def to_hex(values: pa.Array) -> Converted:
    data, offsets = packed(values)
    return all_good(binary_array(binascii.hexlify(data.data), offsets * 2).view(pa.string()))


def from_hex(text: pa.Array) -> Converted:
    data, offsets = packed(text)
    nibbles = _nibbles(data)
    odd = np.diff(offsets) % 2 == 1
    bad = odd | holding(offsets, np.flatnonzero(nibbles == _NO_DIGIT))
    if odd.any():
        nibbles = np.delete(nibbles, offsets[:-1][odd])
        offsets = offsets - np.append(0, odd.cumsum())
    return Converted(binary_array(nibbles[::2] << 4 | nibbles[1::2], offsets // 2), bad)


def to_escaped(values: pa.Array) -> Converted:
    data, offsets = packed(values)
    special = (data - np.uint8(0x20) > 0x7E - 0x20) | (data == _BACKSLASH)
    if not special.any():
        return all_good(values.view(pa.string()))
    text = _ESCAPES.take(data).tobytes().translate(None, b"\0")
    earlier = np.zeros(len(data) + 1, np.int32)
    np.cumsum(special, dtype=np.int32, out=earlier[1:])
    return all_good(binary_array(text, offsets + 3 * earlier[offsets]).view(pa.string()))


def from_escaped(text: pa.Array) -> Converted:
    data, offsets = packed(text)
    starts = np.flatnonzero(data == _BACKSLASH)
    high, low = (_nibbles(data.take(starts + step, mode="clip")) for step in (2, 3))
    ends = offsets[np.searchsorted(offsets, starts, side="right")]
    whole = (starts + 4 <= ends) & (data.take(starts + 1, mode="clip") == ord("x")) & (high | low != _NO_DIGIT)
    bad = holding(offsets, starts[~whole])
    starts, data = starts[whole], data.copy()
    data[starts] = (high << 4 | low)[whole]
    data = np.delete(data, (starts[:, None] + [1, 2, 3]).ravel())
    return Converted(binary_array(data, offsets - 3 * np.searchsorted(starts, offsets)), bad)


def _nibbles(digits: np.ndarray) -> np.ndarray:
    return np.frombuffer(digits.tobytes().translate(_NIBBLES), np.uint8)
