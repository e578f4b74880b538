"""The full report of a verification: one Parquet record for each cell that differs."""

import numpy as np
import pyarrow as pa

from airflow_provider_hbase_migrate.cells.arrays import binary_from, to_arrow
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.columns import ValueType
from airflow_provider_hbase_migrate.cells.types import decode
from airflow_provider_hbase_migrate.jobs.verify.differences import Differences
from airflow_provider_hbase_migrate.storage.folder import Folder
from airflow_provider_hbase_migrate.storage.parquet import ParquetFile

_TEXT = ValueType("escaped")
_SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("rowkey", "family", "qualifier")]
    + [("version", pa.int64()), ("problem", pa.string()), ("expected", pa.binary()), ("actual", pa.binary())]
)


class Listing:
    """Leaves no file if nothing is recorded."""

    def __init__(self, folder: Folder, name: str) -> None:
        self._folder = folder
        self._file = ParquetFile(folder, f"{name}.parquet", _SCHEMA)

    def record(self, found: Differences) -> None:
        self._add("missing", found.missing, found.missing.value, None)
        self._add("extra", found.extra, None, found.extra.value)
        self._add("differing", found.differing, found.differing.value, found.found.value)

    def finish(self) -> None:
        if self._file.rows:
            self._folder.complete(self._file.finish())

    def abort(self) -> None:
        self._file.abort()

    def _add(self, problem: str, cells: Cells, expected: pa.Array | None, actual: pa.Array | None) -> None:
        if not cells:
            return
        names = [decode(column, _TEXT) for column in (cells.row, cells.family, cells.qualifier)]
        problems = binary_from([problem.encode()]).cast(pa.string()).take(to_arrow(np.zeros(len(cells), np.int32)))
        values = [pa.nulls(len(cells), pa.binary()) if side is None else side for side in (expected, actual)]
        self._file.write(pa.record_batch([*names, to_arrow(cells.timestamp), problems, *values], schema=_SCHEMA))
