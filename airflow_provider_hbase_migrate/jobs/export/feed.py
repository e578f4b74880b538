"""The change feed: every row that a window touched, whole, as of the window's end."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from airflow_provider_hbase_migrate.cells.arrays import Mask, to_arrow, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.merge import merge
from airflow_provider_hbase_migrate.cells.names import row_numbers
from airflow_provider_hbase_migrate.cells.pivot import whole_rows
from airflow_provider_hbase_migrate.cells.ranges import TimeRange
from airflow_provider_hbase_migrate.cells.visible import Retention, visible
from airflow_provider_hbase_migrate.hbase.cluster import Blocks
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.hbase.schema import Family


def changed_rows(
    read: Callable[[Scan], Blocks], window: Scan, families: Sequence[Family], as_of: int, max_row_bytes: int
) -> Iterator[Cells]:
    """The window's markers, and the newest live put of each chosen column, however old.

    Both reads are raw, since a normal scan would hide what was deleted after the window.
    """
    rules = {family.name: Retention(1, family.ttl_seconds, family.min_versions) for family in families}
    with closing(read(window)) as blocks:
        for changes in whole_rows(visible(blocks, rules, now=as_of, keep_markers=True), max_row_bytes):
            if not window.times.start or (complete := _complete(changes, window)).all():
                yield changes
                continue
            rows = changes.row.take(to_arrow(changes.row_starts[~complete])).to_pylist()
            with closing(read(replace(window, times=TimeRange(0, window.times.start), rows=tuple(rows)))) as earlier:
                merged = merge([visible(earlier, rules, now=as_of), [changes]])
                yield from whole_rows(visible(merged, rules, keep_markers=True), max_row_bytes)


def _complete(changes: Cells, window: Scan) -> Mask:
    """The rows of which nothing older can show: each column has a put, or each family was deleted."""
    rows, count = row_numbers(changes), len(changes.row_starts)
    rewritten = np.bincount(rows[changes.type == CellType.Put], minlength=count) == len(window.columns)
    markers = np.flatnonzero(changes.type == CellType.DeleteFamily)
    families = to_numpy(changes.take(markers).family.dictionary_encode().indices)
    cleared = np.zeros((count, len(window.qualifiers)), bool)
    cleared[rows[markers], families] = True
    return rewritten | cleared.all(axis=1)
