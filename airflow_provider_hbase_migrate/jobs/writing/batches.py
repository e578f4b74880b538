"""What cells cost to write, and where to cut them into requests."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import Indices, Mask, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.cached import cached
from airflow_provider_hbase_migrate.jobs.writing.readback import family_wide


@dataclass(frozen=True)
class Size:
    """Limits on a request, or on a second's writes."""

    bytes: float = math.inf
    operations: float = math.inf
    rows: float = math.inf
    units: float = math.inf

    def scaled(self, factor: float) -> "Size":
        return Size(*(limit * factor for limit in vars(self).values()))

    def least(self, *others: "Size") -> "Size":
        return Size(*map(min, zip(*(vars(size).values() for size in (self, *others)), strict=True)))


class Costs:
    """A row's puts are one operation and cost their bytes, rounded up to whole units. Each marker is one more.

    A row's markers must follow its puts, as `markers_last` leaves them.
    """

    def __init__(self, cells: Cells, unit_bytes: int) -> None:
        self.cells = cells
        self._unit_bytes = unit_bytes

    @property
    def units(self) -> int:
        return int(self._units_before[-1])

    def amount(self, measure: str, start: int, end: int) -> int:
        """The "bytes", "rows" or "units" of one request. A row counts as a row where it begins."""
        if measure == "rows":
            return int(np.diff(np.searchsorted(self.cells.row_starts, [start, end]))[0])
        request = self.cells[start:end]
        return request.nbytes if measure == "bytes" else Costs(request, self._unit_bytes).units

    def cut(self, start: int, wanted: Size, largest: Size) -> int:
        """The end of the request that begins at cell `start`: whole rows, unless one alone is above `largest`."""
        end = self._reach(start, wanted)
        if end == len(self.cells):
            return end
        rows = self.cells.row_starts
        following = int(np.searchsorted(rows, end, "right"))
        if rows[following - 1] > start:
            return int(rows[following - 1])
        row_end = int(rows[following]) if following < len(rows) else len(self.cells)
        return max(min(row_end, self._reach(start, largest)), start + 1)

    def _reach(self, start: int, size: Size) -> int:
        ends = [len(self.cells)]
        if size.bytes < math.inf:
            ends.append(_within(self.cells.offsets, start, size.bytes))
        if size.operations < math.inf:
            ends.append(self._after(self._operation_starts, start, size.operations))
        if size.rows < math.inf:
            ends.append(self._after(self.cells.row_starts, start, size.rows))
        if size.units < math.inf:
            ends.append(_within(self._units_before, start, size.units))
        return min(ends)

    def _after(self, starts: Indices, start: int, count: float) -> int:
        index = int(np.searchsorted(starts, start, "right")) - 1 + max(int(count), 1)
        return int(starts[index]) if index < len(starts) else len(self.cells)

    @cached
    def _is_marker(self) -> Mask:
        return self.cells.type != CellType.Put

    @cached
    def _operation_starts(self) -> Indices:
        if not self._is_marker.any():
            return self.cells.row_starts
        begins = self._is_marker.copy()
        begins[self.cells.row_starts] = True
        return np.flatnonzero(begins)

    @cached
    def _units_before(self) -> Indices:
        rows, sizes = self.cells.row_starts, np.diff(self.cells.offsets)
        put_sizes = np.where(self._is_marker, 0, sizes)
        before = np.cumsum(put_sizes) - put_sizes
        before -= np.repeat(before[rows], np.diff(rows, append=len(sizes)))
        units = np.where(self._is_marker, self._whole(sizes), self._whole(before + sizes) - self._whole(before))
        return np.append(0, np.cumsum(units))

    def _whole(self, sizes: Indices) -> Indices:
        return -(-sizes // self._unit_bytes)


def markers_last(cells: Cells) -> Cells:
    """Bring each row's markers behind its puts.

    They then share a request. If the row needs several, no compaction can purge a marker before its puts arrive.
    """
    if (cells.type == CellType.Put).all():
        return cells
    cells = cells.sorted()
    rows = np.repeat(cells.row_starts, np.diff(cells.row_starts, append=len(cells)))
    return cells.take(np.argsort(2 * rows + (cells.type != CellType.Put), kind="stable"))


def open_markers(cells: Cells) -> Mask:
    """The markers that could mask cells which follow these in the same row."""
    found = np.zeros(len(cells), bool)
    last_row = slice(int(cells.row_starts[-1]), None)
    types = cells.type[last_row]
    if (types != CellType.Put).any():
        row = cells[last_row]
        same_column = to_numpy(pc.equal(row.column, row.column[-1]))
        found[last_row] = family_wide(row) | (same_column & (types != CellType.Put))
    return found


def _within(totals: Indices, start: int, amount: float) -> int:
    return int(np.searchsorted(totals, totals[start] + int(amount), "right")) - 1
