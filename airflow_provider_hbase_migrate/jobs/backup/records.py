"""Backup records: their manifest, and their cells read back."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

from pydantic import model_validator

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.digest import ALGORITHM, Tally
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, KeyRange, TimeRange, covers, time_text
from airflow_provider_hbase_migrate.cells.text import Key
from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.hbase.schema import Table, split_name
from airflow_provider_hbase_migrate.jobs.backup.files import read_cells
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupId
from airflow_provider_hbase_migrate.jobs.spec import Report
from airflow_provider_hbase_migrate.model import Model
from airflow_provider_hbase_migrate.storage.documents import DataFile, Document, Identifier, Range
from airflow_provider_hbase_migrate.storage.folder import CHECKSUM_ALGORITHM, Folder

_FILES_AT_ONCE = 4
_PROBLEMS_NAMED = 10


class TableRecord(Model):
    table: Table
    """With the families that were read."""
    splits: tuple[Key, ...]
    rows: int
    cells: int
    bytes: int
    """The uncompressed key-value size."""
    ranges: tuple[Range, ...]

    @property
    def files(self) -> list[DataFile]:
        return [item.file for item in self.ranges if item.file]


class Record(Document):
    """The manifest. Times are in milliseconds."""

    plan_id: BackupId
    record_id: BackupId
    attempt: Identifier
    """What its files are named after."""
    conn_id: str
    cluster: str
    window: TimeRange
    keys: KeyRange
    families: tuple[Key, ...]
    """Empty if all were read."""
    began: int
    ended: int
    snapshot: bool
    tags: bool
    """Whether the protocol carried the TTL of single cells."""
    digest_algorithm: str = ALGORITHM
    checksum_algorithm: str = CHECKSUM_ALGORITHM
    tables: tuple[TableRecord, ...]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for entry in self.tables:
            for family in entry.table.families:
                _ = family.versions, family.min_versions, family.ttl_seconds  # stored as text, and must be numbers
            keys = [item.keys for item in entry.ranges]
            counted = all(item.cells == (item.file.records if item.file else 0) for item in entry.ranges)
            if not (counted and keys == sorted(keys) and covers(keys, self.keys)):
                raise ValueError(f"the ranges and files of {entry.table.name} do not add up")
        return self

    @property
    def is_full(self) -> bool:
        return self.window.start == 0

    @property
    def span(self) -> TimeRange:
        """The time for which it has every write: those made while it was read may have been missed."""
        return TimeRange(self.window.start, min(self.window.end, self.began))

    @property
    def as_of(self) -> int:
        """It holds nothing that was written later."""
        return min(self.window.end, self.ended)

    @property
    def table_names(self) -> list[str]:
        return [entry.table.name for entry in self.tables]

    def summary(self) -> Report:
        return {
            "record_id": self.record_id,
            "kind": "full" if self.is_full else "incremental",
            "since": None if self.is_full else time_text(self.window.start),
            "as_of": time_text(self.as_of),
            "tables": self.table_names,
            **{name: sum(getattr(entry, name) for entry in self.tables) for name in ("rows", "cells", "bytes")},
            "stored_bytes": sum(file.size for entry in self.tables for file in entry.files),
        }


def table_folder(plan: Folder, record_id: str, table: str) -> Folder:
    return plan.child("/".join((record_id, *split_name(table))))


@dataclass(frozen=True)
class StoredTable:
    """One table of one record."""

    record: Record
    entry: TableRecord
    folder: Folder

    def read(self, keys: KeyRange = ALL_KEYS) -> Iterator[Cells]:
        """As they were read from HBase. Blocks are never empty, and a row may continue in the next."""
        for item in self.entry.ranges:
            if item.file and item.keys.intersect(keys):
                yield from read_cells(self.folder, item.file.name, keys)

    def problems(self, keys: KeyRange = ALL_KEYS, *, checksums: bool = True, digests: bool = False) -> list[str]:
        """The files that are gone or altered. Checksums read every byte, and digests decode every cell."""
        found = self.folder.list()

        def problem(item: Range) -> str | None:
            if not item.file or not item.keys.intersect(keys):
                return None
            file, uri = item.file, self.folder.uri_of(item.file.name)
            if file.name not in found:
                return f"{uri} is missing."
            if found[file.name].size != file.size:
                return f"{uri} has {found[file.name].size:,} bytes instead of {file.size:,}."
            if checksums and self.folder.checksum(file.name) != file.checksum:
                return f"{uri} has been altered: its checksum differs from the manifest's."
            if digests and self._digest(file) != item.digest:
                return f"{uri} does not hold the cells that were read: their digest differs from the manifest's."
            return None

        with ThreadPoolExecutor(_FILES_AT_ONCE, "check") as pool:
            return list(filter(None, pool.map(problem, self.entry.ranges)))

    def _digest(self, file: DataFile) -> str:
        tally = Tally()
        for cells in read_cells(self.folder, file.name, ALL_KEYS):
            tally.add(cells)
        return tally.digest


def damage_error(problems: list[str]) -> DataError:
    more = f" And {len(problems) - _PROBLEMS_NAMED:,} more." if problems[_PROBLEMS_NAMED:] else ""
    return DataError(f"The backup is damaged. {' '.join(problems[:_PROBLEMS_NAMED])}{more}")
