"""Windows to export, and reading the result back."""

import pyarrow.dataset

from airflow_provider_hbase_migrate.jobs.spec import Window

DAY = 86_400_000
MONDAY = 1_772_409_600_000  # 2026-03-02
TUESDAY, WEDNESDAY = MONDAY + DAY, MONDAY + 2 * DAY


def day(start, incremental=True):
    return Window(start=start, end=start + DAY, incremental=incremental)


def read(folder):
    return pyarrow.dataset.dataset(folder).to_table()


def records(folder):
    return [tuple(record.values()) for record in read(folder).to_pylist()]
