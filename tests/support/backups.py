"""Backup plans for tests."""

import time
from datetime import timedelta

from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS
from airflow_provider_hbase_migrate.cells.visible import visible
from airflow_provider_hbase_migrate.jobs.backup.catalog import Catalog
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupSpec
from airflow_provider_hbase_migrate.jobs.prune.spec import PruneSpec
from airflow_provider_hbase_migrate.jobs.spec import Window
from tests.support.jobs import make_run

DAY = 86_400_000
_NOW = int(time.time() * 1000)


def day(number):
    """Day 9 has just ended."""
    return _NOW - 60_000 - int((9 - number) * DAY)


def window(start=None, end=None):
    return Window(start=start, end=end, incremental=start is not None, settle=timedelta(0))


def tuples(blocks):
    return [cell for cells in blocks for cell in cells.tuples()]


class BackupPlan:
    def __init__(self, sandbox, location):
        self.sandbox = sandbox
        self.place = {"location": str(location), "plan_id": "nightly", "storage_conn_id": "object_storage_default"}

    @property
    def catalog(self):
        return Catalog(make_run(self.sandbox).folder(self.place["location"], "object_storage_default"), "nightly")

    def back_up(self, *tables, key=None, run=None, **arguments):
        spec = BackupSpec.parse(tables=tables, **self.place, **arguments)
        return spec.execute(run or make_run(self.sandbox, key=key))

    def full(self, table, as_of_day, **arguments):
        return self.back_up(table, window=window(end=day(as_of_day)), **arguments)["record_id"]

    def incremental(self, table, end_day, **arguments):
        return self.back_up(table, window=window(day(end_day - 1), day(end_day)), **arguments)

    def prune(self, **arguments):
        return PruneSpec.parse(**self.place, **arguments).execute(make_run(self.sandbox))

    def cells(self, table, record_id=None, at=None, keys=ALL_KEYS):
        """What a restore would write."""
        chain = self.catalog.chain(table, record_id, at)
        chain.check_unbroken()
        chain.check_files(keys)
        return tuples(visible(chain.read(keys)))

    def data_files(self):
        return [name for name in self.catalog.folder.list() if name.endswith(".parquet")]
