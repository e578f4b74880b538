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

from airflow_provider_hbase_migrate.cells.arrays import to_arrow, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.hbase.gateway.strings import I64, LIST, STRUCT, Strings, damaged
from airflow_provider_hbase_migrate.hbase.thrift1.idl import idl


def from_page(page: bytes) -> tuple[int, Cells]:
    """The number of results, and their cells. `page` is a list of `TRowResult` with sorted columns."""
    strings = Strings(page)
    starts, ends, results = strings.starts, strings.ends, strings.results
    rows, names, values = (np.flatnonzero(strings.followers == kind) for kind in (LIST, STRUCT, I64))
    fits = len(rows) == results and len(starts) == results + 2 * len(names) and np.array_equal(names + 1, values)
    widths = np.diff(rows, append=len(starts)) // 2
    if not fits or widths.sum() != len(names):
        raise damaged()
    colons = starts[names] + to_numpy(pc.find_substring(strings.take(names), b":"))
    if (colons < starts[names]).any() or not np.array_equal(widths, strings.numbers(ends[rows] + 4, ">i4")):
        raise damaged()
    return results, Cells.from_columns(
        strings.take(rows).take(to_arrow(np.repeat(np.arange(results), widths))),
        strings.between(starts[names], colons),
        strings.between(colons + 1, ends[names]),
        strings.numbers(ends[values] + 3, ">i8"),
        CellType.Put,
        strings.take(values),
    )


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
