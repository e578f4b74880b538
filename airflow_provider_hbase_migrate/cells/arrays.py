"""Views between NumPy and Arrow. `pyarrow.array` and `to_numpy` import pandas, which takes longer than a small job."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

Bytes = npt.NDArray[np.uint8]
Indices = npt.NDArray[np.int64]
Mask = npt.NDArray[np.bool_]


def to_arrow(values: npt.NDArray[Any], valid: Mask | None = None) -> pa.Array:
    """Numbers or booleans; null where `valid` is false."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    validity = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(data)])


def to_numpy(array: pa.Array) -> npt.NDArray[Any]:
    """Numbers or booleans. What stands at a null is undefined."""
    span = slice(array.offset, array.offset + len(array))
    data = np.frombuffer(array.buffers()[1] or b"", np.uint8)
    if pa.types.is_boolean(array.type):
        return np.unpackbits(data, count=span.stop, bitorder="little")[span].view(bool)
    kind = "f" if pa.types.is_floating(array.type) else "u" if pa.types.is_unsigned_integer(array.type) else "i"
    return np.frombuffer(data, f"{kind}{array.type.byte_width}", span.stop)[span]


def binary_array(data: Bytes | bytes, offsets: npt.NDArray[np.integer[Any]]) -> pa.Array:
    """The byte strings between consecutive `offsets`, without copying `data`."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(offsets, np.int32)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def binary_from(values: Sequence[bytes]) -> pa.Array:
    offsets = np.zeros(len(values) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, values), np.int64, len(values)), out=offsets[1:])
    return binary_array(b"".join(values), offsets)


def binary_parts(array: pa.Array) -> tuple[Bytes, npt.NDArray[np.int32]]:
    """The data and offsets of a binary or string array. The first offset need not be zero."""
    _, offsets, data = array.buffers()
    return np.frombuffer(data or b"", np.uint8), np.frombuffer(offsets, np.int32, len(array) + 1, 4 * array.offset)


def join_each(*fields: pa.Array) -> pa.Array:
    """Item by item, the binary `fields` end to end. One `take` does it in under half the time of Arrow's own join.

    A field may be a dictionary array.
    """
    order = np.empty((len(fields[0]), len(fields)), np.int32)
    pool, size = [], 0
    for index, field in enumerate(fields):
        if pa.types.is_dictionary(field.type):
            np.add(to_numpy(field.indices), size, out=order[:, index])
            pool.append(field.dictionary)
        else:
            order[:, index] = np.arange(size, size + len(field), dtype=np.int32)
            pool.append(field)
        size += len(pool[-1])
    data, offsets = binary_parts(pc.take(pa.concat_arrays(pool), to_arrow(order.ravel()), boundscheck=False))
    return binary_array(data, offsets[:: len(fields)])


def picked(values: pa.Array, indices: npt.NDArray[np.integer[Any]]) -> pa.DictionaryArray:
    """`values.take(indices)`, without copying a value."""
    return pa.DictionaryArray.from_arrays(to_arrow(indices.astype(np.int32, copy=False)), values, safe=False)


def at_every_byte(data: Bytes, dtype: npt.DTypeLike) -> npt.NDArray[Any]:
    """A view whose item i is the `dtype` that begins at byte i, so that one index gathers unaligned fields."""
    return np.ndarray(max(len(data) - np.dtype(dtype).itemsize + 1, 0), dtype, data, strides=(1,))
