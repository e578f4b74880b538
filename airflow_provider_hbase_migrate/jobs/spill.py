"""Keeps cells in temporary files, so that any number of streams merge in bounded memory."""

import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import numpy as np

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.merge import merge
from airflow_provider_hbase_migrate.errors import TransientError

MOST_OPEN = 8
_BLOCK_BYTES = 2 << 20


class Spill:
    """One stream, written at once and then read in blocks of about `block_bytes`."""

    def __init__(self, blocks: Iterable[Cells], block_bytes: int) -> None:
        with _our_errors(), ExitStack() as on_failure:
            self._file = on_failure.enter_context(tempfile.TemporaryFile())
            self._shapes = [self._write(cells) for block in blocks for cells in _cut(block, block_bytes)]
            self._file.seek(0)
            on_failure.pop_all()
        self.largest_block = max((size for *_, size in self._shapes), default=0)

    def __iter__(self) -> Iterator[Cells]:
        for count, rows, size in self._shapes:
            with _our_errors():
                numbers = np.frombuffer(self._file.read(4 * (count + 1 + rows)), np.int32).astype(np.int64)
                data = np.frombuffer(self._file.read(size), np.uint8)
            yield Cells(data, numbers[: count + 1], numbers[count + 1 :])

    def close(self) -> None:
        self._file.close()

    def _write(self, cells: Cells) -> tuple[int, int, int]:
        self._file.write(np.concatenate([cells.offsets - cells.offsets[0], cells.row_starts], dtype=np.int32).data)
        return len(cells), len(cells.row_starts), self._file.write(cells.encoded.data)


def few_streams(streams: Sequence[Iterator[Cells]]) -> Sequence[Iterator[Cells]]:
    """At most `MOST_OPEN` streams that merge to the same cells. Each of `streams` must open only when it is read."""
    if len(streams) <= MOST_OPEN:
        return streams
    size = math.ceil(len(streams) / MOST_OPEN)
    return [_spilled(merge(few_streams(streams[start : start + size]))) for start in range(0, len(streams), size)]


def _spilled(blocks: Iterable[Cells]) -> Iterator[Cells]:
    """Reads `blocks` to their end before it gives the first, so that their files and buffers are let go."""
    with closing(Spill(blocks, _BLOCK_BYTES)) as spill:
        yield from spill


def _cut(cells: Cells, size: int) -> Iterator[Cells]:
    """Between rows where it can, since those merge more quickly."""
    start, rows = 0, np.append(cells.row_starts, len(cells))
    while start < len(cells):
        end = int(cells.offsets.searchsorted(cells.offsets[start] + size))
        if (row := int(rows[rows.searchsorted(end, "right") - 1])) > start:
            end = row
        yield cells[start:end]
        start = end


@contextmanager
def _our_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TransientError(
            f"Cells are sorted through temporary files, which failed: {error.strerror}. "
            "Free some space, or set TMPDIR to a larger disk."
        ) from None
