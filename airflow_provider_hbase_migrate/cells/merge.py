"""Merges sorted streams of cells, holding little more than one block of each."""

import heapq
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells, SortKey


def merge(streams: Iterable[Iterable[Cells]], least_bytes: int = 0) -> Iterator[Cells]:
    """Each stream is in HBase's order and repeats no key. Of equal keys, the later stream's cell is kept.

    Each step visits every stream, so many streams of small blocks should be merged `least_bytes` at a time.
    """
    sources = [filter(None, stream) for stream in streams]
    held: list[list[Cells]] = [[] for _ in sources]
    ends: list[tuple[SortKey, int, int]] = []

    def pull(number: int) -> None:
        if cells := next(sources[number], None):
            held[number].append(cells)
            heapq.heappush(ends, (cells.sort_key(-1), number, cells.nbytes))

    for number in range(len(sources)):
        pull(number)
    ready = 0
    while ends:
        bound, number, size = heapq.heappop(ends)  # no stream has anything left to read before it
        if (ready := ready + size) >= least_bytes:
            ready = 0
            if parts := [part for blocks in held for part in _taken_through(blocks, bound)]:
                yield interleave(parts)
        pull(number)
    if parts := [part for blocks in held for part in blocks]:
        yield interleave(parts)


def in_order(cells: Cells) -> Cells:
    """Any cells, made fit for `merge`: sorted, and of equal keys only the last."""
    cells = cells.sorted()
    if len(cells) < 2:
        return cells
    return cells.filter(np.append(to_numpy(pc.not_equal(cells.key[1:], cells.key[:-1])), True))


def interleave(parts: Sequence[Cells]) -> Cells:
    """`merge` for single blocks. It sorts whole rows, and compares cells only where a row is in several parts."""
    if len(parts) == 1:
        return parts[0]
    firsts = np.cumsum([0, *map(len, parts[:-1])])
    starts = np.concatenate([part.row_starts + first for part, first in zip(parts, firsts, strict=True)])
    pool = Cells.concat(parts)
    rows = pool.rows_at(starts)
    if to_numpy(pc.less(rows[:-1], rows[1:])).all():
        return Cells(pool.data, pool.offsets, starts)

    order = pc.sort_indices(rows)
    rows, ranking = rows.take(order), to_numpy(order)
    repeats = to_numpy(pc.equal(rows[1:], rows[:-1]))
    starts, widths = starts[ranking], np.diff(starts, append=len(pool))[ranking]
    new_starts = np.cumsum(widths) - widths
    picks = np.repeat(starts - new_starts, widths)
    picks += np.arange(len(picks))
    if not repeats.any():
        merged = pool.take(picks)
        return Cells(merged.data, merged.offsets, new_starts)

    shared = np.append(repeats, False) | np.append(False, repeats)
    places = np.flatnonzero(np.repeat(shared, widths))
    contested = pool.take(picks[places]).sorted()
    picks[places] = len(pool) + np.arange(len(places))
    overwritten = places[:-1][to_numpy(pc.equal(contested.key[1:], contested.key[:-1]))]
    merged = Cells.concat([pool, contested]).take(np.delete(picks, overwritten))
    new_starts = new_starts[np.append(True, ~repeats)]
    return Cells(merged.data, merged.offsets, new_starts - overwritten.searchsorted(new_starts))


def _taken_through(blocks: list[Cells], bound: SortKey) -> Iterator[Cells]:
    """Removes from the front of `blocks` what it gives."""
    while blocks and blocks[0].sort_key(0) <= bound:
        cells = blocks.pop(0)
        if cells.sort_key(-1) > bound:
            count = bisect_right(range(len(cells)), bound, key=cells.sort_key)
            blocks.insert(0, cells[count:])
            cells = cells[:count]
        yield cells
