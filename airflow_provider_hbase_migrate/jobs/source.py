"""A table as a job's selection sees it."""

from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any

from airflow_provider_hbase_migrate.cells.merge import merge
from airflow_provider_hbase_migrate.cells.ranges import ALL_TIME, KeyRange
from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.hbase.cluster import Blocks, Cluster
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.hbase.schema import Family, Table
from airflow_provider_hbase_migrate.jobs.job import Part
from airflow_provider_hbase_migrate.jobs.planning import plan_parts
from airflow_provider_hbase_migrate.jobs.spec import ReadSpec
from airflow_provider_hbase_migrate.jobs.window_checks import check_finished, check_not_expired, is_clock_time

_SAMPLED_PARTS = 8
_SAMPLED_ROWS = 20


class Source:
    def __init__(
        self, cluster: Cluster, table: str, spec: ReadSpec, columns: tuple[tuple[bytes, bytes], ...] = ()
    ) -> None:
        """With `columns`, only those are read; `spec.families` must then include their families."""
        self.cluster, self.table, self.spec, self.columns = cluster, table, spec, columns

    @cached_property
    def schema(self) -> Table:
        return self.cluster.describe(self.table)

    @cached_property
    def families(self) -> list[Family]:
        """Those that are read."""
        chosen = [self.schema.family(name) for name in self.spec.families] or self.schema.families
        wanted = [self.schema.family(name) for name, _ in self.columns] or chosen
        for family in wanted:
            if family not in chosen:
                raise ConfigError(f"A column is in family '{escape(family.name)}', which `families` leaves out.")
        return [family for family in self.schema.families if family in wanted]

    def check(self) -> None:
        """The table and families exist, and the window has ended and not expired."""
        window = self.spec.window
        check_finished(window)
        check_not_expired(window, self.table, self.families, self.spec.accept_loss)
        if window.start:
            self.cluster.require("time_ranges", "A window with a start")

    def check_after_reading(self, cells: int) -> None:
        """The window did not expire while it was read, and if it is empty, a clock could have filled it."""
        window = self.spec.window
        check_not_expired(window, self.table, self.families, self.spec.accept_loss)
        if cells or not any(map(is_clock_time, filter(None, (window.start, window.end)))):
            return
        sample = self._sample_timestamps()
        if sample and not any(map(is_clock_time, sample)):
            raise ConfigError(
                f"The window {window} is empty, and every window would be: the cells of {self.table} have timestamps "
                f"such as {sample[0]}, which are not clock times in milliseconds. Read the table without a window."
            )

    def size(self) -> int | None:
        """Uncompressed bytes of the regions that the keys touch, as the servers estimate them."""
        sizes = [region.size for region in self.cluster.regions(self.table) if region.keys.intersect(self.spec.keys)]
        return None if None in sizes else sum(filter(None, sizes))

    def parts(self, shards: int = 1) -> list[Part]:
        return plan_parts(self.cluster, self.table, self.spec.keys, self.spec.channels * shards)

    def scan(self, keys: KeyRange, **changes: Any) -> Scan:
        """Every visible version of the selection within `keys`, but for `changes`."""
        families = () if self.columns else self.spec.families
        return replace(Scan(self.table, keys, self.spec.window.times, families, self.columns), **changes)

    def check_history(self, purpose: str) -> None:
        """That `history` loses nothing on this endpoint."""
        if self._raw_families:
            self.cluster.require("raw_scans", purpose)
        if any(family.versions > 1 for family in self.families):
            self.cluster.require("versions", purpose)

    def history(self, keys: KeyRange) -> Blocks:
        """What backup and copy read: raw in a window and for families that keep deleted cells, else what is visible."""
        raw = self._raw_families
        plain = [family for family in self.families if family not in raw]
        scans = [self._within(keys, raw, raw=True)] if raw else []
        if plain:
            scans.append(self._within(keys, plain, versions=max(family.versions for family in plain)))
        yield from merge([self.cluster.scan(scan) for scan in scans]) if scans[1:] else self.cluster.scan(scans[0])

    @property
    def _raw_families(self) -> list[Family]:
        return [family for family in self.families if self.spec.window.bounded or family.keeps_deleted_cells]

    def _within(self, keys: KeyRange, families: list[Family], **changes: Any) -> Scan:
        names = tuple(family.name for family in families)
        columns = tuple(column for column in self.columns if column[0] in names)
        return self.scan(keys, families=() if columns else names, columns=columns, **changes)

    def _sample_timestamps(self) -> list[int]:
        ranges = [
            keys for region in self.cluster.regions(self.table) if (keys := region.keys.intersect(self.spec.keys))
        ]
        sample: list[int] = []
        for keys in ranges[:: max(len(ranges) // _SAMPLED_PARTS, 1)]:
            scan = self._within(keys, self.families, times=ALL_TIME, versions=1, limit=_SAMPLED_ROWS)
            with closing(self.cluster.scan(scan)) as blocks:
                sample += next((cells.timestamp[:1000].tolist() for cells in blocks), [])
        return sample
