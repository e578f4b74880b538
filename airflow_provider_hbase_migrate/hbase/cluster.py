"""The one interface that jobs use, whatever the protocol."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal, Self

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import KeyRange, after
from airflow_provider_hbase_migrate.errors import NotFoundError, UnsupportedError
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint
from airflow_provider_hbase_migrate.hbase.retry import Result, patiently
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.hbase.schema import Region, Table
from airflow_provider_hbase_migrate.stop import Stop

Blocks = Generator[Cells, None, None]
Ability = Literal["versions", "time_ranges", "raw_scans", "write_markers", "tags", "snapshots", "bulk_load", "truncate"]

_THRIFT2_OR_NATIVE = "protocol 'native', or 'thrift2' with a gateway of HBase 2.2 or later"
_ABILITIES: dict[Ability, tuple[str, str]] = {
    "versions": ("read more than a cell's newest version", _THRIFT2_OR_NATIVE),
    "time_ranges": ("read from a start time", _THRIFT2_OR_NATIVE),
    "raw_scans": ("read delete markers", _THRIFT2_OR_NATIVE),
    "write_markers": ("write every kind of delete marker", _THRIFT2_OR_NATIVE),
    "tags": ("carry the TTL of single cells", "protocol 'native'"),
    "snapshots": ("take snapshots", "protocol 'native'"),
    "bulk_load": ("bulk load", "protocol 'native'"),
    "truncate": ("empty a table in place", "protocol 'native'"),
}
_ROWS_PER_LOOKUP = 5000


@dataclass(frozen=True)
class Abilities:
    """What one endpoint is known to do. Unknown means no."""

    versions: bool = False
    time_ranges: bool = False
    raw_scans: bool = False
    write_markers: bool = False
    tags: bool = False
    snapshots: bool = False
    bulk_load: bool = False
    truncate: bool = False
    max_batch_bytes: int | None = None
    max_batch_operations: int | None = None
    max_regions: int | None = None


class Cluster(ABC):
    """Safe to share between threads. Every method but `write` and `bulk_load` retries by itself."""

    def __init__(self, endpoint: Endpoint, stop: Stop) -> None:
        self.endpoint = endpoint
        self.stop = stop

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @property
    @abstractmethod
    def abilities(self) -> Abilities: ...

    @abstractmethod
    def identity(self) -> str:
        """The cluster's ID where the protocol tells it, else the address. Equal identities are one cluster."""

    @abstractmethod
    def tables(self) -> list[str]: ...

    @abstractmethod
    def find(self, table: str) -> Table | None: ...

    @abstractmethod
    def regions(self, table: str) -> list[Region]:
        """In order, tiling all keys. An endpoint that hides its regions gives one."""

    @abstractmethod
    def _scan_once(self, scan: Scan) -> Blocks:
        """Read until the end or a `TransientError`. Blocks may be empty, and hold more than `Scan.narrow` keeps."""

    @abstractmethod
    def write(self, table: str, cells: Cells, wal: bool = True) -> None:
        """Send one batch once, in any order, keeping timestamps and types. After an error, some may be written."""

    @abstractmethod
    def create_table(self, table: Table, splits: Sequence[bytes] = ()) -> None:
        """Create the namespace too, and wait for the regions. Raises `ConflictError` if the table exists."""

    @abstractmethod
    def drop_table(self, table: str) -> None:
        """A missing table is no error."""

    def truncate_table(self, table: str) -> None:
        """Keeps the table's settings, splits, grants and quotas. A disabled table ends up enabled."""
        raise self._unable("truncate")

    def snapshots(self) -> list[str]:
        raise self._unable("snapshots")

    def take_snapshot(self, table: str, snapshot: str) -> None:
        raise self._unable("snapshots")

    def clone_snapshot(self, snapshot: str, table: str) -> None:
        """Raises `ConflictError` if the table exists."""
        raise self._unable("snapshots")

    def delete_snapshot(self, snapshot: str) -> None:
        """A missing snapshot is no error."""
        raise self._unable("snapshots")

    def bulk_load(self, table: str, row: bytes, files: Sequence[tuple[bytes, str]]) -> bool:
        """Load (family, URI) HFiles into the region that holds `row`, once. False if the server declines them."""
        raise self._unable("bulk_load")

    def require(self, ability: Ability, purpose: str) -> None:
        """`purpose` begins a sentence: "A KV export"."""
        if not getattr(self.abilities, ability):
            raise self._unable(ability, purpose)

    def describe(self, table: str) -> Table:
        if found := self.find(table):
            return found
        hint = "".join(f" Did you mean {name}?" for name in get_close_matches(table, self.tables(), n=1))
        raise NotFoundError(f"Table {table} does not exist on connection '{self.endpoint.conn_id}'.{hint}")

    def scan(self, scan: Scan) -> Blocks:
        """Each cell once, in HBase's order, in blocks that are never empty. A row may continue in the next block."""
        if scan.raw:
            self.require("raw_scans", "This job")
        if scan.versions > 1:
            self.require("versions", "This job")
        if scan.times.start > 0:
            self.require("time_ranges", "This job")
        if scan.rows is None:
            yield from _Cursor(self, scan).blocks()
            return
        for first in range(0, len(scan.rows), _ROWS_PER_LOOKUP):
            rows = scan.rows[first : first + _ROWS_PER_LOOKUP]
            if keys := scan.keys.intersect(KeyRange(rows[0], after(rows[-1]))):
                yield from _Cursor(self, replace(scan, keys=keys, rows=rows)).blocks()

    def patiently(self, call: Callable[[], Result]) -> Result:
        return patiently(self.stop, self.endpoint.retry_seconds, call)

    def _unable(self, ability: Ability, purpose: str = "This job") -> UnsupportedError:
        action, remedy = _ABILITIES[ability]
        return UnsupportedError(
            f"{purpose} must {action}, which connection '{self.endpoint.conn_id}' "
            f"(protocol '{self.endpoint.protocol}') cannot. Use {remedy}."
        )


class _Cursor:
    """Carries a scan across failures. It never repeats a call, which old servers answer with a false end:
    it opens a new scanner at the last row, and drops the cells that were already delivered."""

    def __init__(self, cluster: Cluster, scan: Scan) -> None:
        self._cluster, self._scan = cluster, scan
        self._scanner: Blocks | None = None
        self._last: tuple[bytes, bytes, bytes, int, int] | None = None
        self._rows = 0

    def blocks(self) -> Blocks:
        try:
            while (cells := self._next()) is not None:
                fresh = self._scan.narrow(self._undelivered(cells)) if cells else cells
                if not fresh:
                    continue
                if self._scan.limit is not None:
                    starts = fresh.row_starts[int(self._last is not None and fresh.row_at(0) == self._last[0]) :]
                    if len(starts) > self._scan.limit - self._rows:
                        if within := fresh[: starts[self._scan.limit - self._rows]]:
                            yield within
                        return
                    self._rows += len(starts)
                self._last = fresh.sort_key(-1)
                yield fresh
        finally:
            if self._scanner:
                self._scanner.close()

    def _next(self) -> Cells | None:
        self._cluster.stop.check()
        return self._cluster.patiently(self._fetch)

    def _fetch(self) -> Cells | None:
        scanner, self._scanner = self._scanner or self._cluster._scan_once(self._remainder()), None
        cells = next(scanner, None)
        # Cells that come again are no progress, so they must not renew the time allowed for retries.
        while cells and self._last and cells.sort_key(-1) <= self._last:
            cells = next(scanner, None)
        self._scanner = scanner
        return cells

    def _remainder(self) -> Scan:
        scan = self._scan
        if self._last is None:
            return scan
        return replace(
            scan,
            keys=KeyRange(self._last[0], scan.keys.end),
            rows=scan.rows and scan.rows[bisect_left(scan.rows, self._last[0]) :],
            limit=scan.limit and scan.limit - self._rows + 1,
        )

    def _undelivered(self, cells: Cells) -> Cells:
        if self._last is None or cells.sort_key(0) > self._last:
            return cells
        return cells[bisect_right(range(len(cells)), self._last, key=cells.sort_key) :]
