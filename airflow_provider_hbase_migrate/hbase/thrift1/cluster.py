"""A cluster behind a Thrift 1 gateway: newest versions only, and no delete markers in a scan."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import happybase
import numpy as np

from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME
from airflow_provider_hbase_migrate.errors import ConfigError, ConflictError, NotFoundError, UnsupportedError
from airflow_provider_hbase_migrate.hbase.cluster import Abilities
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint
from airflow_provider_hbase_migrate.hbase.gateway.address import Address
from airflow_provider_hbase_migrate.hbase.gateway.client import Client
from airflow_provider_hbase_migrate.hbase.gateway.cluster import KEYS_ONLY, GatewayCluster, regions_from, results_wanted
from airflow_provider_hbase_migrate.hbase.gateway.links import Link
from airflow_provider_hbase_migrate.hbase.gateway.pages import CELLS_PER_RESULT, FRAMED_BATCH_BYTES, batches
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.hbase.schema import Family, Region, Table
from airflow_provider_hbase_migrate.hbase.thrift1.cells import from_page, from_rows, to_mutations
from airflow_provider_hbase_migrate.hbase.thrift1.idl import UncachedScan, idl
from airflow_provider_hbase_migrate.stop import Stop

_FOREVER = 2**31 - 1
_SETTINGS = ("VERSIONS", "TTL", "COMPRESSION", "BLOOMFILTER", "IN_MEMORY", "BLOCKCACHE")


class Thrift1Cluster(GatewayCluster):
    service = idl.Hbase
    scanner_methods = ("scannerOpenWithScan", "scannerClose")

    @property
    def abilities(self) -> Abilities:
        is_framed = self._client.address.transport == "framed"
        return Abilities(max_regions=1, max_batch_bytes=FRAMED_BATCH_BYTES if is_framed else None)

    def tables(self) -> list[str]:
        return sorted(name.decode() for name in self._ask("list its tables", "getTableNames"))

    def find(self, table: str) -> Table | None:
        try:
            found = self._ask(f"describe table {table}", "getColumnDescriptors", table)
        except NotFoundError:
            return None
        return Table(name=table, families=tuple(sorted(map(_family, found.values()), key=lambda each: each.name)))

    def regions(self, table: str) -> list[Region]:
        regions = self._ask(f"locate table {table}", "getTableRegions", table)
        if not regions:
            self.describe(table)
        return regions_from(region.startKey for region in regions)

    def write(self, table: str, cells: Cells, wal: bool = True) -> None:
        if np.isin(cells.type, (CellType.Delete, CellType.DeleteFamilyVersion)).any():
            self.require("write_markers", "This job")
        is_put = cells.type == CellType.Put
        with self._naming_if_missing(table):
            for part in (cells.filter(is_put), cells.filter(~is_put)):
                for batch in batches(part, part.row_starts, None, self.abilities.max_batch_bytes):
                    for timestamp, rows in to_mutations(batch, wal):
                        self._client.call(f"write to table {table}", "mutateRowsTs", table, rows, timestamp, {})

    def create_table(self, table: Table, splits: Sequence[bytes] = ()) -> None:
        """Only the six settings that `find` reports are applied, so reading the table back shows what was lost."""
        doing, remedy = f"create table {table.name}", "Create the table first, or use protocol 'native' or 'thrift2'."
        if self.find(table.name):
            raise ConflictError(f"Table {table.name} exists already on connection '{self.endpoint.conn_id}'.")
        if splits:
            raise UnsupportedError(f"Thrift 1 cannot {doing} with several regions. {remedy}")
        try:
            self._ask(doing, "createTable", table.name, list(map(_descriptor, table.families)))
        except NotFoundError:
            raise UnsupportedError(f"Thrift 1 cannot {doing}, whose namespace is missing. {remedy}") from None

    def _scanner_arguments(self, scan: Scan) -> tuple[Any, ...]:
        asked = UncachedScan(
            startRow=scan.keys.start,
            stopRow=scan.keys.end,
            timestamp=None if scan.times.end == END_OF_TIME else scan.times.end,
            columns=_columns(scan),
            caching=results_wanted(scan),
            filterString=KEYS_ONLY if scan.keys_only else None,
            batchSize=CELLS_PER_RESULT,
            sortColumns=True,
        )
        return asked, {}

    def _fetch(self, link: Link, scan: Scan, scanner: int, count: int) -> tuple[int, Cells]:
        doing = f"read table {scan.table}"
        return from_page(self._client.call_on(link, doing, "scannerGetList", scanner, count, in_bulk=True))

    def _get(self, scan: Scan, rows: Sequence[bytes]) -> Cells:
        arguments = (scan.table, rows, _columns(scan), scan.times.end)
        return from_rows(self._client.call(f"read table {scan.table}", "getRowsWithColumnsTs", *arguments, {}))


def happybase_connection(endpoint: Endpoint) -> happybase.Connection:
    """An open connection, after checking that the port is a Thrift 1 gateway's."""
    if endpoint.protocol != "thrift":
        raise ConfigError(
            f"happybase needs a Thrift 1 gateway, but connection '{endpoint.conn_id}' has protocol "
            f"'{endpoint.protocol}'. Give it the gateway's host and port, and protocol 'thrift'."
        )
    address = Address.of(endpoint)
    if address.tls or address.transport == "http" or endpoint.auth == "kerberos":
        raise UnsupportedError(f"happybase has no HTTP, TLS or Kerberos, which connection '{endpoint.conn_id}' uses.")
    with closing(Client(endpoint, Stop(), idl.Hbase)) as client, client.link():
        return happybase.Connection(
            address.host, address.port, int(endpoint.timeout * 1000), transport=address.transport
        )


def _columns(scan: Scan) -> list[bytes] | None:
    chosen = scan.qualifiers.items()
    return [name for family, each in chosen for name in [family + b":" + one for one in each] or [family]] or None


def _family(found: Any) -> Family:
    ttl = found.timeToLive if found.timeToLive and found.timeToLive > 0 else _FOREVER
    flags = (str(bool(flag)).lower() for flag in (found.inMemory, found.blockCacheEnabled))
    values = (str(found.maxVersions), str(ttl), found.compression.decode(), found.bloomFilterType.decode(), *flags)
    return Family(name=found.name.removesuffix(b":"), attributes=dict(zip(_SETTINGS, values, strict=True)))


def _descriptor(family: Family) -> Any:
    """The defaults are HBase's, not those of Thrift 1."""
    settings = family.attributes
    return idl.ColumnDescriptor(
        name=family.name + b":",
        maxVersions=family.versions,
        timeToLive=family.ttl_seconds or _FOREVER,
        compression=settings.get("COMPRESSION", "NONE"),
        bloomFilterType=settings.get("BLOOMFILTER", "ROW"),
        inMemory=settings.get("IN_MEMORY", "false").lower() == "true",
        blockCacheEnabled=settings.get("BLOCKCACHE", "true").lower() == "true",
    )
