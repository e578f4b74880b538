"""Between `Cells` and the structs of Thrift 2."""

from itertools import chain, pairwise
from operator import attrgetter
from typing import Any

import numpy as np

from airflow_provider_hbase_migrate.cells.arrays import binary_from, to_arrow
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.errors import DataError, UnsupportedError
from airflow_provider_hbase_migrate.hbase.thrift2.idl import idl

_SKIP_WAL = 1
_DELETE_KINDS = {
    CellType.Delete: 0,
    CellType.DeleteColumn: 1,
    CellType.DeleteFamily: 2,
    CellType.DeleteFamilyVersion: 3,
}


def from_results(results: list[Any], raw: bool) -> Cells:
    try:
        cells = list(chain.from_iterable(result.cells for result in results))
        owners = np.repeat(np.arange(len(results)), [len(result.cells) for result in results])
        family, qualifier, value, timestamp = (
            list(map(attrgetter(field), cells)) for field in ("family", "qualifier", "value", "timestamp")
        )
        types = [cell.type for cell in cells] if raw else [CellType.Put]
        if None in types:
            raise UnsupportedError(
                "The gateway sent cells without their types, so delete markers look like empty values. "
                "Use protocol 'native', or a gateway of HBase 2.2 or later."
            )
        return Cells.from_columns(
            binary_from([result.row for result in results]).take(to_arrow(owners)),
            binary_from(family),
            binary_from(qualifier),
            np.array(timestamp, np.int64),
            np.array(types, np.uint8),
            binary_from(value),
        )
    except (TypeError, OverflowError):
        raise DataError("The gateway sent a cell that lacks its key, timestamp or value.") from None


def to_puts(cells: Cells, wal: bool) -> list[Any]:
    """One for each run of cells with the same row."""
    columns = (column.to_pylist() for column in (cells.family, cells.qualifier, cells.value))
    values = list(map(idl.Cell, *columns, cells.timestamp.tolist()))
    spans = pairwise([*cells.row_starts.tolist(), len(cells)])
    return [idl.Put(cells.row_at(start), values[start:end], None if wal else _SKIP_WAL) for start, end in spans]


def to_deletes(markers: Cells, wal: bool) -> list[Any]:
    """One for each marker: within one delete, a family's marker would replace the markers before it."""
    deletes = []
    for row, family, qualifier, timestamp, kind, _ in markers.tuples():
        is_of_family = kind in (CellType.DeleteFamily, CellType.DeleteFamilyVersion)
        column = idl.Column(family, None if is_of_family else qualifier, timestamp)
        deletes.append(idl.Delete(row, [column], _DELETE_KINDS[CellType(kind)], None if wal else _SKIP_WAL))
    return deletes
