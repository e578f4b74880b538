"""The steps of a sharded job, each with a run and a job of its own, and only JSON between them."""

import json
import uuid
from datetime import UTC, datetime, timedelta

import pyarrow.dataset
import pytest

from airflow_provider_hbase_migrate.errors import ConfigError, ConflictError, DataError, TransientError
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupSpec
from airflow_provider_hbase_migrate.jobs.copy.spec import CopySpec
from airflow_provider_hbase_migrate.jobs.export.spec import ExportSpec
from airflow_provider_hbase_migrate.jobs.restore.spec import RestoreSpec
from airflow_provider_hbase_migrate.jobs.shards import CleanupStep, CommitStep, ShardStep, Ticket
from airflow_provider_hbase_migrate.jobs.spec import Window
from airflow_provider_hbase_migrate.jobs.verify.spec import VerifySpec
from tests.support.java import PUT
from tests.support.jobs import MemoryStore, make_run

ROWS = [b"%03d" % number for number in range(120)]
ENDS = {"source_conn_id": "hbase_default", "target_conn_id": "hbase_default"}


@pytest.fixture(scope="module")
def table(java):
    name = f"shards_{uuid.uuid4().hex[:12]}"
    java.create_table(name, splits=ROWS[20::20])
    java.write(name, [(row, b"d", b"q", 1000, PUT, b"v") for row in ROWS])
    yield name
    java.drop_table(name)


class Tasks:
    def __init__(self, sandbox, spec, shards=3, at_once=3):
        self.sandbox, self.spec, self.numbers, self.key = sandbox, spec, (shards, at_once), uuid.uuid4().hex

    def plan(self):
        run = make_run(self.sandbox, key=self.key, task_state=MemoryStore())
        self.xcom = json.dumps(Ticket.issue(self.spec, run, *self.numbers).model_dump(mode="json"))
        return self

    def step(self, kind, **arguments):
        step = kind.parse(job_spec=type(self.spec), ticket=json.loads(self.xcom), **arguments)
        return step.execute(make_run(self.sandbox, task_state=MemoryStore()))

    def shards(self, *numbers):
        return [self.step(ShardStep, shard=number) for number in numbers or range(json.loads(self.xcom)["shards"])]

    def commit(self):
        return self.step(CommitStep)


@pytest.fixture
def export(hbase_sandbox, table, tmp_path):
    return lambda **more: Tasks(hbase_sandbox, ExportSpec.parse(table=table, destination=str(tmp_path), **more))


def published(folder):
    return sorted(key.encode() for key in pyarrow.dataset.dataset(folder).to_table()["rowkey"].to_pylist())


def test_nothing_is_published_until_every_shard_is_in(export, tmp_path):
    tasks = export().plan()
    assert [report["rows"] for report in tasks.shards(2, 0)] == [40, 40]
    with pytest.raises(TransientError, match="have not all been read"):
        tasks.commit()
    assert not list(tmp_path.glob("*.parquet"))
    tasks.shards(1)
    assert tasks.commit()["rows"] == 120
    assert published(tmp_path) == ROWS
    assert len(tasks.xcom) < 400


def test_after_the_commit_only_the_plan_task_starts_again(export, tmp_path):
    tasks = export().plan()
    tasks.shards()
    report, files = tasks.commit(), set(tmp_path.glob("*.parquet"))
    assert tasks.shards(1)[0]["rows"] == 0
    assert (tasks.commit(), set(tmp_path.glob("*.parquet"))) == (report, files)
    tasks.plan().shards()
    assert tasks.commit()["rows"] == 120
    assert files.isdisjoint(tmp_path.glob("*.parquet"))
    assert published(tmp_path) == ROWS


def test_planning_again_with_other_shards_keeps_finished_work(export, tmp_path):
    tasks = export().plan()
    tasks.shards(0)
    uploads = {path.name[1:].partition(".")[0] for path in tmp_path.glob(".*.upload")}
    tasks.numbers = (2, 2)
    tasks.plan().shards()
    tasks.commit()
    assert uploads
    assert uploads < {path.stem for path in tmp_path.glob("*.parquet")}
    assert published(tmp_path) == ROWS


def test_there_are_no_more_shards_than_key_ranges(export):
    assert len(export(end_key="030").plan().shards()) == 2


def test_a_shard_takes_its_share_of_the_limit_however_few_run(export):
    tasks = export(read_rows_per_second=400)
    tasks.numbers = (3, 10)
    assert tasks.plan().shards(0)[0]["seconds"] >= 0.95, "40 rows at 40 a second"


def test_a_dry_run_changes_nothing(export, tmp_path):
    tasks = export(dry_run=True).plan()
    assert len(tasks.shards()) == 1
    assert {"dry_run", "schema", "estimated_bytes"} <= tasks.commit().keys()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_job_without_a_folder_needs_a_checkpoint(hbase_sandbox, java, table, table_name, dry_run):
    with pytest.raises(ConfigError, match="checkpoint URI"):
        Tasks(hbase_sandbox, CopySpec.parse(**ENDS, table=table, target_table=table_name, dry_run=dry_run)).plan()
    assert table_name not in java.tables()


def test_a_copy_and_its_verification(hbase_sandbox, java, table, table_name, tmp_path):
    pair = ENDS | {"table": table, "target_table": table_name, "checkpoint": str(tmp_path)}
    copy = Tasks(hbase_sandbox, CopySpec.parse(**pair)).plan()
    copy.shards()
    java.drop_table(table_name)
    with pytest.raises(ConflictError, match="no longer there"):
        copy.commit()
    copy.plan().shards()
    report = copy.commit()
    assert java.scan(table_name) == java.scan(table)
    assert report.keys() == CopySpec.parse(**pair).execute(make_run(hbase_sandbox)).keys()

    java.write(table_name, [(row, b"d", b"extra", 1, PUT, b"") for row in (ROWS[0], ROWS[-1])])
    verify = Tasks(hbase_sandbox, VerifySpec.parse(**pair)).plan()
    verify.shards()
    with pytest.raises(DataError, match="0 missing, 2 extra"):
        verify.commit()
    with pytest.raises(ConfigError, match="clear the plan task"):
        verify.commit()
    java.drop_table(table_name)


def test_cleanup_removes_the_snapshot_of_a_failed_backup(hbase_sandbox, java, table, tmp_path):
    spec = BackupSpec.parse(tables=[table], location=str(tmp_path), plan_id="p", snapshot=True)
    tasks = Tasks(hbase_sandbox, spec).plan()
    (note,) = tmp_path.glob("p/_hbase_migrate/work/*.json")
    assert any(note.stem in name for name in java.snapshots())
    tasks.shards(0)
    tasks.step(CleanupStep)
    assert not any(note.stem in name for name in (*java.snapshots(), *java.tables()))
    assert not list(tmp_path.rglob("*.parquet"))


_READ = {
    "start_key": b"\x00\\x41\xff",
    "families": [b"\xfe", "d"],
    "window": Window(start=0, end=5, incremental=True, zone="Asia/Shanghai", lag=timedelta(days=400, seconds=1)),
}
_WRITE = {"cu_limit": 0, "bytes_per_second": "1.5MB", "wal": False, "staging": "s3://a/b"}
_MOMENT = datetime(2026, 3, 2, 1, 2, 3, 4000, UTC)


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        (ExportSpec, _READ | {"table": "a:b", "destination": "/x", "columns": ["d:\\x7C|decimal(9,2) as é"]}),
        (BackupSpec, _READ | {"tables": "a\nb:c", "location": "/x", "plan_id": "p", "snapshot": True}),
        (RestoreSpec, _WRITE | {"tables": ["a/b"], "location": "/x", "plan_id": "p", "point_in_time": _MOMENT}),
        (CopySpec, _READ | _WRITE | ENDS | {"table": "t", "columns": "d:a,d:b", "mapping": {"d": "e"}}),
        (VerifySpec, {"target_conn_id": "c", "table": "t", "location": "/x", "plan_id": "p", "point_in_time": _MOMENT}),
    ],
)
def test_a_spec_survives_its_ticket(kind, arguments):
    spec = kind.parse(**arguments)
    ticket = Ticket(key="k", arguments=spec.model_dump_json(exclude_unset=True), shards=1, at_once=1, preflight={})
    assert CommitStep(job_spec=kind, ticket=ticket).spec == spec
