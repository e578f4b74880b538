"""Finds where each cell of a cell block begins.

Each cell gives the distance to the next, so the chain is serial. To spare Python a step for each cell, NumPy finds the
places that look like the start of one. A guess is believed only when the chain leads to it.
"""

import struct
from bisect import bisect_left

import numpy as np

from airflow_provider_hbase_migrate.cells.arrays import Bytes, Indices, at_every_byte
from airflow_provider_hbase_migrate.errors import DataError

SMALLEST_CELL = 24
_FEWEST_GUESSED_CELLS = 256
_LARGEST_GUESSED_CELL = 300  # above this, searching for a start costs more than walking to it
_CELLS_PER_BREAK = 12  # and so does following guesses that go wrong more often than this
_LENGTH = struct.Struct(">I")


def find_offsets(data: Bytes, count: int) -> Indices:
    """The `count + 1` boundaries of the cells in `data`."""
    if count * SMALLEST_CELL <= len(data):
        try:
            offsets = _follow(data, count)
        except struct.error:
            pass
        else:
            if len(offsets) == count + 1 and offsets[-1] == len(data):
                return offsets
    raise DataError(f"A cell block is damaged: its {len(data)} bytes are not {count} whole cells.")


def _follow(data: Bytes, count: int) -> Indices:
    if count < _FEWEST_GUESSED_CELLS or len(data) > count * _LARGEST_GUESSED_CELL:
        return _walk(data)
    guesses = _guess_starts(data)
    if len(guesses) > count + count // 100:  # binary keys and numbers have many zeros
        rest, key, value = at_every_byte(data, "V12")[guesses].view(">u4").astype(np.uint32).reshape(-1, 3).T
        guesses = guesses[rest == key + value + 8]
    ends = guesses + at_every_byte(data, "V4")[guesses].view(">u4")
    ends += 4
    breaks = np.flatnonzero(ends[:-1] != guesses[1:])
    if len(breaks) + abs(len(guesses) - count) > count // _CELLS_PER_BREAK:
        return _walk(data)
    lasts = [*breaks.tolist(), len(guesses) - 1]
    runs, position = [], 0
    while position < len(data):
        first = int(guesses.searchsorted(position))
        if first < len(guesses) and guesses[first] == position:
            last = lasts[bisect_left(lasts, first)]
            runs.append(guesses[first : last + 1])
            position = int(ends[last])
        else:
            runs.append(np.array([position]))
            position += (_LENGTH.unpack_from(data.data, position)[0] or len(data)) + 4
    return np.concatenate([*runs, [position]])


def _guess_starts(data: Bytes) -> Indices:
    """Where the lengths of cell and key begin with a zero, and the last bytes of the three lengths add up."""
    size = len(data) - SMALLEST_CELL + 1
    misfit = data[7:][:size] + data[11:][:size]
    misfit += 8
    misfit -= data[3:][:size]
    misfit |= data[:size]
    misfit |= data[4:][:size]
    return np.flatnonzero(np.equal(misfit, 0, out=misfit.view(bool)))


def _walk(data: Bytes) -> Indices:
    starts, position, size, view, read_length = [], 0, len(data), data.data, _LENGTH.unpack_from
    while position < size:
        starts.append(position)
        position += (read_length(view, position)[0] or size) + 4
    return np.array([*starts, position], np.int64)
