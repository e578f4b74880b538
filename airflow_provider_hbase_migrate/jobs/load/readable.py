"""Finds cells that HBase would accept and never show, since their timestamps are old."""

from contextlib import closing

import numpy as np
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import Mask, binary_from, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.merge import merge
from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME, TimeRange
from airflow_provider_hbase_migrate.cells.visible import visible
from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.scan import ALL_VERSIONS, Scan
from airflow_provider_hbase_migrate.hbase.schema import Table
from airflow_provider_hbase_migrate.jobs.checkpoints import now_ms
from airflow_provider_hbase_migrate.jobs.writing.readback import found_in, rows_of


def unreadable(cluster: Cluster, table: Table, cells: Cells, own_markers_until: int) -> Cells:
    """The puts that have expired, or lie under a marker later than the load's own. Newer puts may hide them freely."""
    puts = cells.filter(cells.type == CellType.Put)
    lost = _expired(table, puts)
    if puts and own_markers_until < END_OF_TIME - 1 and cluster.abilities.raw_scans:
        since = TimeRange(max(own_markers_until + 1, int(puts.timestamp.min())))
        scan = Scan(table.name, times=since, rows=rows_of(puts), raw=True, versions=ALL_VERSIONS)
        markers = [found for block in cluster.scan(scan) if (found := block.filter(block.type != CellType.Put))]
        if markers:
            lost |= ~found_in(puts, visible(merge([iter([puts]), iter(markers)])))
    return puts.filter(lost)


def may_hold_markers(cluster: Cluster, table: str) -> bool:
    """That can be found. An empty table has none, which spares a load a look at each of its rows."""
    if not cluster.abilities.raw_scans:
        return False
    with closing(cluster.scan(Scan(table, raw=True, keys_only=True, limit=1))) as blocks:
        return any(blocks)


def _expired(table: Table, puts: Cells) -> Mask:
    expired = np.zeros(len(puts), bool)
    for family in table.families:
        if family.ttl_seconds and not family.min_versions:
            old = puts.timestamp < now_ms() - family.ttl_seconds * 1000
            expired |= old & to_numpy(pc.equal(puts.family, binary_from([family.name])[0]))
    return expired
