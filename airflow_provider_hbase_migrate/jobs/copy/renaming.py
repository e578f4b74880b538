"""Gives cells new names and timestamps, and keeps their stream in HBase's order."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from airflow_provider_hbase_migrate.cells.arrays import Mask, binary_from, to_arrow
from airflow_provider_hbase_migrate.cells.block import Cells, CellType, column_key
from airflow_provider_hbase_migrate.cells.merge import in_order
from airflow_provider_hbase_migrate.cells.pivot import whole_rows
from airflow_provider_hbase_migrate.errors import ConflictError
from airflow_provider_hbase_migrate.jobs.copy.spec import Column
from airflow_provider_hbase_migrate.jobs.writing.readback import among, describe, family_wide

_COLUMN_MARKER_OFFSET = CellType.DeleteFamily - CellType.DeleteColumn  # as from DeleteFamilyVersion to Delete


def restamp(blocks: Iterable[Cells], timestamp: int) -> Iterator[Cells]:
    return (_changed(cells, timestamp=timestamp) for cells in blocks)


def rename_family(blocks: Iterable[Cells], name: bytes, renames: Mapping[Column, Column]) -> Iterator[Cells]:
    """The cells of one family under `name`, less the columns that `renames` takes elsewhere."""
    for block in blocks:
        cells = block.filter(~_in_columns(block, renames))
        cells = _changed(cells, family=_repeated(name, len(cells)))
        if clashes := cells.filter(_in_columns(cells, renames.values())):
            raise ConflictError(
                f"mapping gives a column the name of another that the source has ({describe(clashes, 1)[0]}). "
                "Rename both, or leave one out with `columns`."
            )
        yield cells


def rename_columns(blocks: Iterable[Cells], renames: Mapping[Column, Column]) -> Iterator[Cells]:
    """Only the renamed columns. A marker of a column's old family becomes a marker of the new column."""
    for rows in whole_rows(blocks, sys.maxsize):
        renamed = []
        for old, (family, qualifier) in renames.items():
            cells = rows.filter(
                _in_columns(rows, [old]) | (family_wide(rows) & among(rows.family, binary_from([old[0]])))
            )
            names = {"family": _repeated(family, len(cells)), "qualifier": _repeated(qualifier, len(cells))}
            renamed.append(_changed(cells, type=cells.type - _COLUMN_MARKER_OFFSET * family_wide(cells), **names))
        yield in_order(Cells.concat(renamed))


def _in_columns(cells: Cells, columns: Iterable[Column]) -> Mask:
    keys = [column_key(*column) for column in columns]
    return among(cells.column, binary_from(keys)) & ~family_wide(cells) if keys else np.zeros(len(cells), bool)


def _changed(cells: Cells, **changes: Any) -> Cells:
    names = ("row", "family", "qualifier", "timestamp", "type", "value", "tags")
    return Cells.from_columns(**{name: getattr(cells, name) for name in names if name not in changes}, **changes)


def _repeated(value: bytes, count: int) -> pa.Array:
    return binary_from([value]).take(to_arrow(np.zeros(count, np.int32)))
