"""Merges sorted streams of cells, holding one block of each."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import to_arrow, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells


def merge(streams: Iterable[Iterable[Cells]]) -> Iterator[Cells]:
    """Each stream is in HBase's order and repeats no key. Of equal keys, the later stream's cell is kept."""
    sources = [filter(None, stream) for stream in streams]
    heads = {source: cells for source in sources if (cells := next(source, None))}
    while len(heads) > 1:
        bound = min(cells.sort_key(-1) for cells in heads.values())
        counts = {source: _count_through(cells, bound) for source, cells in heads.items()}
        yield _interleave([heads[source][:count] for source, count in counts.items() if count])
        heads = {
            source: rest for source, cells in heads.items() if (rest := cells[counts[source] :] or next(source, None))
        }
    for source in list(heads):
        yield heads.pop(source)
        yield from source


def in_order(cells: Cells) -> Cells:
    """Any cells, made fit for `merge`: sorted, and of equal keys only the last."""
    cells = cells.sorted()
    if len(cells) < 2:
        return cells
    return cells.filter(np.append(to_numpy(pc.not_equal(cells.key[1:], cells.key[:-1])), True))


def _count_through(cells: Cells, bound: tuple[bytes, bytes, bytes, int, int]) -> int:
    if cells.sort_key(0) > bound:
        return 0
    return bisect_right(range(len(cells)), bound, key=cells.sort_key)


def _interleave(parts: Sequence[Cells]) -> Cells:
    """Sorts whole rows. Only the cells of a row that is in several parts are compared with each other."""
    if len(parts) == 1:
        return parts[0]
    rows = pa.concat_arrays([part.row.take(to_arrow(part.row_starts)) for part in parts])
    order = pc.sort_indices(rows)
    rows, ranking = rows.take(order), to_numpy(order)
    repeats = to_numpy(pc.equal(rows[1:], rows[:-1]))
    shared = np.append(repeats, False) | np.append(False, repeats)

    widths = np.concatenate([np.diff(part.row_starts, append=len(part)) for part in parts])
    starts = np.cumsum(widths) - widths
    starts, widths = starts[ranking], widths[ranking]
    picks = np.repeat(starts - (np.cumsum(widths) - widths), widths)
    picks += np.arange(len(picks))
    pool = Cells.concat(parts)
    if not shared.any():
        return pool.take(picks)

    places = np.flatnonzero(np.repeat(shared, widths))
    contested = pool.take(picks[places]).sorted()
    picks[places] = len(pool) + np.arange(len(places))
    overwritten = places[:-1][to_numpy(pc.equal(contested.key[1:], contested.key[:-1]))]
    return Cells.concat([pool, contested]).take(np.delete(picks, overwritten))
