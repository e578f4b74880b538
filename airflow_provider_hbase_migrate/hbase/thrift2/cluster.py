"""A cluster behind a Thrift 2 gateway, or a hosted endpoint that speaks as one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.ranges import ALL_TIME, after
from airflow_provider_hbase_migrate.cells.text import escape, unescape
from airflow_provider_hbase_migrate.errors import (
    ConfigError,
    ConflictError,
    DataError,
    MigrateError,
    NotFoundError,
    TransientError,
    UnsupportedError,
)
from airflow_provider_hbase_migrate.hbase.cluster import Abilities, Blocks
from airflow_provider_hbase_migrate.hbase.gateway.client import UnknownCallError
from airflow_provider_hbase_migrate.hbase.gateway.cluster import KEYS_ONLY, GatewayCluster, regions_from, results_wanted
from airflow_provider_hbase_migrate.hbase.gateway.failures import CrashError, DeclinedError, UnexplainedError
from airflow_provider_hbase_migrate.hbase.gateway.links import Link
from airflow_provider_hbase_migrate.hbase.gateway.pages import CELLS_PER_RESULT, FRAMED_BATCH_BYTES, Pages, batches
from airflow_provider_hbase_migrate.hbase.gateway.strings import damaged
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.hbase.schema import Family, Region, Table, split_name, table_name
from airflow_provider_hbase_migrate.hbase.thrift2.cells import from_page, to_deletes, to_puts
from airflow_provider_hbase_migrate.hbase.thrift2.idl import idl

_RAW = {b"_raw_": b"\xff"}
_HOSTED_LIMITS = Abilities(max_batch_bytes=1_048_576, max_batch_operations=100, max_regions=64)
_TABLES_TO_PROBE = 5
_USUAL_LARGEST_CELL = 10 << 20


class Thrift2Cluster(GatewayCluster):
    service = idl.Gateway
    scanner_methods = ("openScanner", "closeScanner")

    @cached_property
    def abilities(self) -> Abilities:
        has_types, is_raw = self._probe()
        # The gateways that tell types are also new enough to write all four markers.
        return replace(
            self._limits, versions=True, time_ranges=True, raw_scans=has_types and is_raw, write_markers=has_types
        )

    def tables(self) -> list[str]:
        names = self._ask("list its tables", "getTableNamesByPattern", ".*", False)
        return sorted(table_name(f"{(name.space or b'default').decode()}:{name.table.decode()}") for name in names)

    def find(self, table: str) -> Table | None:
        doing, name = f"describe table {table}", _name(table)
        if not self._ask(doing, "tableExists", name):
            return None
        found = self._ask(doing, "getTableDescriptor", name)
        families = tuple(
            Family(
                name=family.name,
                attributes=_as_text(family.attributes),
                configuration={key.decode(): value.decode() for key, value in (family.configuration or {}).items()},
            )
            for family in found.families or ()
        )
        return Table(name=table, families=families, attributes=_as_text(found.attributes))

    def regions(self, table: str) -> list[Region]:
        locations = self._if_offered(f"locate table {table}", "getAllRegionLocations", table)
        if not locations:
            self.describe(table)
        return regions_from(place.region.start for place in locations or ())

    def write(self, table: str, cells: Cells, wal: bool = True) -> None:
        is_put = cells.type == CellType.Put
        puts, markers = cells.filter(is_put), cells.filter(~is_put)
        if markers:
            self.require("write_markers", "This job")
        doing, limits = f"write to table {table}", (self._limits.max_batch_operations, self._limits.max_batch_bytes)
        # Puts go first: a compaction could drop a marker before the puts that it hides arrive.
        with self._naming_if_missing(table):
            for batch in batches(puts, puts.row_starts, *limits):
                try:
                    self._client.call(doing, "putMultiple", table, to_puts(batch, wal))
                except CrashError:
                    if (largest := int(np.diff(batch.offsets).max())) <= _USUAL_LARGEST_CELL:
                        raise
                    raise DataError(
                        f"The gateway could not {doing}: a cell has {largest:,} bytes. "
                        "Raise hbase.client.keyvalue.maxsize on the gateway and hbase.server.keyvalue.maxsize."
                    ) from None
            for batch in batches(markers, np.arange(len(markers)), *limits):
                if self._client.call(doing, "deleteMultiple", table, to_deletes(batch, wal)):
                    raise TransientError(f"The gateway left some deletes in table {table} undone.")

    def create_table(self, table: Table, splits: Sequence[bytes] = ()) -> None:
        doing, name, most = f"create table {table.name}", _name(table.name), self._limits.max_regions
        if most and len(splits) >= most:
            raise ConfigError(f"Cannot {doing} with {len(splits) + 1} regions: a hosted endpoint allows {most}.")
        if self.find(table.name):
            raise ConflictError(f"Table {table.name} exists already on connection '{self.endpoint.conn_id}'.")
        if self._client.address.transport == "framed":
            raise UnsupportedError(
                f"Cannot {doing}: over transport 'framed', HBase's gateway garbles settings and split keys. "
                "Create the table first, or use another transport or protocol 'native'."
            )
        if name.space != b"default" and self._lacks_namespace(name.space):
            with suppress(ConflictError):
                self._ask(f"create the namespace of table {table.name}", "createNamespace", idl.Namespace(name.space))
        families = [idl.Family(each.name, _as_bytes(each.attributes), each.configuration) for each in table.families]
        attributes = _as_bytes(table.configuration | table.attributes)
        self._ask(doing, "createTable", idl.Table(name, families, attributes), list(splits) or None)

    def _admin_name(self, table: str) -> Any:
        return _name(table)

    @property
    def _limits(self) -> Abilities:
        if self.endpoint.serverless:
            return _HOSTED_LIMITS
        return Abilities(max_batch_bytes=FRAMED_BATCH_BYTES if self._client.address.transport == "framed" else None)

    def _lacks_namespace(self, space: bytes) -> bool:
        return self._if_offered("describe a namespace", "getNamespaceDescriptor", space) is None

    def _if_offered(self, doing: str, method: str, *arguments: Any) -> Any:
        """None if the gateway declines."""

        def attempt() -> Any:
            try:
                return self._client.call(doing, method, *arguments)
            except (UnknownCallError, UnexplainedError, DeclinedError, NotFoundError):
                return None

        return self.patiently(attempt)

    def _probe(self) -> tuple[bool, bool]:
        """Whether cells come with their types, and whether a raw scan reaches HBase as one. Writes nothing."""
        for table in self._tables_to_probe():
            asked = idl.Scan(caching=1, filter=KEYS_ONLY, cache_blocks=False)
            if results := self._if_offered(f"read table {table}", "getScannerResults", table, asked, 1):
                cell = results[0].cells[0]
                asked.columns, asked.attributes = [idl.Column(cell.family, cell.qualifier)], _RAW
                return cell.type is not None, self.patiently(partial(self._refuses_raw_column, table, asked))
        return False, False

    def _tables_to_probe(self) -> Iterator[str]:
        yield "hbase:meta"
        with suppress(UnknownCallError):
            yield from self.tables()[:_TABLES_TO_PROBE]

    def _refuses_raw_column(self, table: str, asked: Any) -> bool:
        """HBase refuses a raw scan that names a column. An endpoint that drops the attribute answers it."""
        try:
            self._client.call(f"read table {table}", "getScannerResults", table, asked, 1)
        except MigrateError as error:
            if "for a raw scan" in str(error):
                return True
            if not isinstance(error, (UnexplainedError, DeclinedError)):
                raise
        return False

    def _read_range(self, scan: Scan) -> Blocks:
        if self._client.address.transport != "http":
            yield from super()._read_range(scan)
            return
        # Each request may reach another server, so each page is a scan of its own, of whole rows.
        pages, asked = Pages(results_wanted(scan)), _request(idl.Scan(scan.keys.start, scan.keys.end), scan)
        doing = f"read table {scan.table}"
        while True:
            asked.caching = pages.size
            try:
                page = self._client.call(doing, "getScannerResults", scan.table, asked, pages.size, in_bulk=True)
            except (UnexplainedError, DeclinedError):
                # Hosted endpoints limit the size of a reply, and do not document how they say so.
                if pages.size == 1:
                    raise
                pages.size = 1
                continue
            results, cells = from_page(page, scan.raw)
            del page
            if not results:
                return
            if not cells:
                raise damaged()
            asked.start = after(cells.row_at(-1))
            yield pages.note(results, cells)
            if not asked.start or asked.start not in scan.keys:
                return

    def _scanner_arguments(self, scan: Scan) -> tuple[Any, ...]:
        asked = idl.Scan(scan.keys.start, scan.keys.end, caching=results_wanted(scan), batch=CELLS_PER_RESULT)
        return (_request(asked, scan),)

    def _fetch(self, link: Link, scan: Scan, scanner: int, count: int) -> tuple[int, Cells]:
        page = self._client.call_on(link, f"read table {scan.table}", "getScannerRows", scanner, count, in_bulk=True)
        return from_page(page, scan.raw)

    def _get(self, scan: Scan, rows: Sequence[bytes]) -> Cells:
        gets = [_request(idl.Get(row), scan) for row in rows]
        page = self._client.call(f"read table {scan.table}", "getMultiple", scan.table, gets, in_bulk=True)
        return from_page(page, scan.raw)[1]


def _request(asked: Any, scan: Scan) -> Any:
    """Fill in what a scan and a get have in common."""
    asked.columns = [
        idl.Column(family, qualifier)
        for family, qualifiers in scan.qualifiers.items()
        for qualifier in (qualifiers if qualifiers and not scan.raw else [None])
    ] or None
    asked.versions, asked.cache_blocks = scan.versions, False
    if scan.times != ALL_TIME:
        asked.times = idl.TimeRange(scan.times.start, scan.times.end)
    if scan.raw:
        asked.attributes = _RAW
    elif scan.keys_only:
        asked.filter = KEYS_ONLY
    return asked


def _name(table: str) -> Any:
    return idl.Name(*(part.encode() for part in split_name(table)))


def _as_text(attributes: Mapping[bytes, bytes] | None) -> dict[str, str]:
    return {escape(name): escape(value) for name, value in (attributes or {}).items()}


def _as_bytes(attributes: Mapping[str, str]) -> dict[bytes, bytes]:
    return {unescape(name): unescape(value) for name, value in attributes.items()}
