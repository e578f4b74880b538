"""Sizes of the pages that are read from a gateway, and of the batches that are written to it."""

from collections.abc import Iterator

from airflow_provider_hbase_migrate.cells.arrays import Indices
from airflow_provider_hbase_migrate.cells.block import Cells

CELLS_PER_RESULT = 256
"""A scanner cuts wider rows into several results."""
MOST_RESULTS = 1000
FRAMED_BATCH_BYTES = 768 << 10
"""With what Thrift adds, this fits the default frame of 2 MB."""

_PAGE_BYTES = 1 << 20
_GROWTH = 8


class Pages:
    """Gateways count a page in rows, not bytes. So `size` starts at one, and follows the sizes seen."""

    def __init__(self, most: int = MOST_RESULTS) -> None:
        self.size = 1
        self._most = most

    def note(self, results: int, cells: Cells) -> Cells:
        fitting = results * _PAGE_BYTES // max(cells.nbytes, 1)
        self.size = max(1, min(fitting, self.size * _GROWTH, self._most))
        return cells


def batches(cells: Cells, operations: Indices, most_operations: int | None, most_bytes: int | None) -> Iterator[Cells]:
    """Cut a write to an endpoint's limits. `operations` is the first cell of each. A larger cell goes alone."""
    start = 0
    while start < len(cells):
        end = len(cells)
        if most_bytes:
            end = int(cells.offsets.searchsorted(cells.offsets[start] + most_bytes, "right")) - 1
        if most_operations:
            past = int(operations.searchsorted(start, "right")) - 1 + most_operations
            end = min(end, int(operations[past])) if past < len(operations) else end
        end = max(end, start + 1)
        yield cells[start:end]
        start = end
