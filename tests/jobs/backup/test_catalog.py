import json
import shutil
import time
from datetime import timedelta

import pytest
from click.testing import CliRunner

from airflow_provider_hbase_migrate.cells.ranges import time_text
from airflow_provider_hbase_migrate.cli.commands import main
from airflow_provider_hbase_migrate.errors import ConfigError, DataError, LossError, NotFoundError, UnsupportedError
from airflow_provider_hbase_migrate.jobs import spill
from airflow_provider_hbase_migrate.jobs.backup import chain
from airflow_provider_hbase_migrate.operators import HBaseBackupPruneOperator
from tests.support.airflow import run_operator
from tests.support.backups import BackupPlan, day, window
from tests.support.java import PUT
from tests.support.storage import killed_at


@pytest.fixture(scope="module")
def nine_days_once(hbase_sandbox, diary, tmp_path_factory):
    plan = BackupPlan(hbase_sandbox, tmp_path_factory.mktemp("backups"))
    ids = {1: plan.full(diary, 1)} | {n: plan.incremental(diary, n)["record_id"] for n in range(2, 10)}
    return plan.place["location"], ids


@pytest.fixture
def ids(nine_days_once, tmp_path):
    """Puts a full record of day 1 and incremental ones to day 9 into `plan`, and gives their IDs by day."""
    shutil.copytree(nine_days_once[0], tmp_path, dirs_exist_ok=True)
    return nine_days_once[1]


def records(plan, *arguments):
    return CliRunner().invoke(main, ["records", *arguments, "--location", plan.place["location"]])


def test_a_chain_gives_the_table_at_a_record_or_point_in_time(plan, ids, java, diary):
    assert plan.cells(diary) == java.scan(diary)
    assert plan.cells(diary, ids[4]) == java.scan(diary, time_range=(0, day(4)))
    for at in (day(1), day(4.5), day(4.5) + 1, day(7), day(9)):
        assert plan.cells(diary, at=at) == java.scan(diary, time_range=(0, at))
    with pytest.raises(NotFoundError, match="before"):
        plan.cells(diary, at=day(1) - 1)
    with pytest.raises(LossError, match=time_text(day(9))):
        plan.cells(diary, at=day(9) + 1000)


def test_a_chain_that_is_merged_on_disk_gives_the_same_cells(plan, ids, java, diary, monkeypatch):
    monkeypatch.setattr(spill, "MOST_OPEN", 2)
    monkeypatch.setattr(chain, "_SPILL_BYTES", 1)
    assert plan.cells(diary) == java.scan(diary)


def test_a_gap_is_named_and_a_backfill_closes_it(plan, ids, java, diary, tmp_path):
    shutil.rmtree(tmp_path / "nightly" / ids[5])
    with pytest.raises(LossError, match=rf"gap: \[{time_text(day(4))}, {time_text(day(5))}\)"):
        plan.cells(diary)
    assert plan.cells(diary, ids[4])
    assert records(plan, "list").output.count("lacks") == 4
    assert records(plan, "check", "--plan-id", "nightly").exit_code == 3
    assert plan.incremental(diary, 7)["missing_windows"] == [{"start": time_text(day(4)), "end": time_text(day(5))}]
    assert plan.incremental(diary, 5, families="e")["missing_windows"] == []
    assert plan.catalog.chain(diary).gaps
    plan.incremental(diary, 5)
    assert plan.cells(diary) == java.scan(diary)


def test_an_incremental_record_needs_a_full_one_that_began_no_earlier_than_its_start(plan, java, table_name):
    java.create_table(table_name)
    assert plan.incremental(table_name, 2)["missing_windows"] == [{"start": None, "end": time_text(day(1))}]
    with pytest.raises(LossError, match="No full record"):
        plan.cells(table_name)
    full = plan.catalog.find(plan.back_up(table_name)["record_id"])
    time.sleep(0.01)
    java.write(table_name, [(b"during", b"d", b"q", full.began, PUT, b"v")])
    late = plan.back_up(table_name, window=window(full.began + 1))
    assert late["missing_windows"] == [{"start": time_text(full.began), "end": time_text(full.began + 1)}]
    assert plan.back_up(table_name, window=window(full.began))["missing_windows"] == []
    assert plan.cells(table_name) == java.scan(table_name) != []
    with pytest.raises(NotFoundError, match="before"):
        plan.cells(table_name, at=full.ended - 1)
    java.drop_table(table_name)


@pytest.mark.parametrize(
    ("any_plan", "problem"),
    [("s3", "has been altered"), ("local", "is missing"), ("local", "bytes instead of")],
    indirect=["any_plan"],
)
def test_a_file_that_is_gone_or_altered_is_named(any_plan, diary, problem):
    any_plan.full(diary, 8)
    any_plan.incremental(diary, 9)
    folder, name = any_plan.catalog.folder, any_plan.data_files()[1]
    data = folder.read(name)
    folder.delete([name])
    if problem != "is missing":
        folder.write(name, data[:50] + bytes([data[50] ^ 1]) + data[51:] if "altered" in problem else data[:-1])
    with pytest.raises(DataError, match=f"{name} .*{problem}"):
        any_plan.catalog.chain(diary).check_files()


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("{", "", DataError),
        ('"name": "part-', '"name": "../part-', DataError),
        ('"name": "t_', '"name": "../t_', DataError),
        ('"record_id": "', '"record_id": "1', DataError),
        ('"start": "day5"', '"start": "day6"', DataError),
        ('"format": 1', '"format": 2', UnsupportedError),
    ],
)
def test_a_damaged_manifest_spoils_only_what_needs_it(plan, ids, diary, tmp_path, old, new, error):
    manifest = tmp_path / "nightly" / ids[9] / "_manifest.json"
    manifest.write_text(manifest.read_text().replace(old, new, 1))
    for record_id in (ids[9], None):
        with pytest.raises(error, match=ids[9]):
            plan.cells(diary, record_id)
    assert plan.cells(diary, ids[8])
    with pytest.raises(DataError, match="Nothing is pruned"):
        plan.prune(keep_last=1)


def test_a_missing_plan_record_or_table_is_named(plan, ids, diary):
    with pytest.raises(NotFoundError, match=f"latest is {ids[9]}"):
        plan.cells(diary, "other")
    with pytest.raises(NotFoundError, match=f"Its tables: {diary}"):
        plan.cells("other")
    assert "Did you mean 'nightly'" in records(plan, "check", "--plan-id", "nihgtly").output


def test_the_command_lists_and_checks_records(plan, ids):
    listed = json.loads(records(plan, "list", "--json").output)
    assert [row["record_id"] for row in listed] == list(ids.values())
    assert [row["kind"] for row in listed] == ["full"] + ["incremental"] * 8
    report = json.loads(records(plan, "check", "--plan-id", "nightly", "--deep", "--json").output)
    assert (report["chain"], report["problems"]) == (list(ids.values()), [])
    gone = next(name for name in plan.data_files() if ids[3] in name)
    plan.catalog.folder.delete([gone])
    result = records(plan, "check", "--plan-id", "nightly")
    assert result.exit_code == 3 and gone in result.output


def test_keeping_three_days_day_nine_still_restores(plan, ids, java, diary):
    report = run_operator(HBaseBackupPruneOperator, keep_for="3d", **plan.place)
    assert (report["deleted"], report["kept"], report["kept_for_chains"]) == (0, 9, 6)
    assert plan.cells(diary, ids[9]) == java.scan(diary)


@pytest.mark.parametrize("keep", [{"keep_for": timedelta(days=3)}, {"keep_last": 3}])
def test_a_newer_full_record_frees_the_older_chain(plan, ids, java, diary, keep):
    full = plan.full(diary, 5.2)
    plan.catalog.folder.write(f"{ids[1]}/notes.txt", b"not ours")
    before = plan.catalog.folder.list()
    assert plan.prune(**keep, dry_run=True)["deleted_records"] == [ids[n] for n in range(1, 6)]
    assert plan.catalog.folder.list() == before
    assert plan.prune(**keep)["deleted"] == 5
    assert [record.record_id for record in plan.catalog.records] == [full, *(ids[n] for n in range(6, 10))]
    assert [name for name in plan.catalog.folder.list() if name[:29] in list(ids.values())[:5]] == [
        f"{ids[1]}/notes.txt"
    ]
    for number in range(6, 10):
        assert plan.cells(diary, ids[number]) == java.scan(diary, time_range=(0, day(number)))


def test_a_window_that_ended_during_the_newest_full_backup_is_kept(plan, java, table_name):
    java.create_table(table_name)
    java.write(table_name, [(b"k", b"d", b"q", day(1), PUT, b"v")])
    old, full = plan.full(table_name, 2), plan.back_up(table_name)["record_id"]
    during = plan.catalog.find(full).began + 1
    plan.back_up(table_name, window=window(day(2), during))
    assert plan.prune(keep_last=1)["deleted_records"] == [old]
    assert plan.back_up(table_name, window=window(during, int(time.time() * 1000)))["missing_windows"] == []


def test_a_killed_prune_leaves_only_whole_records_and_its_retry_finishes(plan, diary):
    plan.full(diary, 1)
    plan.incremental(diary, 2)
    newest = plan.full(diary, 3)
    for step in range(1, 20):
        with killed_at(plan.catalog.folder, step) as kill:
            plan.prune(keep_for=timedelta(days=1))
        assert all(plan.cells(diary, record.record_id) for record in plan.catalog.records)
        if not kill.happened:
            break
    assert {name.partition("/")[0] for name in plan.catalog.folder.list()} == {newest}


def test_pruning_object_storage(hbase_sandbox, bucket, diary):
    plan = BackupPlan(hbase_sandbox, f"s3://{bucket}")
    old, new = plan.full(diary, 1), plan.full(diary, 2)
    assert plan.prune(keep_last=1)["deleted_records"] == [old]
    assert {name.partition("/")[0] for name in plan.catalog.folder.list()} == {new}


def test_a_narrower_record_does_not_displace_the_last_whole_one(plan, diary):
    whole = plan.full(diary, 1)
    plan.full(diary, 2, families="e")
    assert plan.prune(keep_last=1)["deleted"] == 0
    assert plan.prune(keep_last=1, per_table=False)["deleted_records"] == [whole]


@pytest.mark.parametrize("keep", [{}, {"keep_last": 0}, {"keep_for": 30}])
def test_a_prune_must_keep_something(plan, keep):
    with pytest.raises(ConfigError, match="keep_"):
        plan.prune(**keep)
