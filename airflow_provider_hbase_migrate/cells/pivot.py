"""From a stream of cells to one record for each row."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import Mask, binary_from, binary_parts, to_arrow, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells, CellType, column_key
from airflow_provider_hbase_migrate.cells.casts import present
from airflow_provider_hbase_migrate.cells.names import row_numbers
from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.errors import DataError

MISSING = -1
_MISSING = to_arrow(np.array([MISSING], np.int32))[0]
_SMALLEST_BATCH = 1 << 20


class WideRowError(DataError):
    """One row is larger than allowed."""


def whole_rows(stream: Iterable[Cells], max_row_bytes: int, smallest: int = _SMALLEST_BATCH) -> Iterator[Cells]:
    """The same cells in blocks that end where a row does. Blocks under `smallest` bytes are gathered."""
    held: list[Cells] = []
    held_bytes = open_row_bytes = 0
    for cells in filter(None, stream):
        continues = bool(held) and held[-1].row_at(-1) == cells.row_at(0)
        starts = cells.row_starts
        sizes = np.diff(cells.offsets[starts], append=cells.offsets[-1])
        sizes[0] += open_row_bytes * continues
        if sizes.max() > max_row_bytes:
            raise WideRowError(
                f"The chosen columns of row '{escape(cells.row_at(int(starts[sizes.argmax()])))}' hold more than "
                f"{max_row_bytes:,} bytes. Choose fewer columns, raise max_row_bytes, or use mode='kv'."
            )
        open_row_bytes = int(sizes[-1])
        held_bytes += cells.nbytes
        if held_bytes - open_row_bytes < smallest or (continues and len(starts) == 1):
            held.append(cells)
            continue
        yield _joined([*held, rows_of(cells, 0, len(starts) - 1)])
        held, held_bytes = [rows_of(cells, len(starts) - 1, len(starts))], open_row_bytes
    if held:
        yield _joined(held)


def rows_of(cells: Cells, first: int, end: int) -> Cells:
    """A slice by row numbers."""
    starts = cells.row_starts
    return cells[starts[first] : starts[end] if end < len(starts) else None]


class Pivot:
    def __init__(self, columns: Sequence[tuple[bytes, bytes]]) -> None:
        """`columns` are distinct (family, qualifier) pairs."""
        self._keys = binary_from([column_key(*column) for column in columns])

    def numbers(self, cells: Cells) -> npt.NDArray[np.int32]:
        """For each cell, the number of its column, or `MISSING`."""
        names = cells.distinct_columns
        return to_numpy(pc.coalesce(pc.index_in(names.dictionary, self._keys), _MISSING)).take(to_numpy(names.indices))

    def slots(self, cells: Cells) -> npt.NDArray[np.int32]:
        """A matrix of columns by rows: the index of the put that belongs there, or `MISSING`.

        `cells` are whole rows with at most one put in each column.
        """
        numbers = self.numbers(cells)
        wanted = (numbers != MISSING) & (cells.type == CellType.Put)
        places = numbers * np.int64(len(cells.row_starts)) + row_numbers(cells)
        indices = np.arange(len(cells), dtype=np.int32)
        if not wanted.all():
            places, indices = places[wanted], indices[wanted]
        slots = np.full((len(self._keys), len(cells.row_starts)), MISSING, np.int32)
        slots.ravel()[places] = indices
        return slots


def spread(values: pa.Array, filled: Mask) -> pa.Array:
    """`values` in the places that are `filled`, nulls between. Several times as fast as a `take` with nulls."""
    if len(values) == len(filled):
        return values
    places = np.flatnonzero(filled)
    valid = np.zeros(len(filled), bool)
    valid[places] = present(values)
    if values.type in (pa.string(), pa.binary()):
        data, offsets = binary_parts(values)
        buffers = [offsets.repeat(np.diff(places, prepend=-1, append=len(filled))), data]
    elif pa.types.is_boolean(values.type):
        flags = np.zeros(len(filled), bool)
        flags[places] = to_numpy(values)
        return to_arrow(flags, valid)
    else:
        items = np.zeros(len(filled), f"V{values.type.byte_width}")
        items[places] = np.frombuffer(values.buffers()[1] or b"", items.dtype)[values.offset :][: len(values)]
        buffers = [items.view(np.uint8)]
    buffers = [np.packbits(valid, bitorder="little"), *buffers]
    return pa.Array.from_buffers(values.type, len(filled), [pa.py_buffer(buffer) for buffer in buffers])


def _joined(blocks: list[Cells]) -> Cells:
    """Keeps what is known of the rows, which would cost more to find again than the copy does."""
    blocks = list(filter(None, blocks))
    starts, count, last_row = [], 0, None
    for cells in blocks:
        starts.append(cells.row_starts[int(cells.row_at(0) == last_row) :] + count)
        count, last_row = count + len(cells), cells.row_at(-1)
    joined = Cells.concat(blocks)
    return Cells(joined.data, joined.offsets, np.concatenate(starts))
