import json
import os
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, ALL_TIME, KeyRange, TimeRange
from airflow_provider_hbase_migrate.errors import (
    ConfigError,
    ConflictError,
    DataError,
    LossError,
    TransientError,
    UnsupportedError,
)
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage import lease, workspace
from airflow_provider_hbase_migrate.storage.dataset import Dataset
from airflow_provider_hbase_migrate.storage.destination import Delivery, Slot, Written
from airflow_provider_hbase_migrate.storage.folder import open_folder
from tests.support.storage import Killed, killed_at

DAY = 86_400_000
SCHEMA = pa.schema([("rowkey", pa.string()), ("qty", pa.int64())])


@pytest.fixture
def local(tmp_path):
    return open_folder(str(tmp_path / "lake"), None, Stop())


def day(number):
    return {"partition": f"dt=1970-01-{number + 1:02d}", "window": TimeRange(number * DAY, (number + 1) * DAY)}


class Attempt:
    """Uploads `rows` rows as two pieces. Every step has a `Dataset` of its own, as in separate processes."""

    def __init__(self, folder, rows, table="orders", mode="wide", schema=SCHEMA, **delivery):
        self.folder, self.delivery = folder, Delivery(table, mode, schema, **delivery)
        self.dataset.check()
        self.state = json.loads(json.dumps(self.dataset.prepare(uuid.uuid4().hex[:16])))
        self.pieces = [self._piece(0, range(rows // 2)), self._piece(1, range(rows // 2, rows))]

    @property
    def dataset(self):
        return Dataset(self.folder, self.delivery)

    def commit(self):
        return self.dataset.commit(self.state, self.pieces)

    def _piece(self, part, numbers):
        writer = self.dataset.writer(self.state, Slot(part, 2, 0))
        records = [{"rowkey": f"r{number}", "qty": number} for number in numbers]
        writer.write(pa.RecordBatch.from_pylist(records, self.delivery.schema))
        count = len(numbers)
        return Written(
            ALL_KEYS.split([b"m"])[part], count, count, 40 * count, "d", json.loads(json.dumps(writer.finish()))
        )


def publish(folder, rows, **delivery):
    return Attempt(folder, rows, **delivery).commit()


def visible(folder, partition=""):
    """The quantities that a reader who globs finds."""
    names = [name for name in folder.list(partition) if name.endswith(".parquet")]
    tables = (pq.read_table(pa.BufferReader(folder.read(name))) for name in names)
    return sorted(qty for table in tables for qty in table["qty"].to_pylist())


def succeeded(folder):
    return [name.removesuffix("_SUCCESS").rstrip("/") for name in folder.list() if name.endswith("_SUCCESS")]


def test_a_partition_appears_at_the_commit_with_its_manifest(folder):
    attempt = Attempt(folder, 10, **day(1), settings={"columns": ("d:qty",)})
    assert (visible(folder), succeeded(folder)) == ([], [])
    report = attempt.commit()
    assert report == attempt.commit() == {"location": f"{folder.uri}/dt=1970-01-02", "records": 10, "files": 2}
    assert (visible(folder), succeeded(folder)) == (list(range(10)), ["dt=1970-01-02"])
    manifest = json.loads(folder.read("dt=1970-01-02/_manifest.json"))
    assert (manifest["format"], manifest["window"], manifest["cells"]) == (1, {"start": DAY, "end": 2 * DAY}, 10)
    assert manifest["digest_algorithm"] == "xxh3-128/cell-block"
    assert manifest["read_began"] < manifest["read_ended"]
    for file in (item["file"] for item in manifest["ranges"]):
        assert folder.checksum(f"dt=1970-01-02/{file['name']}") == file["checksum"]
    assert not folder.unfinished()


def test_pyarrow_and_duckdb_read_it_with_an_empty_day_and_a_run_in_progress(local, tmp_path):
    publish(local, 0, **day(1))
    publish(local, 4, **day(2))
    Attempt(local, 6, **day(2))
    table = ds.dataset(tmp_path / "lake", partitioning="hive").to_table()
    assert table.to_pylist() == [{"rowkey": f"r{n}", "qty": n, "dt": "1970-01-03"} for n in range(4)]
    assert pq.read_table(tmp_path / "lake/dt=1970-01-02").schema == SCHEMA
    query = "select dt::text, sum(qty) from read_parquet(?) group by dt"
    assert duckdb.execute(query, [f"{tmp_path}/lake/**/*.parquet"]).fetchall() == [("1970-01-03", 6)]


def test_a_rerun_that_fails_leaves_the_old_rows_and_its_retry_replaces_them(folder):
    publish(folder, 10, **day(1))
    folder.write("dt=1970-01-02/notes.txt", b"not ours")
    rerun = Attempt(folder, 12, **day(1))
    rerun._piece(1, range(99))  # uploaded by a try that died before its checkpoint
    assert (visible(folder), succeeded(folder)) == (list(range(10)), ["dt=1970-01-02"])
    rerun.commit()
    assert visible(folder) == list(range(12))
    assert folder.read("dt=1970-01-02/notes.txt") == b"not ours"
    assert not folder.unfinished()


def test_a_commit_killed_at_any_step_is_finished_by_the_retry(folder):
    saw_no_success = False
    for step in range(0, 100, 1 if folder.uri.startswith("file") else 3):
        lake = folder.child(f"lake{step}")
        publish(lake, 2, **day(1))
        rerun = Attempt(lake, 4, **day(1))
        with killed_at(lake, step) as kill:
            rerun.commit()
        if succeeded(lake):
            assert visible(lake) in ([0, 1], [0, 1, 2, 3])
        saw_no_success |= not succeeded(lake)
        assert rerun.dataset.can_resume(rerun.state)
        rerun.commit()
        assert (visible(lake), succeeded(lake)) == ([0, 1, 2, 3], ["dt=1970-01-02"])
        if not kill.happened:
            break
    assert saw_no_success and not kill.happened


def test_another_run_finishes_a_killed_commit_once_its_lock_runs_out(local, tmp_path):
    killed = Attempt(local, 4, **day(1))
    with killed_at(local, 4):
        killed.commit()
    assert not succeeded(local)
    killed.dataset.discard(killed.state)
    [lock] = (tmp_path / "lake/_hbase_migrate/locks").iterdir()
    os.utime(lock, (0, lock.stat().st_mtime - lease.LEASE.total_seconds() + 0.3))
    publish(local, 2, **day(2))
    assert (visible(local, "dt=1970-01-02"), len(succeeded(local))) == ([0, 1, 2, 3], 2)


def test_three_days_backfill_at_once_and_one_is_killed(folder):
    together = threading.Barrier(3)

    def run(number):
        attempt = Attempt(folder, 4, **day(number))
        together.wait(30)
        if number == 2:
            raise Killed
        attempt.commit()

    with ThreadPoolExecutor(3) as pool:
        outcomes = [pool.submit(run, number) for number in (1, 2, 3)]
    assert [type(outcome.exception()) for outcome in outcomes] == [type(None), Killed, type(None)]
    assert succeeded(folder) == ["dt=1970-01-02", "dt=1970-01-04"]
    assert (visible(folder), folder.list("dt=1970-01-03")) == ([0, 0, 1, 1, 2, 2, 3, 3], {})
    assert Attempt(folder, 0, **day(6)).dataset.missing_windows() == [day(2)["window"], TimeRange(4 * DAY, 6 * DAY)]


@pytest.mark.parametrize(
    "rival", [{"table": "users"} | day(2), {"partition": "b", "window": TimeRange(DAY + 5, 3 * DAY)}]
)
def test_of_concurrent_runs_in_conflict_exactly_one_wins(folder, rival):
    attempts = [Attempt(folder, 2, **day(1)), Attempt(folder, 2, **rival)]
    with ThreadPoolExecutor(2) as pool:
        outcomes = [pool.submit(attempt.commit) for attempt in attempts]
    assert {type(outcome.exception()) for outcome in outcomes} == {type(None), ConflictError}
    assert (visible(folder), len(succeeded(folder))) == ([0, 1], 1)


@pytest.mark.parametrize(
    ("change", "message", "left"),
    [
        ({"table": "users"}, "export of orders", 1),
        ({"table": "users"} | day(2), "export of orders", 2),
        ({"mode": "kv"}, "a wide export", 1),
        ({"schema": SCHEMA.set(1, pa.field("qty", pa.int32()))}, "'qty' is int64", 1),
        ({"schema": SCHEMA.set(0, SCHEMA[0].with_metadata({"hbase_type": "hex"}))}, "'rowkey' is string", 1),
        ({"window": TimeRange(DAY + 1, 2 * DAY + 1)}, "would replace", 1),
        ({"partition": "other", "window": TimeRange(DAY + 1, 3 * DAY)}, r"\[1970-01-02T00:00:00Z, .*overlaps", 1),
        ({"partition": "", "window": ALL_TIME}, "overlaps", 1),
        ({"keys": KeyRange(b"x")}, "for the keys", 1),
    ],
)
def test_a_conflict_is_refused_unless_told_to_replace(local, change, message, left):
    first = day(1) | {"keys": KeyRange(b"", b"x")}
    publish(local, 2, **first)
    before = local.list()
    with pytest.raises(ConflictError, match=message):
        Attempt(local, 2, **first | change)
    assert local.list() == before
    publish(local, 2, **first | change, replace=True)
    assert (len(visible(local)), len(succeeded(local))) == (2 * left, left)
    publish(local, 2, **first | change)


def test_a_second_table_is_refused(folder):
    publish(folder, 2)
    with pytest.raises(ConflictError, match="orders"):
        publish(folder, 4, table="users")
    assert (visible(folder), succeeded(folder)) == ([0, 1], [""])


def test_added_columns_dated_copies_and_other_keys_are_no_conflict(local):
    publish(local, 2, partition="copy=1")
    publish(local, 2, partition="copy=2", schema=SCHEMA.append(pa.field("note", pa.string())))
    publish(local, 2, partition="low", window=day(1)["window"], keys=KeyRange(b"", b"m"))
    publish(local, 2, partition="high", window=day(1)["window"], keys=KeyRange(b"m"))
    assert succeeded(local) == ["copy=1", "copy=2", "high", "low"]
    with pytest.raises(ConflictError, match="'note' is string"):
        publish(local, 0, partition="copy=3", schema=SCHEMA.append(pa.field("note", pa.binary())))


def test_a_poorer_rerun_is_refused(folder):
    same = day(1) | {"settings": {"families": ("d",)}}
    publish(folder, 10, **same)
    with pytest.raises(LossError, match=r"holds 10 cells.*only 4"):
        publish(folder, 4, **same, replace=True)
    with pytest.raises(LossError):
        publish(folder, 4, **day(1), settings={"families": []})
    assert (len(visible(folder)), len(succeeded(folder))) == (10, 1)
    assert publish(folder, 4, **same, accept_loss=True)["records"] == len(visible(folder)) == 4
    assert publish(folder, 2, **day(1), settings={"columns": ["d:qty"]})["records"] == 2


def test_a_whole_table_may_shrink(local):
    publish(local, 10)
    publish(local, 0)
    assert (visible(local), succeeded(local)) == ([], [""])


def test_a_vanished_upload_leaves_the_old_partition(folder):
    publish(folder, 2, **day(1))
    rerun = Attempt(folder, 4, **day(1))
    folder.abort(folder.unfinished()[-1])
    with pytest.raises(TransientError, match="aborted"):
        rerun.commit()
    assert (visible(folder), succeeded(folder)) == ([0, 1], ["dt=1970-01-02"])
    assert not rerun.dataset.can_resume(rerun.state)


def test_only_our_abandoned_work_is_removed_and_only_when_old(folder, monkeypatch):
    abandoned = Attempt(folder, 4, **day(1))
    checkpoints = abandoned.dataset.checkpoint_store()
    checkpoints.write("0a1b/plan.json", b"{}")
    folder.upload("dt=1970-01-02/part-0-spark.parquet").finish()
    folder.write("_hbase_migrate/work/damaged.json", b"{")
    publish(folder, 2, **day(2))
    assert (len(folder.unfinished()), len(checkpoints.list())) == (3, 1)
    monkeypatch.setattr(workspace, "ABANDONED_AFTER", timedelta(seconds=-5))
    publish(folder, 2, **day(3))
    assert [pending.name for pending in folder.unfinished()] == ["dt=1970-01-02/part-0-spark.parquet"]
    assert not checkpoints.list() and not abandoned.dataset.can_resume(abandoned.state)


@pytest.mark.parametrize(
    ("damage", "error"),
    [
        (lambda text: text[:50], DataError),
        (lambda text: b"[]", DataError),
        (lambda text: b"\xff", DataError),
        (lambda text: text.replace(b'"name": "', b'"name": "../../'), DataError),
        (lambda text: text.replace(b'"partition": "', b'"partition": "../'), DataError),
        (lambda text: text.replace(b'"format": 1', b'"format": 2'), UnsupportedError),
    ],
)
@pytest.mark.parametrize("name", ["dt=1970-01-02/_manifest.json", "_hbase_migrate/journal.json"])
def test_a_damaged_manifest_or_journal_is_named_and_changes_nothing(local, name, damage, error):
    publish(local, 2, **day(1))
    rerun = Attempt(local, 4, **day(1))
    if "journal" in name:
        with killed_at(local, 3):
            rerun.commit()
    local.write(name, damage(local.read(name)))
    with pytest.raises(error, match=name):
        rerun.commit()
    assert (visible(local), len(succeeded(local))) == ([0, 1], 1)


@pytest.mark.parametrize("partition", ["../x", "/x", "_hbase_migrate", "a/.b", "QTY=1"])
def test_a_partition_that_readers_would_misread_is_refused(local, partition):
    with pytest.raises(ConfigError):
        Attempt(local, 2, partition=partition)
