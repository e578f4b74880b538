"""Whether cells can be read. HBase accepts a put that a marker, a TTL or newer versions hide, and says nothing."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import Mask, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, ALL_TIME
from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.errors import LossError
from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.scan import Scan


def among(values: pa.Array, others: pa.Array) -> Mask:
    return to_numpy(pc.is_in(values, others))


def family_wide(cells: Cells) -> Mask:
    """The markers that act on a whole family."""
    return (cells.type == CellType.DeleteFamily) | (cells.type == CellType.DeleteFamilyVersion)


def places(cells: Cells, family_only: bool = False) -> pa.Array:
    """Each cell's row and column, or row and family, as one value."""
    layout = cells.layout
    ends = layout.column + cells.data[layout.column] + 1 if family_only else layout.timestamp
    return cells.between(layout.row - 2, ends)


def rows_of(cells: Cells) -> tuple[bytes, ...]:
    return tuple(sorted(pc.unique(cells.row).to_pylist()))


def found_in(cells: Cells, blocks: Iterable[Cells]) -> Mask:
    """Which of `cells` are in `blocks`, with the same value."""
    wanted, found = _untagged(cells), np.zeros(len(cells), bool)
    for block in blocks:
        found |= among(wanted, _untagged(block))
    return found


def shown(cluster: Cluster, scan: Scan, cells: Cells) -> Mask:
    """Which of `cells` a reader of `scan`'s columns sees now."""
    return found_in(cells, cluster.scan(replace(scan, keys=ALL_KEYS, times=ALL_TIME, rows=rows_of(cells))))


def describe(cells: Cells, limit: int) -> list[str]:
    """Where the first cells are. Their values stay out of logs."""
    keys = (cells.sort_key(index) for index in range(min(limit, len(cells))))
    return [f"row '{escape(row)}' {escape(family)}:{escape(column)} @{-time}" for row, family, column, time, _ in keys]


def hidden_error(table: str, count: int, sample: Iterable[str]) -> LossError:
    return LossError(
        f"{count:,} written cells cannot be read from {table}, such as {'; '.join(sample)}. "
        "The table's delete markers or newer versions hide them, or they have expired by its TTL. "
        "Write to a new table; or raise its VERSIONS or TTL, or purge the markers with a major compaction, "
        "and run again; or set accept_loss=True."
    )


def _untagged(cells: Cells) -> pa.Array:
    return cells.between(cells.offsets[:-1] + 4, cells.layout.tags)
