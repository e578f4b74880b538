"""What a `Cluster` does in the same way through either gateway."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS
from airflow_provider_hbase_migrate.errors import AccessError, ConfigError, NotFoundError, TerminalError
from airflow_provider_hbase_migrate.hbase.cluster import Blocks, Cluster
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint
from airflow_provider_hbase_migrate.hbase.gateway.client import Client, UnknownCallError
from airflow_provider_hbase_migrate.hbase.gateway.failures import UnexplainedError
from airflow_provider_hbase_migrate.hbase.gateway.links import Link
from airflow_provider_hbase_migrate.hbase.gateway.pages import MOST_RESULTS, Pages
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.hbase.schema import Region
from airflow_provider_hbase_migrate.stop import Stop

KEYS_ONLY = b"FirstKeyOnlyFilter() AND KeyOnlyFilter()"

_ROWS_PER_GET = 100


class GatewayCluster(Cluster):
    service: ClassVar[Any]
    scanner_methods: ClassVar[tuple[str, str]]
    """Open and close."""

    def __init__(self, endpoint: Endpoint, stop: Stop) -> None:
        super().__init__(endpoint, stop)
        self._client = Client(endpoint, stop, self.service)

    def close(self) -> None:
        self._client.close()

    def identity(self) -> str:
        try:
            return self.patiently(self._client.cluster_id)
        except UnknownCallError:
            return f"{self._client.address.host}:{self._client.address.port}"

    def drop_table(self, table: str) -> None:
        if self.find(table):
            doing, name = f"drop table {table}", self._admin_name(table)
            with suppress(NotFoundError):
                if self._ask(doing, "isTableEnabled", name):
                    self._ask(doing, "disableTable", name)
                self._ask(doing, "deleteTable", name)

    def _admin_name(self, table: str) -> Any:
        """As the calls that change a schema take it."""
        return table

    @abstractmethod
    def _scanner_arguments(self, scan: Scan) -> tuple[Any, ...]: ...

    @abstractmethod
    def _fetch(self, link: Link, scan: Scan, scanner: int, count: int) -> tuple[int, Cells]:
        """How many results came, and their cells."""

    @abstractmethod
    def _get(self, scan: Scan, rows: Sequence[bytes]) -> Cells: ...

    def _ask(self, doing: str, method: str, *arguments: Any) -> Any:
        return self.patiently(lambda: self._client.call(doing, method, *arguments))

    def _scan_once(self, scan: Scan) -> Blocks:
        # HBase would take equal keys for a request for that row.
        if not scan.keys.end or scan.keys.start < scan.keys.end:
            with self._naming_if_missing(scan.table):
                yield from self._read_range(scan) if scan.rows is None else self._read_rows(scan, scan.rows)

    @contextmanager
    def _naming_if_missing(self, table: str) -> Iterator[None]:
        """A gateway's own words for a missing table vary, and may be no more than its name."""
        try:
            yield
        except (AccessError, ConfigError):
            raise
        except (TerminalError, UnexplainedError):
            with suppress(UnknownCallError, AccessError):
                self.describe(table)
            raise

    def _read_range(self, scan: Scan) -> Blocks:
        opening, closing = self.scanner_methods
        doing, pages = f"read table {scan.table}", Pages(results_wanted(scan))
        with self._client.link() as link:
            scanner = self._client.call_on(link, doing, opening, scan.table, *self._scanner_arguments(scan))
            try:
                while (page := self._fetch(link, scan, scanner, pages.size))[0]:
                    yield pages.note(*page)
            finally:
                self._client.release(link, closing, scanner)

    def _read_rows(self, scan: Scan, rows: Sequence[bytes]) -> Blocks:
        rows, pages = [row for row in rows if row in scan.keys], Pages(_ROWS_PER_GET)
        while rows:
            page, rows = rows[: pages.size], rows[pages.size :]
            cells = self._get(scan, page)
            yield pages.note(len(cells.row_starts) or len(page), cells)


def results_wanted(scan: Scan) -> int:
    """One more than the limit, which shows that the last row is whole."""
    return MOST_RESULTS if scan.limit is None else min(scan.limit + 1, MOST_RESULTS)


def regions_from(starts: Iterable[bytes | None]) -> list[Region]:
    """Start keys alone always tile, even while a region splits."""
    return [Region(keys) for keys in ALL_KEYS.split(filter(None, starts))]
