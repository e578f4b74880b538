"""A source and a target table, and jobs between them."""

import time

import pytest

from airflow_provider_hbase_migrate.jobs.copy.spec import CopySpec
from airflow_provider_hbase_migrate.jobs.sync.spec import SyncSpec
from airflow_provider_hbase_migrate.jobs.verify.spec import VerifySpec
from tests.support.java import PUT
from tests.support.jobs import make_run


def put(row, timestamp=1000, value=b"v", qualifier=b"q", family=b"d"):
    return (row, family, qualifier, timestamp, PUT, value)


def numbered(count, value=b"v"):
    return [put(b"%05d" % number, value=value) for number in range(count)]


def now_ms():
    return time.time_ns() // 1_000_000


def busiest_second(events):
    """The largest sum of (time, amount) events in any window of one second."""
    return max(sum(amount for time, amount in events if end - 1 < time <= end) for end, _ in events)


class Pair:
    def __init__(self, sandbox, java, name):
        self.sandbox, self.java = sandbox, java
        self.source, self.target = name, f"{name}_copy"

    def create(self, cells=(), target=None, families=None, target_families=None, splits=()):
        """The target is created only if `target` gives its cells."""
        self.java.create_table(self.source, families, splits)
        self.java.write(self.source, cells)
        if target is not None:
            self.java.create_table(self.target, target_families or families)
            self.java.write(self.target, target)
        return self

    def cells(self, **options):
        return self.java.scan(self.target, **options)

    def assert_equal(self, **options):
        assert self.cells(**options) == self.java.scan(self.source, **options)

    def run(self, spec, connection=None, run=None, **arguments):
        """`connection` is the target's, and `run` holds options of the attempt."""
        names = {"source_conn_id": "hbase_default", "target_conn_id": connection.id if connection else "hbase_default"}
        names |= {"table": self.source, "target_table": self.target}
        attempt = make_run(self.sandbox, *filter(None, [connection]), **run or {})
        return spec.parse(**names | arguments).execute(attempt)

    def copy(self, connection=None, **arguments):
        return self.run(CopySpec, connection, **arguments)

    def verify(self, connection=None, **arguments):
        return self.run(VerifySpec, connection, **arguments)

    def sync(self, connection=None, **arguments):
        return self.run(SyncSpec, connection, **arguments)


@pytest.fixture
def pair(hbase_sandbox, java, table_name):
    return Pair(hbase_sandbox, java, table_name)
