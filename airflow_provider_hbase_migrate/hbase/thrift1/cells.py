"""Between `Cells` and Thrift 1, whose columns are called `family:qualifier`.

A scanner's page is read in bulk. In it a row key, a column name and a value are each a string with field number 1,
and the byte after the string tells which it is:

    row key    0F 0003 0C, int32 number of columns
    name       0C 0002
    value      0A 0002, int64 timestamp, 00 00
"""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import Bytes, Indices, at_every_byte, to_arrow, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.hbase.thrift1.idl import idl

_STRING, _ROW, _NAME, _VALUE = 0x0B, 0x0F, 0x0C, 0x0A
_STRING_HEAD = 7
_TRAILERS = np.zeros(256, np.int64)
_TRAILERS[[_ROW, _NAME, _VALUE]] = 8, 3, 13


def from_page(page: bytes) -> tuple[int, Cells]:
    """The number of results, and their cells. `page` is a list of `TRowResult` with sorted columns, and a stop byte."""
    if len(page) < 6:
        raise _damaged()
    results, data = int.from_bytes(page[1:5]), np.frombuffer(page, np.uint8)[5:]
    starts, ends = _strings(data)
    rows, names, values = (np.flatnonzero(data[ends] == kind) for kind in (_ROW, _NAME, _VALUE))
    fits = len(rows) == results and len(starts) == results + 2 * len(names) and np.array_equal(names + 1, values)
    widths = np.diff(rows, append=len(starts)) // 2
    if not fits or (ends[-1:] + _TRAILERS[_VALUE] > len(data)).any() or widths.sum() != len(names):
        raise _damaged()
    between = Cells(data, starts).between
    colons = starts[names] + to_numpy(pc.find_substring(between(starts[names], ends[names]), b":"))
    if (colons < starts[names]).any() or not np.array_equal(widths, _numbers(data, ends[rows] + 4, ">i4")):
        raise _damaged()
    return results, Cells.from_columns(
        between(starts[rows], ends[rows]).take(to_arrow(np.repeat(np.arange(results), widths))),
        between(starts[names], colons),
        between(colons + 1, ends[names]),
        _numbers(data, ends[values] + 3, ">i8"),
        CellType.Put,
        between(starts[values], ends[values]),
    )


def _strings(data: Bytes) -> tuple[Indices, Indices]:
    """Where each string begins and ends. Whatever looks like a string's head is one, unless it lies in another."""
    heads = np.flatnonzero(data[:-_STRING_HEAD] == _STRING)
    heads = heads[(data[heads + 1] == 0) & (data[heads + 2] == 1)]
    ends = np.minimum(heads + _STRING_HEAD + _numbers(data, heads + 3, ">u4"), len(data) - 1)
    resumes = ends + _TRAILERS[data[ends]]
    is_real = np.ones(len(heads), bool)
    for index in np.flatnonzero(resumes[:-1] > heads[1:]).tolist():
        if is_real[index]:
            is_real[index + 1 : heads.searchsorted(resumes[index])] = False
    return heads[is_real] + _STRING_HEAD, ends[is_real]


def _numbers(data: Bytes, positions: Indices, dtype: str) -> Indices:
    return at_every_byte(data, f"V{np.dtype(dtype).itemsize}")[positions].view(dtype).astype(np.int64)


def _damaged() -> DataError:
    return DataError("A page from the Thrift 1 gateway is damaged: it is not a list of rows with sorted columns.")


def from_rows(results: list[Any]) -> Cells:
    """The reply to a get, which has a map of columns in an order that is not HBase's."""
    return Cells.from_tuples(
        (result.row, family, qualifier, cell.timestamp, CellType.Put, cell.value)
        for result in results
        for name, cell in result.columns.items()
        for family, _, qualifier in [name.partition(b":")]
    ).sorted()


def to_mutations(cells: Cells, wal: bool) -> list[tuple[int, list[Any]]]:
    """A call has one timestamp. So each distinct timestamp costs a call."""
    calls: dict[int, list[Any]] = defaultdict(list)
    for row, family, qualifier, timestamp, kind, value in cells.tuples():
        column = family if kind == CellType.DeleteFamily else family + b":" + qualifier
        mutation, rows = idl.Mutation(kind != CellType.Put, column, value, wal), calls[timestamp]
        if rows and rows[-1].row == row:
            rows[-1].mutations.append(mutation)
        else:
            rows.append(idl.BatchMutation(row, [mutation]))
    return list(calls.items())
