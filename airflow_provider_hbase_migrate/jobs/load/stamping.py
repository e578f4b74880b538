"""Gives cells the time of their writing. An earlier one could lie in a window that a backup or export has closed."""

import threading
from collections.abc import Callable

import numpy as np
import numpy.typing as npt

from airflow_provider_hbase_migrate.cells.arrays import at_every_byte
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.jobs.checkpoints import now_ms
from airflow_provider_hbase_migrate.jobs.job import Details, Piece, Sink
from airflow_provider_hbase_migrate.jobs.writing.readback import found_in, rows_of

UNSTAMPED = 1
"""The timestamp of puts that await theirs. A marker's is one less, and stays so."""


class Clock:
    """Never gives a time twice, so that of two writes to a cell the later wins."""

    def __init__(self) -> None:
        self._last, self._lock = 0, threading.Lock()

    def ticks(self, count: int) -> range:
        with self._lock:
            self._last = max(self._last + count, now_ms())
            return range(self._last - count + 1, self._last + 1)


class Stamping(Sink):
    """Gathers `run_bytes` first, if the sink would hold that much back. `needed` leaves out what is there already."""

    def __init__(self, sink: Sink, clock: Clock, run_bytes: int, needed: Callable[[Cells], Cells] | None) -> None:
        self._sink, self._clock, self._run_bytes, self._needed = sink, clock, run_bytes, needed
        self._run: list[Cells] = []
        self._bytes = 0

    def write(self, cells: Cells) -> None:
        if cells := self._needed(cells) if self._needed else cells:
            self._run.append(cells)
            self._bytes += cells.nbytes
            if self._bytes >= self._run_bytes:
                self._flush()

    def finish(self, piece: Piece) -> Details:
        self._flush()
        return self._sink.finish(piece)

    def abort(self) -> None:
        self._sink.abort()

    def _flush(self) -> None:
        self._run.reverse()
        self._bytes = 0
        for tick in self._clock.ticks(len(self._run)):
            cells = self._run.pop()
            self._sink.write(_restamped(cells, cells.timestamp + (tick - UNSTAMPED)))


def unwritten(cluster: Cluster, table: str, since: int, cells: Cells) -> Cells:
    """Without the puts that an earlier attempt wrote and that are still the newest: they would add a version."""
    puts = cells.filter(cells.type == CellType.Put)
    families = tuple(puts.family.unique().to_pylist())
    newest = cluster.scan(Scan(table, families=families, rows=rows_of(puts), versions=1))
    recent = (block.filter(block.timestamp >= since) for block in newest)
    return cells.filter(~found_in(cells, (_restamped(block, UNSTAMPED) for block in recent if block)))


def _restamped(cells: Cells, timestamps: npt.ArrayLike) -> Cells:
    data, first = cells.encoded.copy(), cells.offsets[0]
    at_every_byte(data, "V8")[cells.layout.timestamp - first] = np.asarray(timestamps, ">i8").view("V8")
    return Cells(data, cells.offsets - first, cells.row_starts)
