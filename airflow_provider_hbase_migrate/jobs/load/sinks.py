"""What a load puts before the target's sink. An unordered part cannot be cut at a key, so these are never full."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.jobs.job import Details, Piece, Sink

_LEAST_SHARE_BYTES = 512 << 10


class WholePart(Sink):
    """Can hold markers back for the commit: a compaction might purge an early one before its puts arrive."""

    def __init__(self, sink: Sink, outcome: Details, hold_markers: bool) -> None:
        self._sink, self._outcome, self._hold_markers = sink, outcome, hold_markers

    def write(self, cells: Cells) -> None:
        kept = cells.filter(cells.type == CellType.Put) if self._hold_markers else cells
        self._outcome["held_markers"] += len(cells) - len(kept)
        if kept:
            self._sink.write(kept)

    def finish(self, piece: Piece) -> Details:
        return self._sink.finish(piece) | self._outcome

    def abort(self) -> None:
        self._sink.abort()


class Spread(Sink):
    """Shares each block's rows among several channels. One block ends before the next, so a later row still wins."""

    def __init__(self, sink: Sink, write: Callable[[Cells], None], channels: int) -> None:
        self._sink, self._write, self._channels = sink, write, channels
        self._pool = ThreadPoolExecutor(channels, "write")

    def write(self, cells: Cells) -> None:
        starts = cells.row_starts
        count = max(min(self._channels, cells.nbytes // _LEAST_SHARE_BYTES, len(starts)), 1)
        cuts = [int(starts[len(starts) * share // count]) for share in range(count)]
        others = [self._pool.submit(self._write, cells[start:end]) for start, end in pairwise(cuts)]
        self._sink.write(cells[cuts[-1] :])  # its last row may continue
        for other in others:
            other.result()

    def finish(self, piece: Piece) -> Details:
        self._pool.shutdown()
        return self._sink.finish(piece)

    def abort(self) -> None:
        self._pool.shutdown(wait=False)
        self._sink.abort()
