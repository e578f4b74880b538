"""Sorts a load's cells for bulk load. Files of all that is at hand spare HBase many small ones to compact."""

import time
from collections.abc import Iterator
from contextlib import closing

from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.memory import release_buffers
from airflow_provider_hbase_migrate.cells.merge import interleave, merge
from airflow_provider_hbase_migrate.cells.visible import Retention, visible
from airflow_provider_hbase_migrate.jobs.job import Details, Piece, Sink
from airflow_provider_hbase_migrate.jobs.load.prefetch import prefetched
from airflow_provider_hbase_migrate.jobs.load.stamping import Clock, stamped
from airflow_provider_hbase_migrate.jobs.spill import Spill
from airflow_provider_hbase_migrate.jobs.writing.bulk import BulkSink
from airflow_provider_hbase_migrate.stop import Stop

_RUN_BYTES = 16 << 20
_MOST_RUNS = 64
_MOST_HELD_BYTES = 48 << 20  # a merge holds a block of each run, and a block at least one cell
_MOST_BLOCKS_IN_RUN = 4096
_SPILLED_BLOCK_BYTES = 256 << 10
_MERGED_BYTES = 6 << 20
_SECONDS_PER_STAMP = 10.0


class Sorting(Sink):
    """Each block is in HBase's order. Of equal keys the last is kept; with a `clock`, the last of each column."""

    def __init__(self, sink: BulkSink, families: list[bytes], stop: Stop, clock: Clock | None) -> None:
        self._sink, self._stop, self._clock = sink, stop, clock
        self._newest_only = dict.fromkeys(families, Retention(versions=1))
        self._blocks: list[Cells] = []
        self._bytes = 0
        self._runs: list[Spill] = []
        self._deletions = 0

    def write(self, cells: Cells) -> None:
        if self._clock:
            # Until the real time is known, timestamps only say which puts came before a marker.
            self._deletions += bool((cells.type != CellType.Put).any())
            cells = cells.with_timestamps(cells.timestamp + self._deletions) if self._deletions else cells
        self._blocks.append(cells)
        self._bytes += cells.nbytes
        if self._bytes >= _RUN_BYTES or len(self._blocks) >= _MOST_BLOCKS_IN_RUN:
            self._runs.append(Spill(self._run(), _SPILLED_BLOCK_BYTES))
            if len(self._runs) == _MOST_RUNS or sum(run.largest_block for run in self._runs) >= _MOST_HELD_BYTES:
                self._load()

    def finish(self, piece: Piece) -> Details:
        self._load()
        return self._sink.finish(piece)

    def abort(self) -> None:
        self._close_runs()
        self._sink.abort()

    def _run(self) -> list[Cells]:
        blocks, self._blocks, self._bytes = self._blocks, [], 0
        return [interleave(blocks)] if blocks else []

    def _load(self) -> None:
        release_buffers()
        with closing(prefetched(self._merged, self._stop)) as blocks:
            for cells in self._stamped(blocks, self._clock) if self._clock else blocks:
                self._sink.write(cells)
        self._sink.load()
        self._close_runs()
        release_buffers()

    def _merged(self) -> Iterator[Cells]:
        blocks = merge([*self._runs, self._run()], _MERGED_BYTES)
        return visible(blocks, self._newest_only, keep_markers=True) if self._deletions else blocks

    def _stamped(self, blocks: Iterator[Cells], clock: Clock) -> Iterator[Cells]:
        """What bears one time is loaded before the next is taken, so that no cell is old when it appears."""
        tick, due, last_column = 0, 0.0, (b"", b"", b"")
        for cells in blocks:
            if time.monotonic() >= due and cells.sort_key(0)[:3] != last_column:
                self._sink.load()
                tick, due = clock.tick(), time.monotonic() + _SECONDS_PER_STAMP
            last_column = cells.sort_key(-1)[:3]
            yield stamped(cells, tick)

    def _close_runs(self) -> None:
        while self._runs:
            self._runs.pop().close()
