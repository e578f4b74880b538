import json
import uuid
from datetime import timedelta

import duckdb
import pytest
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider_hbase_migrate.cells.ranges import KeyRange
from airflow_provider_hbase_migrate.errors import (
    ConfigError,
    LossError,
    NotFoundError,
    StoppedError,
    UnsupportedError,
)
from airflow_provider_hbase_migrate.hbase.native.cluster import NativeCluster
from airflow_provider_hbase_migrate.jobs.backup import attempts
from airflow_provider_hbase_migrate.jobs.backup.job import BackupJob
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupSpec
from airflow_provider_hbase_migrate.operators import HBaseBackupOperator
from airflow_provider_hbase_migrate.storage import parquet, workspace
from tests.support.airflow import execute, prepare, run_operator
from tests.support.backups import day, tuples
from tests.support.java import DELETE_COLUMN, PUT
from tests.support.jobs import make_run
from tests.support.storage import killed_at

KEYS = [b"\x00", b"\x00\x00", b"\\x00", b"m", b"\xc3\x28", b"\xff"]


@pytest.fixture(scope="module")
def orders(java):
    name = f"shop:t_{uuid.uuid4().hex[:12]}"
    java.create_table(name, {"d": {"VERSIONS": 3}, "e": {"TTL": 7200}}, [b"h", b"p"], {"MAX_FILESIZE": 2**31})
    stamps = (0, 1000, 2**62)
    java.write(name, [(key, b"d", b"\xfe:q", stamp, PUT, b"%d" % stamp) for key in KEYS for stamp in stamps])
    java.write(name, [(b"m", b"e", b"", None, PUT, b""), (b"\xff", b"d", b"\xfe:q", 0, DELETE_COLUMN, b"")])
    java.write(name, [(b"short-lived", b"d", b"q", None, PUT, b"v")], ttl_ms=3_600_000)
    yield name
    java.drop_table(name)


@pytest.fixture
def table(java, table_name):
    java.create_table(table_name, splits=[b"h", b"p"])
    java.write(table_name, [(row, b"d", b"q", day(0.5), PUT, b"old") for row in (b"a", b"k", b"z")])
    yield table_name
    java.drop_table(table_name)


def back_up_until_manifest(plan, *tables, **arguments):
    with killed_at(plan.catalog.folder, 0, only=lambda _, name, *rest: name == "_manifest.json") as kill:
        plan.back_up(*tables, **arguments)
    assert kill.happened


def clones(java, plan):
    notes = [json.loads(plan.catalog.folder.read(name)) for name in plan.catalog.folder.list("_hbase_migrate/work/")]
    return lambda: [name for name in java.tables() + java.snapshots() if any(note["id"] in name for note in notes)]


def test_a_full_record_holds_what_java_sees_with_the_schema(any_plan, java, orders, diary):
    report = any_plan.back_up(orders, diary)
    record = any_plan.catalog.choose()
    assert (report["plan_id"], report["record_id"], report["kind"]) == ("nightly", record.record_id, "full")
    assert any_plan.cells(orders) == java.scan(orders)
    assert any_plan.cells(diary) == java.scan(diary)
    stored = any_plan.catalog.stored(record, orders)
    assert stored.entry.splits == (b"h", b"p")
    assert (stored.entry.table.family(b"d").versions, stored.entry.table.family(b"e").ttl_seconds) == (3, 7200)
    assert stored.entry.table.attributes["MAX_FILESIZE"] == str(2**31)
    assert stored.entry.bytes == sum(24 + len(r + f + q + v) for r, f, q, _, _, v in java.scan(orders))
    assert report["cells"] == len(java.scan(orders)) + len(java.scan(diary, raw=True))
    assert stored.problems(digests=True) == []
    [short_lived] = stored.read(KeyRange(b"short", b"t"))
    assert short_lived.tags[0].as_py().endswith((3_600_000).to_bytes(8))
    assert not any_plan.catalog.folder.list("_hbase_migrate") and not any_plan.catalog.folder.unfinished()


def test_duckdb_reads_a_record(plan, java, orders, tmp_path):
    plan.back_up(orders)
    query = "select rowkey, family, qualifier, version, if(op = 'Put', 4, 0), value from read_parquet(?)"
    assert sorted(duckdb.execute(query, [f"{tmp_path}/nightly/**/*.parquet"]).fetchall()) == sorted(java.scan(orders))


def test_thrift2_gives_the_same_cells_and_thrift1_is_refused(plan, java, orders):
    plan.back_up(orders, hbase_conn_id="hbase_thrift2")
    assert plan.cells(orders) == java.scan(orders)
    with pytest.raises(UnsupportedError, match="newest version"):
        plan.back_up(orders, hbase_conn_id="hbase_thrift")


def test_a_selection_and_an_empty_record(plan, java, orders):
    plan.back_up(orders, start_key="m", families="e")
    assert [cell[:2] for cell in plan.cells(orders)] == [(b"m", b"e")]
    assert [family.name for family in plan.catalog.chain(orders).table.families] == [b"e"]
    empty = plan.back_up(orders, start_key="x", end_key="y")
    assert (empty["cells"], plan.cells(orders, empty["record_id"])) == (0, [])


def test_nothing_is_written_by_a_dry_run_or_when_a_table_is_missing(plan, orders):
    assert plan.back_up(orders, dry_run=True, snapshot=True)["tables"] == [orders]
    with pytest.raises(NotFoundError, match="shpo:orders"):
        plan.back_up(orders, "shpo:orders", snapshot=True)
    assert not plan.catalog.folder.list()


def test_killed_before_the_manifest_no_record_is_listed_and_the_retry_reads_nothing_again(any_plan, java, table):
    before = java.scan(table)
    back_up_until_manifest(any_plan, table, key="run")
    assert (any_plan.catalog.records, len(any_plan.data_files())) == ([], 3)
    java.write(table, [(b"k", b"d", b"q", None, PUT, b"new")])
    report = any_plan.back_up(table, key="run")
    assert (any_plan.cells(table), len(any_plan.data_files())) == (before, 3)
    again = any_plan.back_up(table, key="run")
    assert (again["record_id"], again["cells"], any_plan.cells(table)) == (report["record_id"], 3, before)
    assert any_plan.back_up(table, key="next run")["record_id"] != report["record_id"]
    assert any_plan.cells(table) == java.scan(table) != before


@pytest.mark.parametrize("finished", [False, True])
def test_a_retry_starts_over_if_a_file_has_gone(plan, java, orders, finished):
    (plan.back_up if finished else lambda *tables, key: back_up_until_manifest(plan, *tables, key=key))(orders, key="r")
    files = plan.data_files()
    plan.catalog.folder.delete(files[:1])
    plan.back_up(orders, key="r")
    assert (plan.cells(orders), len(plan.data_files())) == (java.scan(orders), len(files))


def test_large_tables_are_cut_into_files_and_read_back_by_key(plan, java, table, monkeypatch):
    monkeypatch.setattr(parquet, "FILE_BYTES", 1)
    java.write(table, [(b"r%03d" % (n // 7), b"d", b"%d" % n, 5, PUT, bytes([n]) * 50_000) for n in range(250)])
    plan.back_up(table)
    expected = java.scan(table)
    assert len(plan.data_files()) > 3 and plan.cells(table) == expected
    keys = KeyRange(b"r011", b"r027")
    assert plan.cells(table, keys=keys) == [cell for cell in expected if cell[0] in keys]


def test_a_rerun_of_a_window_takes_late_writes_but_is_never_poorer(plan, java, table):
    first = plan.incremental(table, 1, key="run")
    java.write(table, [(b"late", b"d", b"q", day(0.6), PUT, b"v")])
    second = plan.incremental(table, 1, key="run")
    assert (second["record_id"], second["cells"], len(plan.data_files())) == (first["record_id"], 4, 3)
    java.write(table, [(b"a", b"d", b"q", day(1.5), PUT, b"overwritten")])
    java.major_compact(table)
    with pytest.raises(LossError, match=r"holds 4 cells.*only 3"):
        plan.incremental(table, 1, key="run")
    assert len(tuples(plan.catalog.stored(plan.catalog.choose(), table).read())) == 4
    assert plan.incremental(table, 1, key="run", accept_loss=True)["record_id"] == first["record_id"]
    assert (plan.catalog.choose().tables[0].cells, len(plan.data_files())) == (3, 2)


def test_an_abandoned_attempt_is_removed_by_a_later_run(plan, orders, monkeypatch):
    back_up_until_manifest(plan, orders)
    count = len(plan.data_files())
    plan.back_up(orders)
    assert len(plan.data_files()) == 2 * count
    monkeypatch.setattr(workspace, "ABANDONED_AFTER", timedelta(seconds=-5))
    plan.back_up(orders)
    assert (len(plan.data_files()), len(plan.catalog.folder.folders())) == (2 * count, 2)


def test_a_snapshot_freezes_the_view_across_a_crash_and_is_removed(plan, java, table):
    before = java.scan(table)
    with killed_at(plan.catalog.folder, 0, only=lambda _, pending, *rest: "part-" in str(pending)):
        plan.back_up(table, key="run", snapshot=True)
    left = clones(java, plan)
    assert len(left()) == 2
    java.write(table, [(b"k", b"d", b"q", None, PUT, b"new")])
    plan.back_up(table, key="run", snapshot=True)
    assert (plan.cells(table), left()) == (before, [])


def test_the_next_run_removes_the_clone_of_a_crashed_one(plan, java, orders, monkeypatch):
    back_up_until_manifest(plan, orders, snapshot=True)
    left = clones(java, plan)
    assert len(left()) == 2
    monkeypatch.setattr(attempts, "CLONES_ABANDONED_AFTER", timedelta(seconds=-5))
    plan.back_up(orders)
    assert left() == []


@pytest.mark.parametrize("retried", [pytest.param(True, marks=pytest.mark.slow), False])
def test_a_snapshot_that_hbase_finishes_after_the_task_died_is_removed(plan, java, table, monkeypatch, retried):
    take, asked = NativeCluster.take_snapshot, []

    def take_late(cluster, *names):
        asked.append(names)
        if len(asked) == 1:
            raise StoppedError("Killed while HBase works on it.")
        for each in asked:
            take(cluster, *each)

    monkeypatch.setattr(NativeCluster, "take_snapshot", take_late)
    with pytest.raises(StoppedError):
        plan.back_up(table, key="run", snapshot=True)
    with make_run(plan.sandbox, key="run") as run:
        cluster = run.cluster("hbase_default")
        if retried:
            plan.back_up(table, key="run", snapshot=True)
        else:
            BackupSpec.parse(tables=table, snapshot=True, **plan.place).give_up(run)
            take(cluster, *asked[0])
            monkeypatch.setattr(attempts, "CLONES_ABANDONED_AFTER", timedelta(seconds=-5))
            plan.back_up(table)
        assert not {snapshot for _, snapshot in asked} & set(cluster.snapshots())


def test_a_killed_task_keeps_its_snapshot_only_while_a_retry_may_follow(plan, java, table):
    def try_and_kill(number):
        arguments = {"tables": table, "snapshot": True, "read_rows_per_second": 0.01, **plan.place}
        task, context = prepare(HBaseBackupOperator, run_id="run", **arguments)
        vars(context["ti"]).update(try_number=number, max_tries=1)
        read = BackupJob.read
        with pytest.MonkeyPatch.context() as patch, pytest.raises(StoppedError):
            patch.setattr(BackupJob, "read", lambda *arguments: task.on_kill() or read(*arguments))
            execute(task, context)

    try_and_kill(1)
    left = clones(java, plan)
    assert len(left()) == 2
    try_and_kill(2)
    assert left() == []


def test_the_operator_adds_its_runs_window_to_the_chain(plan, java, table):
    java.write(table, [(b"march", b"d", b"q", 1772452800000, PUT, b"2 March 2026, noon")])
    full = run_operator(HBaseBackupOperator, tables=[table], end_time="2026-03-02 05:00:00", **plan.place)
    report = run_operator(HBaseBackupOperator, at="2026-03-03", tables=table, incremental=True, **plan.place)
    assert (full["kind"], report["kind"], report["missing_windows"]) == ("full", "incremental", [])
    assert report["window"] == {"start": "2026-03-02T00:00:00Z", "end": "2026-03-03T00:00:00Z"}
    assert [cell[0] for cell in plan.cells(table, json.loads(json.dumps(report))["record_id"])] == [b"march"]
    with pytest.raises(AirflowFailException, match="plan or record ID"):
        run_operator(HBaseBackupOperator, tables=table, **plan.place | {"plan_id": "../other"})


@pytest.mark.parametrize("tables", ["\ufeffshop:a\r\n\r\n default:b \r\nshop:a\n", "shop:a, b", ["shop:a", "b\n"]])
def test_tables_are_a_list_or_one_a_line(tables):
    assert BackupSpec.parse(tables=tables, location="/x", plan_id="p").tables == ("shop:a", "b")


@pytest.mark.parametrize("tables", ["", [], " \n", "a b", "../a", None, [1]])
def test_wrong_tables_are_refused(tables):
    with pytest.raises(ConfigError):
        BackupSpec.parse(tables=tables, location="/x", plan_id="p")


def test_thrift1_backs_up_a_table_with_one_version(plan, java, table):
    plan.back_up(table, hbase_conn_id="hbase_thrift")
    assert plan.cells(table) == java.scan(table)
