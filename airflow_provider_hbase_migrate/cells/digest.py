"""Counts and digest of a stream of cells. Neither depends on how the stream is cut into blocks."""

import xxhash

from airflow_provider_hbase_migrate.cells.block import Cells

ALGORITHM = "xxh3-128/cell-block"


class Tally:
    """Tags are left out, since only the native protocol carries them. `bytes` is the billed key-value size."""

    def __init__(self) -> None:
        self.rows = self.cells = self.bytes = 0
        self.last_row = b""
        self._hash = xxhash.xxh3_128()

    def add(self, cells: Cells) -> None:
        if not cells:
            return
        self.rows += len(cells.row_starts) - (cells.row_at(0) == self.last_row)
        self.cells += len(cells)
        self.last_row = cells.row_at(-1)
        plain = cells.without_tags()
        self.bytes += plain.nbytes
        self._hash.update(plain.encoded.data)

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()
