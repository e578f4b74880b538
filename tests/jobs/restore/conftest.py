import time
import uuid

import pytest

from airflow_provider_hbase_migrate.jobs.backup.spec import BackupSpec
from airflow_provider_hbase_migrate.jobs.restore.spec import RestoreSpec
from airflow_provider_hbase_migrate.jobs.spec import Window
from airflow_provider_hbase_migrate.jobs.verify.spec import VerifySpec
from tests.support.jobs import make_run


def now():
    return time.time_ns() // 1_000_000


class Plan:
    """A source table, the plan that backs it up, and the tables restored from it."""

    def __init__(self, sandbox, java, folder):
        self.sandbox, self.java, self.folder = sandbox, java, folder
        self.place = {"location": str(folder / "backups"), "plan_id": "nightly"}
        self.paths = {"api": {}, "bulk": {"staging": str(folder / "staging")}}
        self._names = []
        self.source = self.name()

    def name(self, namespace=""):
        self._names.append(f"{namespace}t_{uuid.uuid4().hex[:12]}")
        return self._names[-1]

    def fill(self, cells, **table):
        self.java.create_table(self.source, **table)
        self.java.write(self.source, cells)

    def backup(self, start=None, end=None, **arguments):
        window = Window(start=start, end=end, incremental=start is not None, settle=0)
        spec = BackupSpec.parse(**{"tables": [self.source], "window": window} | self.place | arguments)
        return spec.execute(make_run(self.sandbox))["record_id"]

    def restore(self, target, run=None, **arguments):
        spec = RestoreSpec.parse(**{"tables": [f"{self.source}/{target}"]} | self.place | arguments)
        return spec.execute(run or make_run(self.sandbox))

    def verify(self, target, **arguments):
        tables = {"table": self.source, "target_table": target, "target_conn_id": "hbase_default"}
        return VerifySpec.parse(**tables | self.place | arguments).execute(make_run(self.sandbox))

    def files(self, folder):
        return {path: path.read_bytes() for path in sorted((self.folder / folder).rglob("*")) if path.is_file()}

    def drop(self):
        for name in self._names:
            self.java.drop_table(name)


@pytest.fixture
def plan(hbase_sandbox, java, tmp_path):
    yield (plan := Plan(hbase_sandbox, java, tmp_path))
    plan.drop()


@pytest.fixture(scope="module")
def letters(hbase_sandbox, java, tmp_path_factory):
    """A full record of three regions, with three versions of each of 26 rows. Tests must not change it."""
    plan = Plan(hbase_sandbox, java, tmp_path_factory.mktemp("letters"))
    plan.cells = [
        (bytes([row]), b"d", b"q", ts, 4, b"%c%d" % (row, ts)) for row in range(97, 123) for ts in (3000, 2000, 1000)
    ]
    plan.fill(plan.cells, families={"d": {"VERSIONS": 3}}, splits=[b"h", b"p"])
    plan.record_id = plan.backup()
    yield plan
    plan.drop()
