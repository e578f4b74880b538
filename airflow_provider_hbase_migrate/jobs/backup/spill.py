"""Merges any number of streams in bounded memory, by way of temporary files."""

import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.merge import merge
from airflow_provider_hbase_migrate.errors import TransientError

MOST_OPEN = 8
_BLOCK_BYTES = 2 << 20


def few_streams(streams: Sequence[Iterator[Cells]]) -> Sequence[Iterator[Cells]]:
    """At most `MOST_OPEN` streams that merge to the same cells. Each of `streams` must open only when it is read."""
    if len(streams) <= MOST_OPEN:
        return streams
    size = math.ceil(len(streams) / MOST_OPEN)
    return [_spilled(merge(few_streams(streams[start : start + size]))) for start in range(0, len(streams), size)]


def _spilled(blocks: Iterable[Cells]) -> Iterator[Cells]:
    """Reads `blocks` to their end before it gives the first, so that their files and buffers are let go."""
    try:
        with tempfile.TemporaryFile() as file:
            sizes = [(file.write(cells.encoded.data), len(cells)) for block in blocks for cells in _cut(block)]
            file.seek(0)
            for size, count in sizes:
                yield Cells.parse(np.frombuffer(file.read(size), np.uint8), count)
    except OSError as error:
        raise TransientError(
            f"A long chain is merged through temporary files, which failed: {error.strerror}. "
            "Free some space, or set TMPDIR to a larger disk."
        ) from None


def _cut(cells: Cells) -> Iterator[Cells]:
    while cells:
        count = int(cells.offsets.searchsorted(cells.offsets[0] + _BLOCK_BYTES))
        yield cells[:count]
        cells = cells[count:]
