"""Narrow two sorted streams of cells down to what sets them apart."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.jobs.writing.readback import among

NO_CELLS = Cells.from_tuples([])


class Differences(NamedTuple):
    """A cell is known by its row, column and timestamp."""

    missing: Cells = NO_CELLS
    extra: Cells = NO_CELLS
    differing: Cells = NO_CELLS
    """As they should be."""
    found: Cells = NO_CELLS
    """The differing cells as they are."""

    @property
    def total(self) -> int:
        return len(self.missing) + len(self.extra) + len(self.differing)


def differences(expected: Iterable[Cells], actual: Iterable[Cells]) -> Iterator[Differences]:
    """Holds one block of each stream at a time."""
    for left, right in _aligned(expected, actual):
        if not np.array_equal(left.encoded, right.encoded) and (found := _compare(left, right)).total:
            yield found


def _compare(expected: Cells, actual: Cells) -> Differences:
    kept, wanted = among(expected.key, actual.key), among(actual.key, expected.key)
    left, right = expected.filter(kept), actual.filter(wanted)
    unequal = to_numpy(pc.not_equal(left.value, right.value))
    return Differences(expected.filter(~kept), actual.filter(~wanted), left.filter(unequal), right.filter(unequal))


def _aligned(first: Iterable[Cells], second: Iterable[Cells]) -> Iterator[tuple[Cells, Cells]]:
    """Pairs of blocks that cover the same stretch of HBase's order."""
    lefts, rights = filter(None, first), filter(None, second)
    left = right = NO_CELLS
    while True:
        left, right = left or next(lefts, NO_CELLS), right or next(rights, NO_CELLS)
        if not left and not right:
            return
        last = min(block.sort_key(-1) for block in (left, right) if block)
        left_end, right_end = (bisect_right(range(len(block)), last, key=block.sort_key) for block in (left, right))
        yield left[:left_end], right[:right_end]
        left, right = left[left_end:], right[right_end:]
