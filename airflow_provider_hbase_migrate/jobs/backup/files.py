"""A backup's Parquet files: one record for each cell, in HBase's order."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from airflow_provider_hbase_migrate.cells.arrays import binary_from, to_arrow, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.names import families_and_qualifiers, row_keys
from airflow_provider_hbase_migrate.cells.ops import ops_of, types_of
from airflow_provider_hbase_migrate.cells.ranges import KeyRange
from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.storage.documents import DataFile
from airflow_provider_hbase_migrate.storage.folder import Folder
from airflow_provider_hbase_migrate.storage.parquet import ParquetFile

_NAMES = pa.dictionary(pa.int32(), pa.binary())
_SCHEMA = pa.schema(
    [
        pa.field("rowkey", _NAMES, nullable=False),
        pa.field("version", pa.int64(), nullable=False),
        pa.field("op", pa.dictionary(pa.int32(), pa.string()), nullable=False),
        pa.field("family", _NAMES, nullable=False),
        pa.field("qualifier", _NAMES, nullable=False),
        pa.field("value", pa.binary(), nullable=False),
        pa.field("tags", pa.binary()),
    ]
)
_REPEATING = ["rowkey", "op", "family", "qualifier"]
_LEAST_GROUP_BYTES = 3 << 19
_OPTIONS: dict[str, Any] = {
    # Compressing the values is the largest cost of a backup. Snappy takes less than zstd, and every engine reads it.
    "compression": dict.fromkeys(_SCHEMA.names, "zstd") | {"value": "snappy"},
    "compression_level": None,
    "use_dictionary": _REPEATING,
    "write_statistics": ["rowkey", "version"],
    "store_schema": False,
}


class CellFile:
    """A block from HBase becomes a row group as it is, which needs no copy and little memory."""

    def __init__(self, folder: Folder, name: str) -> None:
        self._folder = folder
        self._file = ParquetFile(folder, name, _SCHEMA, group_bytes=0, **_OPTIONS)
        self._small: list[Cells] = []
        self._small_bytes = 0

    @property
    def full(self) -> bool:
        return self._file.full

    def write(self, cells: Cells) -> None:
        if cells.nbytes >= _LEAST_GROUP_BYTES:
            self._flush()
        self._small.append(cells)
        self._small_bytes += len(cells.data)  # a slice keeps its whole buffer
        if self._small_bytes >= _LEAST_GROUP_BYTES:
            self._flush()

    def finish(self) -> DataFile | None:
        """None if it got no cell."""
        self._flush()
        if not self._file.rows:
            return None
        pending = self._file.finish()
        self._folder.complete(pending)
        return DataFile.of(pending, self._file.rows)

    def abort(self) -> None:
        self._file.abort()

    def _flush(self) -> None:
        if self._small:
            self._file.write(_encode(Cells.concat(self._small)))
            self._small, self._small_bytes = [], 0


def read_cells(folder: Folder, name: str, keys: KeyRange) -> Iterator[Cells]:
    """Only the row groups that may hold `keys` are fetched."""
    with folder.open(name) as stream:
        try:
            file = pq.ParquetFile(stream, read_dictionary=_REPEATING, pre_buffer=False)
            for number in range(file.num_row_groups):
                folder.stop.check()
                if _may_hold(file.metadata.row_group(number).column(0).statistics, keys):
                    for batch in file.read_row_group(number, use_threads=False).to_batches():
                        if cells := _decode(_within(batch, keys)):
                            yield cells
        except (pa.ArrowException, OSError, KeyError) as error:
            raise DataError(f"{folder.uri_of(name)} is damaged: {error}") from error


def _encode(cells: Cells) -> pa.RecordBatch:
    tags = cells.tags if cells.has_tags else pa.nulls(len(cells), pa.binary())
    arrays = [row_keys(cells), to_arrow(cells.timestamp), ops_of(cells.type), *families_and_qualifiers(cells)]
    return pa.RecordBatch.from_arrays([*arrays, cells.value, tags], schema=_SCHEMA)


def _decode(batch: pa.RecordBatch) -> Cells:
    types, tags = types_of(batch["op"]), batch["tags"]
    tags = None if tags.null_count == len(tags) else pc.coalesce(tags, binary_from([b""])[0])
    rows, versions = batch["rowkey"], to_numpy(batch["version"])
    cells = Cells.from_columns(rows, batch["family"], batch["qualifier"], versions, types, batch["value"], tags)
    cells.row_starts = np.flatnonzero(np.diff(to_numpy(rows.indices), prepend=-1))  # Arrow gives each key one number
    return cells


def _may_hold(bounds: Any, keys: KeyRange) -> bool:
    if bounds is None or not bounds.has_min_max:  # Parquet keeps none for very long keys
        return True
    return bounds.max >= keys.start and (not keys.end or bounds.min < keys.end)


def _within(batch: pa.RecordBatch, keys: KeyRange) -> pa.RecordBatch:
    rows = batch["rowkey"]
    start = bisect_left(rows, keys.start, key=lambda row: row.as_py())
    end = bisect_left(rows, keys.end, key=lambda row: row.as_py()) if keys.end else len(rows)
    return batch.slice(start, end - start)
