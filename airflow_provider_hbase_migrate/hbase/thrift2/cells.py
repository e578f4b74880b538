"""Between `Cells` and the structs of Thrift 2."""

from itertools import pairwise
from typing import Any

import numpy as np

from airflow_provider_hbase_migrate.cells.arrays import to_arrow
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.errors import DataError, UnsupportedError
from airflow_provider_hbase_migrate.hbase.gateway.strings import BYTE, I64, LIST, Strings, damaged
from airflow_provider_hbase_migrate.hbase.thrift2.idl import idl

_FAMILY, _QUALIFIER, _VALUE, _TAGS = 1, 2, 3, 5
_TIMESTAMP_BYTES = 11
_SKIP_WAL = 1
_DELETE_KINDS = {
    CellType.Delete: 0,
    CellType.DeleteColumn: 1,
    CellType.DeleteFamily: 2,
    CellType.DeleteFamilyVersion: 3,
}


def from_page(page: bytes, raw: bool) -> tuple[int, Cells]:
    """The number of results, and their cells. `page` is a list of `TResult`."""
    strings = Strings(page)
    fields, ends = np.append(strings.fields, [0, 0, 0]), strings.ends
    is_row = strings.followers == LIST
    rows, families = np.flatnonzero(is_row), np.flatnonzero((strings.fields == _FAMILY) & ~is_row)
    qualifiers, values = families + 1, families + 2
    widths = np.diff(families.searchsorted(rows), append=len(families))
    fits = (fields[qualifiers] == _QUALIFIER).all() and (fields[values] == _VALUE).all()
    if not fits or widths.sum() != len(families) or (strings.followers[values] != I64).any():
        raise DataError("The gateway sent a cell that lacks its key, timestamp or value.")
    if not np.array_equal(widths, strings.numbers(ends[rows] + 4, ">i4")) or len(rows) > strings.results:
        raise damaged()
    # The type follows the tags, or the timestamp if there are none.
    tagged = fields[values + 1] == _TAGS
    types = ends[values + tagged] + _TIMESTAMP_BYTES * ~tagged
    if raw and (strings.data.take(types) != BYTE).any():
        raise UnsupportedError(
            "The gateway sent cells without their types, so delete markers look like empty values. "
            "Use protocol 'native', or a gateway of HBase 2.2 or later."
        )
    return strings.results, Cells.from_columns(
        strings.take(rows).take(to_arrow(np.repeat(np.arange(len(rows)), widths))),
        strings.take(families),
        strings.take(qualifiers),
        strings.numbers(ends[values] + 3, ">i8"),
        strings.data.take(types + 3) if raw else CellType.Put,
        strings.take(values),
    )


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
