"""Finds where each cell of a cell block begins.

Each cell gives the distance to the next, so the chain is serial. To follow it with NumPy, we guess the start of a cell
at many places and advance all these lanes together. The guesses are proven afterwards: the first lane begins at a true
cell, and every lane must end exactly where the next begins.
"""

import struct

import numpy as np

from airflow_provider_hbase_migrate.cells.arrays import Bytes, Indices, at_every_byte
from airflow_provider_hbase_migrate.errors import DataError

SMALLEST_CELL = 24
_CELLS_PER_LANE = 32
_FEWEST_LANES = 32  # with fewer, a Python loop is quicker than a NumPy step
_LARGEST_GUESSED_CELL = 400  # above this, searching for a start costs more than walking to it
_LENGTH = struct.Struct(">I")


def find_offsets(data: Bytes, count: int) -> Indices:
    """The `count + 1` boundaries of the cells in `data`."""
    if count * SMALLEST_CELL <= len(data):
        for seeds in (_guess_starts(data, count), np.zeros(1, np.int64)):
            offsets = _follow(data, seeds)
            if offsets is not None and len(offsets) == count + 1:
                return offsets
    raise DataError(f"A cell block is damaged: its {len(data)} bytes are not {count} whole cells.")


def _guess_starts(data: Bytes, count: int) -> Indices:
    lanes = count // _CELLS_PER_LANE
    if lanes < _FEWEST_LANES or len(data) > count * _LARGEST_GUESSED_CELL:
        return np.zeros(1, np.int64)
    stride = len(data) // lanes
    width = len(data) // count * 3 // 2
    words = np.ndarray((lanes - 1, width + 8), ">u4", data, stride, (stride, 1)).astype(np.uint32)
    total, key, value = words[:, :-8], words[:, 4:-4], words[:, 8:]
    plausible = (total == key + value + 8) & (key > 12) & (total < 1 << 16)
    first = plausible.argmax(axis=1)
    found = np.flatnonzero(plausible[np.arange(lanes - 1), first])
    return np.concatenate([[0], (found + 1) * stride + first[found]])


def _follow(data: Bytes, seeds: Indices) -> Indices | None:
    """None if a lane does not end at the next seed."""
    lengths = at_every_byte(data, "V4")
    positions, limits = seeds, np.append(seeds[1:], len(data))
    found = [limits[-1:]]
    try:
        while len(positions) >= _FEWEST_LANES:
            found.append(positions)
            positions = positions + lengths[positions].view(">u4") + 4
            running = positions < limits
            if not running.all():
                if (positions > limits).any():
                    return None
                positions, limits = positions[running], limits[running]
        walked, view, read_length = [], data.data, _LENGTH.unpack_from
        for position, limit in zip(positions.tolist(), limits.tolist(), strict=True):
            while position < limit:
                walked.append(position)
                position += (read_length(view, position)[0] or len(data)) + 4
            if position != limit:
                return None
    except (IndexError, struct.error):
        return None
    offsets = np.concatenate([*found, np.array(walked, np.int64)], dtype=np.int32)
    offsets.sort()  # twice as fast in 32 bits
    return offsets.astype(np.int64)
