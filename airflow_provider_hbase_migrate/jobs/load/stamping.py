"""Gives cells the time of their writing. An earlier one could lie in a window that a backup or export has closed."""

import threading
from collections.abc import Callable

import numpy as np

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

    def tick(self) -> int:
        with self._lock:
            self._last = max(self._last + 1, now_ms())
            return self._last


class Stamping(Sink):
    """For a sink that holds nothing back. `needed` leaves out what is there already."""

    def __init__(self, sink: Sink, clock: Clock, needed: Callable[[Cells], Cells] | None) -> None:
        self._sink, self._clock, self._needed = sink, clock, needed

    def write(self, cells: Cells) -> None:
        if cells := self._needed(cells) if self._needed else cells:
            self._sink.write(stamped(cells, self._clock.tick()))

    def finish(self, piece: Piece) -> Details:
        return self._sink.finish(piece)

    def abort(self) -> None:
        self._sink.abort()


def stamped(cells: Cells, tick: int) -> Cells:
    return cells.with_timestamps(np.where(cells.type == CellType.Put, tick, tick - 1))


def unwritten(cluster: Cluster, table: str, since: int, cells: Cells) -> Cells:
    """Without the puts that an earlier attempt wrote and that are still the newest: they would add a version."""
    puts = cells.filter(cells.type == CellType.Put)
    families = tuple(puts.family.unique().to_pylist())
    newest = cluster.scan(Scan(table, families=families, rows=rows_of(puts), versions=1))
    recent = (block.filter(block.timestamp >= since) for block in newest)
    return cells.filter(~found_in(cells, (block.with_timestamps(UNSTAMPED) for block in recent if block)))
