"""HBase's layout of a BigDecimal: an int32 scale, then the unscaled value in big-endian two's complement."""

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import (
    Bytes,
    Indices,
    Mask,
    at_every_byte,
    binary_array,
    binary_from,
    to_numpy,
)
from airflow_provider_hbase_migrate.cells.casts import Converted, all_good, nulled, packed, present

Words = npt.NDArray[np.int64]
"""A row of little-endian words for each integer: two for Arrow's decimal128, four for its decimal256."""

_SCALE_BYTES = 4
_MOST_BYTES = 32
_DIGITS_PER_WORD = 19
_NUMBER = r"^\s*(?:\+|(?P<sign>-))?(?P<whole>\d*)\.?(?P<part>\d*)(?:[eE](?:\+|(?P<down>-))?(?P<by>\d{1,9}))?\s*$"
_ZERO, _NOTHING = binary_from([b"0", b""])


def decode_decimal(values: pa.Array, precision: int, scale: int) -> Converted:
    data, offsets = packed(values)
    sizes = np.diff(offsets) - _SCALE_BYTES
    bad = (sizes < 1) | (sizes > _MOST_BYTES)
    sizes[bad] = 0
    padded = np.concatenate([np.zeros(_MOST_BYTES, np.uint8), data, np.zeros(_SCALE_BYTES, np.uint8)])
    offsets = offsets.astype(np.int64) + _MOST_BYTES
    words = _unscaled(padded, offsets[1:], sizes)
    return _fitted(words, at_every_byte(padded, "V4")[offsets[:-1]].view(">i4"), bad, precision, scale)


def parse_decimal(text: pa.Array, precision: int, scale: int) -> Converted:
    """Arrow's own cast from text overflows silently, so it is given only the digits."""
    sign, whole, fraction, exponent_sign, exponent = pc.extract_regex(text, _NUMBER).flatten()
    digits = pc.binary_join_element_wise(sign, _ZERO, whole, fraction, _NOTHING)
    significant = pc.ascii_ltrim(digits.view(pa.string()), "-0")
    bad = ~present(digits) | (to_numpy(pc.binary_length(significant)) > 4 * _DIGITS_PER_WORD)
    bad |= to_numpy(pc.binary_length(whole)) + to_numpy(pc.binary_length(fraction)) == 0
    words = _words(nulled(digits, ~bad).cast(pa.decimal256(4 * _DIGITS_PER_WORD))).copy()
    powers = pc.binary_join_element_wise(exponent_sign, _ZERO, exponent, _NOTHING).cast(pa.int32())
    return _fitted(words, to_numpy(pc.binary_length(fraction)) - to_numpy(powers), bad, precision, scale)


def _fitted(words: Words, scales: np.ndarray, bad: Mask, precision: int, scale: int) -> Converted:
    shifts = scale - scales.astype(np.int64)
    shifts[bad] = 0
    if shifts.any():
        beyond = words.shape[1] * _DIGITS_PER_WORD + 1
        shifts = shifts.clip(-beyond, beyond)
        for shift in np.flatnonzero(np.bincount(shifts + beyond)) - beyond:
            group = np.flatnonzero(shifts == shift)
            words[group], inexact = _shifted(words[group], int(shift))
            bad[group] |= inexact
    bad |= ~_within(words, precision)
    return Converted(_decimals(words[:, :2]).view(pa.decimal128(precision, scale)), bad)


def encode_decimal(values: pa.Array) -> Converted:
    """With the scale of the array's type and, as in Java, no more bytes than each value needs."""
    digits = _words(values).view(np.uint8)[:, ::-1]
    sign = (digits[:, :1] >> 7) * np.uint8(255)
    redundant = (digits[:, :-1] == sign) & ((digits[:, 1:] ^ sign) < 128)
    cells = np.empty((len(values), _SCALE_BYTES + 16), np.uint8)
    cells[:, :_SCALE_BYTES] = np.frombuffer(values.type.scale.to_bytes(_SCALE_BYTES, signed=True), np.uint8)
    cells[:, _SCALE_BYTES:] = digits
    keep = np.ones(cells.shape, bool)
    keep[:, _SCALE_BYTES:-1] = ~np.logical_and.accumulate(redundant, axis=1)
    return all_good(binary_array(cells[keep], np.append(0, keep.sum(axis=1).cumsum())))


def _unscaled(data: Bytes, ends: Indices, sizes: Indices) -> Words:
    longest = int(sizes.max(initial=1))
    words = np.empty((len(ends), 2 if longest <= 16 else 4), np.int64)
    sign = np.zeros(len(ends), np.int64)
    for place in range(words.shape[1]):
        word = sign
        if longest > 8 * place:
            spare_bits = 64 - 8 * (sizes - 8 * place).clip(0, 8)
            read = at_every_byte(data, "V8")[ends - 8 * (place + 1)].view(">i8")
            word = np.where(spare_bits == 64, sign, read << spare_bits >> spare_bits)
            sign = word >> 63
        words[:, place] = word
    return words


def _shifted(words: Words, shift: int) -> tuple[Words, Mask]:
    """Each integer times 10 ** shift, and where that drops a digit or overflows."""
    digits = words.shape[1] * _DIGITS_PER_WORD
    if abs(shift) > digits:
        return words, np.any(words, axis=1)
    if shift >= 0:
        return _rescaled(words, 0, shift), ~_within(words, digits - shift)
    quotients = _rescaled(words, -shift, 0)
    return quotients, (_rescaled(quotients, 0, -shift) != words).any(axis=1)


def _rescaled(words: Words, old: int, new: int) -> Words:
    return _words(_decimals(words, old).cast(_decimals(words, new).type, safe=False))


def _within(words: Words, digits: int) -> Mask:
    limits = b"".join((sign * 10**digits).to_bytes(8 * words.shape[1], "little", signed=True) for sign in (-1, 1))
    low, high = _decimals(np.frombuffer(limits, np.int64).reshape(2, -1))
    numbers = _decimals(words)
    return to_numpy(pc.and_(pc.greater(numbers, low), pc.less(numbers, high)))


def _decimals(words: Words, scale: int = 0) -> pa.Array:
    kind = pa.decimal128(38, scale) if words.shape[1] == 2 else pa.decimal256(76, scale)
    return pa.Array.from_buffers(kind, len(words), [None, pa.py_buffer(np.ascontiguousarray(words))])


def _words(decimals: pa.Array) -> Words:
    width = decimals.type.byte_width
    words = np.frombuffer(decimals.buffers()[1], np.int64, len(decimals) * width // 8, decimals.offset * width)
    return words.reshape(-1, width // 8)
