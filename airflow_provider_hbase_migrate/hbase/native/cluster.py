"""HBase's own RPC protocol: no gateway, every ability, and cells that decode in bulk."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import KeyRange
from airflow_provider_hbase_migrate.errors import ConflictError
from airflow_provider_hbase_migrate.hbase.cluster import Abilities, Blocks, Cluster
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint
from airflow_provider_hbase_migrate.hbase.native import hbase_pb2 as pb
from airflow_provider_hbase_migrate.hbase.native import mutations
from airflow_provider_hbase_migrate.hbase.native.locator import Locator
from airflow_provider_hbase_migrate.hbase.native.master import Master
from airflow_provider_hbase_migrate.hbase.native.rpc import REGION_SERVER, Pool
from airflow_provider_hbase_migrate.hbase.native.scanner import scan_region
from airflow_provider_hbase_migrate.hbase.native.zookeeper import ZooKeeper
from airflow_provider_hbase_migrate.hbase.remote_errors import RegionGoneError
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.hbase.schema import Region, Table
from airflow_provider_hbase_migrate.stop import Stop


class NativeCluster(Cluster):
    def __init__(self, endpoint: Endpoint, stop: Stop) -> None:
        super().__init__(endpoint, stop)
        self._pool = Pool(endpoint, stop)
        self._zookeeper = ZooKeeper(endpoint, stop)
        self._locator = Locator(self._pool, self._zookeeper)
        self._master = Master(self._pool, self._zookeeper, endpoint, stop)

    def close(self) -> None:
        self._pool.close()

    @property
    def abilities(self) -> Abilities:
        return Abilities(
            versions=True,
            time_ranges=True,
            raw_scans=True,
            write_markers=True,
            tags=True,
            snapshots=True,
            bulk_load=True,
            truncate=True,
        )

    def identity(self) -> str:
        return self.patiently(self._zookeeper.directory).cluster_id

    def tables(self) -> list[str]:
        return self._master.tables()

    def find(self, table: str) -> Table | None:
        return self._master.find(table)

    def regions(self, table: str) -> list[Region]:
        self._locator.forget(table)
        locations = self.patiently(lambda: self._locator.locations(table))
        sizes = self._master.region_sizes()
        return [Region(location.keys, None if sizes is None else sizes.get(location.name, 0)) for location in locations]

    def _scan_once(self, scan: Scan) -> Blocks:
        left: KeyRange | None = scan.keys
        while left:
            with self._using_regions(scan.table):
                location = self._locator.locate(scan.table, left.start)
                keys = left.intersect(location.keys) or left
                rows = scan.rows and tuple(row for row in scan.rows if row in keys)
                if rows is None or rows:
                    yield from scan_region(self._pool, location, replace(scan, keys=keys, rows=rows))
            left = scan.keys.intersect(KeyRange(keys.end)) if keys.end else None

    def write(self, table: str, cells: Cells, wal: bool = True) -> None:
        if cells:
            with self._using_regions(table):
                mutations.write(self._pool, self._locator.locations(table), cells, wal)

    def bulk_load(self, table: str, row: bytes, files: Sequence[tuple[bytes, str]]) -> bool:
        with self._using_regions(table):
            location = self._locator.locate(table, row)
            pairs = [pb.Pair(name=family, value=uri.encode()) for family, uri in files]
            request = pb.BulkLoadRequest(region=location.region, files=pairs, assign_sequence=True)
            return self._pool.call(location.address, REGION_SERVER, "BulkLoadHFile", request, pb.Answer).yes

    def create_table(self, table: Table, splits: Sequence[bytes] = ()) -> None:
        self._master.create_table(table, splits)
        self._locator.forget(table.name)

    def drop_table(self, table: str) -> None:
        self._master.drop_table(table)
        self._locator.forget(table)

    def truncate_table(self, table: str) -> None:
        self._master.truncate_table(table)
        self._locator.forget(table)

    def snapshots(self) -> list[str]:
        return self._master.snapshots()

    def take_snapshot(self, table: str, snapshot: str) -> None:
        self._master.take_snapshot(table, snapshot)

    def clone_snapshot(self, snapshot: str, table: str) -> None:
        self._master.clone_snapshot(snapshot, table)

    def delete_snapshot(self, snapshot: str) -> None:
        self._master.delete_snapshot(snapshot)

    @contextmanager
    def _using_regions(self, table: str) -> Iterator[None]:
        try:
            with self._locator.forgetting_on_failure(table):
                yield
        except RegionGoneError:
            if self._master.is_disabled(table):
                raise ConflictError(f"Table {table} is disabled. Enable it first.") from None
            raise
