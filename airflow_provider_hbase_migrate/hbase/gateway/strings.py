"""Finds the strings in a gateway's list of results, all at once, so that no object is made for a cell.

A field is: type | int16 number | content. A string's content begins with its int32 length.
"""

import numpy as np
import pyarrow as pa

from airflow_provider_hbase_migrate.cells.arrays import Indices, at_every_byte
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.errors import DataError

STOP, BOOL, BYTE, I32, I64, STRING, STRUCT, LIST = 0x00, 0x02, 0x03, 0x08, 0x0A, 0x0B, 0x0C, 0x0F

_LIST_HEAD, _STRING_HEAD, _MOST_FIELDS = 5, 7, 16
_STEPS = np.zeros(256, np.int64)
_STEPS[[STOP, BOOL, BYTE, I32, I64, STRUCT, LIST]] = 1, 4, 4, 7, 11, 3, 8
_MOST_STEPS = 1000  # between two strings; a get that finds nothing takes four
_PADDING = b"\xff" * 24  # no field has this type, and none reaches past it


class Strings:
    """`page` is a list of structs, and the stop byte of the reply around it."""

    def __init__(self, page: bytes) -> None:
        if len(page) <= _LIST_HEAD:
            raise damaged()
        self.results = int.from_bytes(page[1:_LIST_HEAD])
        self.data = data = np.frombuffer(page + _PADDING, np.uint8)
        heads = np.flatnonzero(data[: len(page)] == STRING)
        heads = heads[(data.take(heads + 1) == 0) & (data.take(heads + 2) <= _MOST_FIELDS)]
        ends = np.minimum(heads + _STRING_HEAD + self.numbers(heads + 3, ">u4"), len(page))
        resumes = self._next_string(np.append(_LIST_HEAD, ends))
        real = _chain(heads, resumes)
        if not np.array_equal(np.append(resumes[0], resumes[1:][real]), np.append(heads[real], len(page))):
            raise damaged()
        self.starts, self.ends = heads[real] + _STRING_HEAD, ends[real]
        self.fields = data.take(self.starts - 5)
        """The number of each string's field."""
        self.followers = data.take(self.ends)
        """The type of the field after each."""

    def take(self, indices: Indices) -> pa.Array:
        return self.between(self.starts[indices], self.ends[indices])

    def between(self, starts: Indices, ends: Indices) -> pa.Array:
        return Cells(self.data, starts).between(starts, ends)

    def numbers(self, positions: Indices, dtype: str) -> Indices:
        return at_every_byte(self.data, f"V{np.dtype(dtype).itemsize}")[positions].view(dtype).astype(np.int64)

    def _next_string(self, positions: Indices) -> Indices:
        moving = np.arange(len(positions))
        for _ in range(_MOST_STEPS):
            steps = _STEPS.take(self.data.take(positions[moving]))
            if not len(moving := moving[steps > 0]):
                break
            positions[moving] += steps[steps > 0]
        return positions


def _chain(heads: Indices, resumes: Indices) -> Indices:
    """Whatever looks like a string's head is one, unless it lies in a field before it."""
    is_real = np.ones(len(heads) + 1, bool)
    for index in np.flatnonzero(resumes[:-1] > heads).tolist():
        if is_real[index]:
            is_real[index + 1 : heads.searchsorted(resumes[index]) + 1] = False
    return np.flatnonzero(is_real[1:])


def damaged() -> DataError:
    return DataError("A page from the gateway is damaged: it is not a list of rows with their cells.")
