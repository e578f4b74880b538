"""Which server has which rows, from hbase:meta."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager

from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, KeyRange, covers
from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.errors import BusyError, DataError, NotFoundError, TransientError
from airflow_provider_hbase_migrate.hbase.native import hbase_pb2 as pb
from airflow_provider_hbase_migrate.hbase.native.rpc import Pool, parse
from airflow_provider_hbase_migrate.hbase.native.scanner import Location, scan_region
from airflow_provider_hbase_migrate.hbase.native.transport import Address
from airflow_provider_hbase_migrate.hbase.native.zookeeper import ZooKeeper
from airflow_provider_hbase_migrate.hbase.scan import Scan

_META_REGION = b"hbase:meta,,1"
_SERVER = re.compile(rb"([!-~]{1,255}):([0-9]{1,5})")
_META_COLUMNS = ((b"info", b"regioninfo"), (b"info", b"server"))


class Locator:
    def __init__(self, pool: Pool, zookeeper: ZooKeeper) -> None:
        self._pool, self._zookeeper = pool, zookeeper
        self._known: dict[str, list[Location]] = {}

    def locations(self, table: str) -> list[Location]:
        known = self._known[table] = self._known.get(table) or self._read(table)
        return known

    def locate(self, table: str, row: bytes) -> Location:
        locations = self.locations(table)
        return locations[bisect_right(locations, row, key=lambda location: location.keys.start) - 1]

    def forget(self, table: str) -> None:
        self._known.pop(table, None)

    @contextmanager
    def forgetting_on_failure(self, table: str) -> Iterator[None]:
        try:
            yield
        except TransientError as error:
            if not isinstance(error, BusyError):
                self.forget(table)
            raise

    def _read(self, table: str) -> list[Location]:
        # In meta's own order these two bounds hold exactly this table's regions, the first one included.
        scan = Scan(
            "hbase:meta", KeyRange(f"{table},,".encode(), f"{table} ,,".encode()), columns=_META_COLUMNS, versions=1
        )
        rows: dict[bytes, dict[bytes, bytes]] = {}
        try:
            meta = Location(_META_REGION, ALL_KEYS, self._zookeeper.directory().meta)
            for cells in scan_region(self._pool, meta, scan):
                for row, _, qualifier, _, _, value in cells.tuples():
                    rows.setdefault(row, {})[qualifier] = value
        except TransientError:
            self._zookeeper.forget()
            raise
        if not rows:
            raise NotFoundError(f"Table {table} does not exist.")
        locations = [location for name, columns in rows.items() if (location := _location(name, columns))]
        if not covers((location.keys for location in locations), ALL_KEYS):
            raise TransientError(f"The regions of {table} in hbase:meta have a gap or an overlap.")
        return sorted(locations, key=lambda location: location.keys.start)


def _location(name: bytes, columns: dict[bytes, bytes]) -> Location | None:
    """None for the parent of a split, which stays listed for a while."""
    if b"regioninfo" not in columns:
        return None
    info = parse(columns[b"regioninfo"].removeprefix(b"PBUF"), pb.RegionInfo)
    if info.split or info.offline:
        return None
    return Location(name, KeyRange(info.start_key, info.end_key), _address(columns.get(b"server")))


def _address(server: bytes | None) -> Address | None:
    if not server:
        return None
    if not (parts := _SERVER.fullmatch(server)) or not 0 < int(parts[2]) < 2**16:
        raise DataError(f"hbase:meta is damaged: it has a region on '{escape(server[:100])}', which is no host:port.")
    return parts[1].decode().strip("[]"), int(parts[2])
