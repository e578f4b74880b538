import json
import shutil
from dataclasses import replace

import pytest

from airflow_provider_hbase_migrate.errors import (
    ConfigError,
    ConflictError,
    DataError,
    LossError,
    NotFoundError,
    StoppedError,
    UnsupportedError,
)
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.jobs.restore.job import RestoreJob
from airflow_provider_hbase_migrate.jobs.restore.spec import RestoreSpec
from airflow_provider_hbase_migrate.jobs.runner import commit_job, plan_job, run_shard
from airflow_provider_hbase_migrate.storage.local import LocalFolder
from tests.jobs.restore.conftest import now
from tests.support.jobs import MemoryStore, make_run, sandbox_connections

PATHS = pytest.mark.parametrize("path", ["api", "bulk"])
DAY = 86_400_000


@PATHS
def test_versions_and_splits_arrive_in_a_new_namespace(letters, java, table_name, path):
    backup = letters.files("backups")
    report = letters.restore(target := letters.name(f"{table_name}:"), **letters.paths[path])
    assert java.scan(target) == letters.cells
    assert [region.start for region in java.regions(target)] == [b"", b"h", b"p"]
    assert (report["rows"], report["cells"], report["path"], report["record_id"]) == (26, 78, path, letters.record_id)
    assert letters.files("backups") == backup
    assert not letters.files("staging")


def test_several_tables_keep_their_names_settings_and_odd_keys(plan, java):
    keys = [b"\x00", b"\x00\x00", b"\\x00", b"\xc3\x28", b"\xff"]
    cells = [(key, b"d", b"\xff", now(), 4, key) for key in keys]
    family = {"TTL": 7200, "VERSIONS": 4, "KEEP_DELETED_CELLS": "TRUE"}
    plan.fill(cells, families={"d": family, "unused": {}}, splits=[b"h", b"p"], settings={"MAX_FILESIZE": 2**33})
    java.create_table(empty := plan.name())
    plan.backup(tables=[plan.source, empty])
    described = java.describe(plan.source)
    plan.drop()
    report = plan.restore(None, tables=None, run=make_run(plan.sandbox, task_state=MemoryStore()), **plan.paths["bulk"])
    assert (java.scan(plan.source), java.describe(plan.source), java.scan(empty)) == (cells, described, [])
    assert [(table["cells"], table["lost_settings"]) for table in report["tables"].values()] == [(5, []), (0, [])]


def test_a_key_range_needs_only_its_own_keys_to_be_free(letters, java):
    target = letters.name()
    letters.restore(target, start_key="c", end_key="j", **letters.paths["bulk"])
    assert java.scan(target) == letters.cells[6:27]
    letters.restore(target, start_key="j")
    assert java.scan(target) == letters.cells[6:]


def test_a_dry_run_reports_the_size_and_a_small_quota_is_refused(letters, java):
    size = sum(24 + len(row + family + qualifier + value) for row, family, qualifier, *_, value in letters.cells)
    report = letters.restore(target := letters.name(), dry_run=True, storage_quota=size, cu_limit=2)
    assert (report["size_bytes"], report["expected_seconds"]) == (size, 13)
    with pytest.raises(ConfigError, match=f"{size:,} bytes"):
        letters.restore(target, storage_quota=size - 1)
    assert target not in java.tables()


@PATHS
def test_a_table_with_data_is_refused_merged_or_replaced(letters, java, path):
    java.create_table(target := letters.name(), families={"d": {"VERSIONS": 3}}, splits=[b"m"])
    newer, other = (b"a", b"d", b"q", 9000, 4, b"newer"), (b"zz", b"d", b"q", 1, 4, b"other")
    java.write(target, own := [newer, (b"b", b"d", b"q", 3000, 4, b"same time"), other])
    with pytest.raises(ConflictError, match="already holds data"):
        letters.restore(target, **letters.paths[path])
    assert java.scan(target) == own
    report = letters.restore(target, if_exists="merge", **letters.paths[path])
    assert java.scan(target) == [newer, *letters.cells[:2], *letters.cells[3:], other]
    assert (report["superseded"], report["hidden"]) == (1, 0)
    letters.restore(target, if_exists="replace", **letters.paths[path])
    assert (java.scan(target), len(java.regions(target))) == (letters.cells, 3)


def test_a_table_is_not_replaced_through_staging_that_hbase_cannot_read(letters, java, tmp_path, monkeypatch):
    java.create_table(target := letters.name())
    java.write(target, own := [(b"own", b"d", b"q", 1, 4, b"v")])
    monkeypatch.setattr(LocalFolder, "uri_of", lambda folder, name: f"file:///only-on-the-worker/{name}")
    with pytest.raises(ConfigError, match="read and write the staging location"):
        letters.restore(target, if_exists="replace", staging=str(tmp_path))
    assert java.scan(target) == own
    assert not [name for name in java.tables() if "trial" in name]


def test_a_record_of_some_keys_does_not_replace_a_whole_table(letters, java):
    letters.backup(plan_id="partial", end_key="c")
    with pytest.raises(ConflictError, match="only some keys"):
        letters.restore(letters.source, plan_id="partial", if_exists="replace")
    assert java.scan(letters.source) == letters.cells


@PATHS
def test_cells_that_a_marker_hides_fail_the_restore(letters, java, path):
    # Between two loads, a compaction could purge the marker.
    java.create_table(target := letters.name(), {"d": {"VERSIONS": 3}}, settings={"COMPACTION_ENABLED": "false"})
    java.write(target, [(b"k", b"d", b"", 2000, 14, b"")])
    with pytest.raises(LossError, match=r"2 written cells cannot be read.*row 'k'"):
        letters.restore(target, **letters.paths[path])


def test_versions_that_the_target_has_no_room_for_fail_the_restore(letters, java):
    java.create_table(target := letters.name())
    with pytest.raises(LossError, match="52 written cells"):
        letters.restore(target, if_exists="merge")
    assert letters.restore(target, if_exists="merge", accept_loss=True)["superseded"] == 52


@PATHS
def test_expired_cells_are_reported_as_expired(plan, java, path):
    fresh = (b"new", b"d", b"q", now(), 4, b"v")
    plan.fill([fresh, (b"old", b"d", b"q", now() - 10 * DAY, 4, b"v")])
    plan.backup()
    java.create_table(target := plan.name(), families={"d": {"TTL": 86400}})
    report = plan.restore(target, **plan.paths[path])
    assert (report["rows"], report["cells"], report["expired"], java.scan(target)) == (1, 1, 1, [fresh])


def test_a_cells_own_ttl_is_restored_or_its_loss_is_refused(plan, java):
    plan.fill([])
    java.write(plan.source, [(b"k", b"d", b"q", None, 4, b"v")], ttl_ms=DAY)
    plan.backup()
    with pytest.raises(LossError, match="TTL"):
        plan.restore(target := plan.name(), hbase_conn_id="hbase_thrift2")
    assert target not in java.tables()
    for options in plan.paths.values():
        plan.restore(target := plan.name(), **options)
        with make_run(plan.sandbox) as run:
            (cells,) = run.cluster("hbase_default").scan(Scan(target))
        assert cells.tags.to_pylist() == [b"\x00\x09\x08" + DAY.to_bytes(8)]


@pytest.mark.parametrize("conn_id", ["hbase_thrift", "serverless"])
def test_gateways_are_written_through_the_api_even_with_staging(letters, java, serverless, conn_id):
    run = make_run(letters.sandbox, serverless.connection(cu_limit=1000))
    report = letters.restore(target := letters.name(), run, hbase_conn_id=conn_id, **letters.paths["bulk"])
    assert (report["path"], java.scan(target)) == ("api", letters.cells)


def test_a_damaged_backup_is_named_before_the_target_is_touched(letters, java, tmp_path):
    shutil.copytree(letters.folder / "backups", location := tmp_path / "copy")
    gone, altered, _ = sorted((location / "nightly").rglob("*.parquet"))
    gone.unlink()
    altered.write_bytes(altered.read_bytes()[::-1])
    with pytest.raises(DataError, match=f"{gone.name} is missing.*{altered.name} has been altered"):
        letters.restore(letters.source, location=str(location), if_exists="replace")
    assert java.scan(letters.source) == letters.cells


def test_cells_that_are_not_the_manifests_fail_the_restore(letters, tmp_path):
    shutil.copytree(letters.folder / "backups", location := tmp_path / "copy")
    manifest = json.loads((path := location / "nightly" / letters.record_id / "_manifest.json").read_text())
    manifest["tables"][0]["ranges"][1]["digest"] = "0" * 32
    path.write_text(json.dumps(manifest))
    with pytest.raises(DataError, match=r"\['h', 'p'\) are not the manifest's"):
        letters.restore(letters.name(), location=str(location))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"plan_id": "nihgtly"}, "Did you mean 'nightly'"),
        ({"record_id": "x"}, "no finished record x"),
        ({"tables": "t"}, "no table t"),
    ],
)
def test_what_does_not_exist_is_named(letters, arguments, message):
    with pytest.raises(NotFoundError, match=message):
        letters.restore("never", **arguments)


@pytest.fixture
def reads(monkeypatch):
    """The start key of each part that is read. The first attempt is stopped in its second part."""
    starts, read = [], RestoreJob.read

    def interrupted(job, part):
        starts.append(part.keys.start)
        stops = len(starts) == 2
        yield from read(job, part)
        if stops:
            job.run.stop.set()
            job.run.stop.check()

    monkeypatch.setattr(RestoreJob, "read", interrupted)
    return starts


@pytest.mark.parametrize(("if_exists", "store", "parts"), [("fail", True, 4), ("replace", True, 4), ("fail", False, 5)])
def test_a_retry_recognises_its_own_table(letters, java, reads, monkeypatch, if_exists, store, parts):
    target, options = letters.name(), {"channels": 2, "if_exists": if_exists} | letters.paths["bulk"]
    attempt = {"key": target, "task_state": MemoryStore() if store else None}
    with pytest.raises(StoppedError):
        letters.restore(target, make_run(letters.sandbox, **attempt), **options | {"channels": 1})
    assert 0 < len(java.scan(target)) < 78
    with pytest.raises(ConflictError):
        letters.restore(target)
    checked, checksum = [], LocalFolder.checksum
    monkeypatch.setattr(LocalFolder, "checksum", lambda folder, name: checked.append(name) or checksum(folder, name))
    assert letters.restore(target, make_run(letters.sandbox, **attempt), **options)["cells"] == 78
    assert len(checked) == (0 if store else 3)
    assert (java.scan(target), len(reads)) == (letters.cells, parts)
    assert not letters.files("staging")


def test_a_retry_after_the_last_step_accepts_its_table_only_while_that_equals_the_backup(letters, java):
    target, attempt = letters.name(), {"key": "run", "task_state": MemoryStore()}
    report = letters.restore(target, make_run(letters.sandbox, **attempt))
    assert letters.restore(target, make_run(letters.sandbox, **attempt)) == report
    java.write(target, [(b"k", b"d", b"", 9000, 14, b"")])
    with pytest.raises(ConflictError, match="already holds data"):
        letters.restore(target, make_run(letters.sandbox, **attempt))
    java.drop_table(target)
    letters.restore(target, make_run(letters.sandbox, **attempt))
    assert java.scan(target) == letters.cells


def test_a_retry_keeps_to_its_record_and_starts_again_if_its_table_is_gone(plan, java, reads):
    cells = [(row, b"d", b"q", 1, 4, b"first") for row in (b"a", b"z")]
    plan.fill(cells, splits=[b"m"])
    plan.backup()
    target, attempt = plan.name(), {"key": "run", "task_state": MemoryStore()}
    with pytest.raises(StoppedError):
        plan.restore(target, make_run(plan.sandbox, **attempt), channels=1)
    java.write(plan.source, [(b"z", b"d", b"q", 2, 4, b"second")])
    plan.backup()
    java.drop_table(target)
    plan.restore(target, make_run(plan.sandbox, **attempt))
    assert java.scan(target) == cells


def test_shards_restore_together(letters, java, tmp_path):
    target = letters.name()
    arguments = {"tables": f"{letters.source}/{target}", "checkpoint": str(tmp_path)} | letters.paths["bulk"]
    spec = RestoreSpec.parse(**letters.place, **arguments)
    for step in (plan_job, lambda job: run_shard(job, 1), lambda job: run_shard(job, 0), commit_job):
        with make_run(letters.sandbox, key=target, shards=2) as run:
            report = step(spec.job(run))
    assert (report["cells"], java.scan(target)) == (78, letters.cells)


def test_a_table_is_not_dropped_by_a_connection_that_cannot_create_it(letters):
    gateway = sandbox_connections(letters.sandbox)["hbase_thrift2"]
    run = make_run(letters.sandbox, replace(gateway, extra=gateway.extra | {"transport": "framed"}))
    with pytest.raises(UnsupportedError, match="not create it again"):
        letters.restore(letters.source, run, hbase_conn_id=gateway.id, if_exists="replace")
