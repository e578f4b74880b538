"""The records of one plan: `<location>/<plan_id>/<record_id>/_manifest.json`."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import cached_property
from typing import NoReturn

from airflow_provider_hbase_migrate.cells.ranges import time_text
from airflow_provider_hbase_migrate.errors import ConfigError, DataError, NotFoundError, TerminalError, UnsupportedError
from airflow_provider_hbase_migrate.jobs.backup.chain import Chain
from airflow_provider_hbase_migrate.jobs.backup.records import Record, StoredTable, table_folder
from airflow_provider_hbase_migrate.jobs.backup.spec import ID_PATTERN
from airflow_provider_hbase_migrate.storage.documents import MANIFEST
from airflow_provider_hbase_migrate.storage.folder import Folder


class Catalog:
    """Lists the plan once. Make a new one to see records that were added since."""

    def __init__(self, location: Folder, plan_id: str) -> None:
        self.plan_id, self.folder, self._location = plan_id, location.child(plan_id), location

    @property
    def records(self) -> list[Record]:
        """Oldest first. A record exists once its manifest does."""
        return self._listing[0]

    @property
    def unreadable(self) -> dict[str, TerminalError]:
        """By record ID. They spoil only the chains that need them."""
        return self._listing[1]

    def find(self, record_id: str) -> Record | None:
        folder = self.folder.child(record_id)
        record = Record.read(folder, MANIFEST)
        if record and record.record_id != record_id:
            raise DataError(f"{folder.uri_of(MANIFEST)} is that of record {record.record_id}. Rename its folder back.")
        return record

    def choose(self, record_id: str | None = None, at: int | None = None, table: str | None = None) -> Record:
        """The named record, else the one that reaches the time `at`, else the latest; of those that hold `table`."""
        if record_id and at is not None:
            raise ConfigError("Give either a record_id or a point in time, not both.")
        if record_id:
            return self._holding(table, [self.find(record_id) or self._raise_missing(record_id)])[0]
        records = self._holding(table, self.records or self._raise_missing(None))
        chosen = records[-1] if at is None else self._reaching(records, at)
        for other, error in self.unreadable.items():
            if other >= id_time(min(chosen.as_of, chosen.began)):  # it may be the better choice
                raise error
        return chosen

    def chain(self, table: str, record_id: str | None = None, at: int | None = None) -> Chain:
        """It may have gaps: see `Chain.check_unbroken`."""
        return self.chain_of(self.choose(record_id, at, table), table, at)

    def chain_of(self, head: Record, table: str, at: int | None = None) -> Chain:
        alone = head.is_full and at is None
        return Chain.of(self.stored(head, table), [] if alone else self._by_table.get(table, []), at)

    def stored(self, record: Record, table: str) -> StoredTable:
        entry = record.tables[record.table_names.index(table)]
        return StoredTable(record, entry, table_folder(self.folder, record.record_id, table))

    @cached_property
    def _by_table(self) -> dict[str, list[StoredTable]]:
        found: dict[str, list[StoredTable]] = {}
        for record in self.records:
            for table in record.table_names:
                found.setdefault(table, []).append(self.stored(record, table))
        return found

    @cached_property
    def _listing(self) -> tuple[list[Record], dict[str, TerminalError]]:
        unreadable: dict[str, TerminalError] = {}

        def find(record_id: str) -> Record | None:
            try:
                return self.find(record_id)
            except (DataError, UnsupportedError) as error:
                unreadable[record_id] = error
                return None

        with ThreadPoolExecutor(8, "catalog") as pool:
            records = list(filter(None, pool.map(find, named_folders(self.folder))))
        return sorted(records, key=lambda record: (record.as_of, record.began)), unreadable

    def _holding(self, table: str | None, records: list[Record]) -> list[Record]:
        if holding := [record for record in records if table is None or table in record.table_names]:
            return holding
        holder = f"Record {records[0].record_id}" if len(records) == 1 else f"Plan '{self.plan_id}'"
        present = ", ".join(sorted({name for record in records for name in record.table_names}))
        raise NotFoundError(f"{holder} has no table {table}. Its tables: {present}.")

    def _reaching(self, records: list[Record], at: int) -> Record:
        earlier = [record for record in records if record.as_of <= at]
        fulls = [record for record in records if record.is_full]
        if fulls and at < fulls[0].as_of:
            raise NotFoundError(
                f"{time_text(at)} is before {time_text(fulls[0].as_of)}, when the first full record of plan "
                f"'{self.plan_id}' ended. Choose a later point in time."
            )
        around = [record for record in records if not record.is_full and record.span.start < at <= record.span.end]
        return (around or earlier[-1:] or records)[0]

    def _raise_missing(self, record_id: str | None) -> NoReturn:
        if not self.records:
            for error in self.unreadable.values():
                raise error
            hint = "".join(f" Did you mean '{name}'?" for name in get_close_matches(self.plan_id, self._others(), n=1))
            raise NotFoundError(f"Plan '{self.plan_id}' has no finished record in {self._location.uri}.{hint}")
        raise NotFoundError(
            f"Plan '{self.plan_id}' has no finished record {record_id}. Its latest is {self.records[-1].record_id}."
        )

    def _others(self) -> list[str]:
        return [name for name in named_folders(self._location) if name != self.plan_id]


def id_time(milliseconds: int) -> str:
    """What the ID of a record begins with that is made at this time."""
    return f"{datetime.fromtimestamp(milliseconds // 1000, UTC):%Y%m%dT%H%M%SZ}"


def named_folders(folder: Folder) -> list[str]:
    """The plans of a location, or the records of a plan, finished or not."""
    return [name for name in folder.folders() if ID_PATTERN.fullmatch(name)]
