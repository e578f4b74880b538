"""What a table holds once a chain of records is restored into it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from airflow_provider_hbase_migrate.cells.arrays import Mask
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import KeyRange, after
from airflow_provider_hbase_migrate.cells.visible import Retention, Visibility
from airflow_provider_hbase_migrate.errors import NotFoundError
from airflow_provider_hbase_migrate.hbase.scan import ALL_VERSIONS
from airflow_provider_hbase_migrate.hbase.schema import Table
from airflow_provider_hbase_migrate.jobs.backup.catalog import Catalog
from airflow_provider_hbase_migrate.jobs.backup.chain import Chain
from airflow_provider_hbase_migrate.jobs.backup.records import StoredTable
from airflow_provider_hbase_migrate.jobs.checkpoints import now_ms
from airflow_provider_hbase_migrate.jobs.job import Details, Part
from airflow_provider_hbase_migrate.jobs.verify.comparison import Expected
from airflow_provider_hbase_migrate.jobs.writing.readback import found_in

_CLOCK_SKEW_MS = 30_000
_PARTS_PER_CHANNEL = 2
_MOST_GROUPED = 1 << 30


class Sieve:
    """Turns the merged records of a chain, block by block, into what is written and what a reader then sees."""

    def __init__(self, families: Mapping[bytes, Retention], now: int, readable_versions: int) -> None:
        # Versions are cut before anything expires, or a cell's own TTL would bring back the value that it overwrote.
        self._current = Visibility({name: Retention(rule.versions, raw=rule.raw) for name, rule in families.items()})
        self._alive = Visibility(families, now=now)
        self.writes_more = any(rule.raw or rule.versions > readable_versions for rule in families.values())
        """Than a reader sees."""
        shown = {
            name: replace(rule, versions=min(rule.versions, readable_versions), raw=False)
            for name, rule in families.items()
        }
        self._shown = Visibility(shown, now=now)

    @property
    def expired(self) -> int:
        return self._alive.expired + self._shown.expired

    def written(self, merged: Cells) -> Cells:
        return self._alive.apply(self._current.apply(merged))

    def readable(self, written: Cells) -> Cells:
        return self._shown.apply(written) if self.writes_more else written


@dataclass(frozen=True)
class Contents(Expected):
    chain: Chain
    families: Mapping[bytes, Retention]
    readable_versions: int = ALL_VERSIONS

    def sieve(self, skew: int = 0) -> Sieve:
        return Sieve(self.families, now_ms() + skew, self.readable_versions)

    def read(self, keys: KeyRange, skew: int = 0) -> Iterator[Cells]:
        sieve = self.sieve(skew)
        return filter(None, (sieve.readable(sieve.written(cells)) for cells in self.chain.read(keys)))

    # A cell that is about to expire, or just has, may be there or not: the server goes by its own clock.
    def shown(self, cells: Cells) -> Mask | None:
        return self._among(cells, _CLOCK_SKEW_MS) if self._may_expire(cells) else None

    def rewritten(self, cells: Cells) -> Mask:
        return self._among(cells, -_CLOCK_SKEW_MS) if self._may_expire(cells) else np.zeros(len(cells), bool)

    def _may_expire(self, cells: Cells) -> bool:
        return cells.has_tags or any(rule.ttl_seconds is not None for rule in self.families.values())

    def _among(self, cells: Cells, skew: int) -> Mask:
        return found_in(cells, self.read(KeyRange(cells.row_at(0), after(cells.row_at(-1))), skew))


def retention(backed_up: Table, lifetimes: Table, keep_deleted: bool = False) -> dict[bytes, Retention]:
    """The versions that the source showed, for as long as the families of `lifetimes` keep them."""
    rules = {}
    for family in backed_up.families:
        other = lifetimes.family(family.name)
        raw = keep_deleted and family.keeps_deleted_cells and other.keeps_deleted_cells
        rules[family.name] = Retention(family.versions, other.ttl_seconds, other.min_versions, raw)
    return rules


def parts_of(chain: Chain, name: str, keys: KeyRange, channels: int) -> list[Part]:
    """Cut where the largest record's files end, so that each of those is opened once."""
    largest = max((link.entry for link in chain.links), key=lambda entry: entry.bytes, default=chain.head.entry)
    ranges = [(within, item.bytes) for item in largest.ranges if (within := item.keys.intersect(keys))]
    most = min(sum(size for _, size in ranges) // (channels * _PARTS_PER_CHANNEL), _MOST_GROUPED)
    parts: list[Part] = []
    for within, size in ranges:
        if parts and parts[-1].size + size <= most:
            last = parts.pop()
            within, size = KeyRange(last.keys.start, within.end), last.size + size
        parts.append(Part(source=name, keys=within, size=size))
    return parts


def milliseconds(moment: datetime | None) -> int | None:
    return None if moment is None else round(moment.timestamp() * 1000)


def pin(chain: Chain) -> Details:
    """For a plan's state: a retry or a shard must not follow a record that has been added meanwhile."""
    links = [link.record.record_id for link in chain.links]
    return {"table": chain.table.name, "head": chain.head.record.record_id, "links": links, "until": chain.until}


def pinned(catalog: Catalog, state: Details) -> Chain:
    def stored(record_id: str) -> StoredTable:
        if (record := catalog.find(record_id)) is None:
            raise NotFoundError(f"Record {record_id}, with which this run began, has been removed. Start a new run.")
        return catalog.stored(record, state["table"])

    return Chain(stored(state["head"]), tuple(map(stored, state["links"])), (), state["until"])
