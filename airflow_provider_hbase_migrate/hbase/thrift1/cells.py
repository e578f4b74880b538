"""Between `Cells` and the structs of Thrift 1, whose columns are called `family:qualifier`."""

from collections import defaultdict
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import binary_from, to_arrow
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.hbase.thrift1.idl import idl


def from_results(results: list[Any]) -> Cells:
    """Results hold a map or, if a scan asked for HBase's order, a list."""
    try:
        if results and results[0].sortedColumns is not None:
            groups = [result.sortedColumns for result in results]
            columns = list(chain.from_iterable(groups))
            names, cells = list(map(attrgetter("columnName"), columns)), list(map(attrgetter("cell"), columns))
        else:
            groups = [result.columns for result in results]
            names, cells = list(chain.from_iterable(groups)), list(chain.from_iterable(map(dict.values, groups)))
        owners = np.repeat(np.arange(len(results)), list(map(len, groups)))
        parts = pc.split_pattern(binary_from(names), b":", max_splits=1).flatten()
        return Cells.from_columns(
            binary_from([result.row for result in results]).take(to_arrow(owners)),
            parts.take(to_arrow(np.arange(0, 2 * len(names), 2))),
            parts.take(to_arrow(np.arange(1, 2 * len(names), 2))),
            np.fromiter(map(attrgetter("timestamp"), cells), np.int64, len(cells)),
            CellType.Put,
            binary_from(list(map(attrgetter("value"), cells))),
        )
    except (TypeError, AttributeError, IndexError):
        raise DataError("The gateway sent a cell that lacks its key, timestamp or value.") from None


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
