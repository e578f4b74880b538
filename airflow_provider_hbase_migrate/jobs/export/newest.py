"""What a plain wide export reads: the newest visible value of each chosen column."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.pivot import MISSING, Pivot, WideRowError, whole_rows
from airflow_provider_hbase_migrate.cells.ranges import KeyRange, after
from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.scan import Scan

_LEAST_CHOSEN_SHARE = 0.8
_WIDEST_UNFILTERED_ROW = 4 << 20


def newest_rows(cluster: Cluster, scan: Scan, max_row_bytes: int) -> Iterator[Cells]:
    """Whole rows of `scan.columns`."""
    keys: KeyRange | None = scan.keys
    if cluster.endpoint.protocol == "native":  # through a gateway, each cell sent costs more than the server saves
        keys = yield from _while_mostly_chosen(cluster, scan, min(max_row_bytes, _WIDEST_UNFILTERED_ROW))
    if keys:
        with closing(cluster.scan(replace(scan, keys=keys))) as blocks:
            yield from whole_rows(blocks, max_row_bytes)


def _while_mostly_chosen(cluster: Cluster, scan: Scan, max_row_bytes: int) -> Generator[Cells, None, KeyRange | None]:
    """A server sends whole families faster than it picks columns. Returns the keys left once that no longer pays."""
    chosen = Pivot(scan.columns)
    rest: KeyRange | None = scan.keys
    families = replace(scan, families=tuple(scan.qualifiers), columns=())
    with closing(cluster.scan(families)) as blocks, suppress(WideRowError):
        for cells in whole_rows(blocks, max_row_bytes):
            wanted = cells.filter(chosen.numbers(cells) != MISSING)
            yield wanted
            start = after(cells.row_at(-1))
            rest = scan.keys.intersect(KeyRange(start)) if start else None
            if wanted.nbytes < _LEAST_CHOSEN_SHARE * cells.nbytes:
                return rest
        return None
    return rest
