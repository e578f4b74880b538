import threading
import time
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airflow_provider_hbase_migrate.errors import (
    ConfigError,
    DataError,
    LossError,
    NotFoundError,
    StoppedError,
    TransientError,
)
from airflow_provider_hbase_migrate.jobs.export.spec import ExportSpec
from airflow_provider_hbase_migrate.jobs.load import parquet
from airflow_provider_hbase_migrate.jobs.load.spec import LoadSpec
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.spec import Window
from tests.support.java import DELETE, DELETE_COLUMN, DELETE_FAMILY, PUT
from tests.support.jobs import MemoryStore, make_run
from tests.support.storage import storage_connection

DAY = 86_400_000
MONDAY = 1772409600000


@pytest.fixture
def storage(hbase_sandbox):
    return storage_connection(hbase_sandbox).id


@pytest.fixture(scope="module")
def history(hbase_sandbox, java):
    """Three days of writes and deletes, under binary keys."""
    name = f"history_{time.time_ns()}"
    java.create_table(name, families={"d": {"VERSIONS": 5}, "e": {"VERSIONS": 5}})
    number = (5).to_bytes(8)
    keys = [b"\x00", b"\\x00", b"\xc3\x28", b"\xff"]
    cells = [
        (key, f, q, MONDAY + 5, PUT, value)
        for key in keys
        for f, q, value in [(b"d", b"n", number), (b"e", b"\xfe", key)]
    ]
    cells += [
        (keys[0], b"d", b"n", MONDAY + DAY, PUT, (6).to_bytes(8)),
        (keys[1], b"d", b"n", MONDAY + DAY, DELETE_COLUMN, b""),
        (keys[2], b"d", b"", MONDAY + 2 * DAY, DELETE_FAMILY, b""),
        (keys[2], b"e", b"", MONDAY + 2 * DAY, DELETE_FAMILY, b""),
        (keys[3], b"d", b"n", MONDAY + 2 * DAY, DELETE, b""),
    ]
    java.write(name, cells)
    return name


def export(sandbox, table, destination, **arguments):
    spec = ExportSpec.parse(table=table, destination=str(destination), **arguments)
    spec.execute(make_run(sandbox, storage_connection(sandbox)))


def values(java, table):
    return [(row, family, qualifier, value) for row, family, qualifier, _, _, value in java.scan(table, versions=1)]


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=2)


def test_a_retry_adds_no_versions_and_backdates_nothing(hbase_sandbox, java, table_name, load):
    java.create_table(table_name, families={"d": {"VERSIONS": 5}})
    state, rows = MemoryStore(), [{"id": f"{n:03}", "v": str(n)} for n in range(100)]

    def failing():
        yield from rows
        while not java.scan(table_name):
            time.sleep(0.05)
        raise TransientError("The source went away.")

    with pytest.raises(TransientError, match="went away"):
        load(failing, make_run(hbase_sandbox, key="k", task_state=state), row_key="id", family="d")
    first, between = set(java.scan(table_name)), time.time_ns() // 10**6
    report = load(rows[::-1], make_run(hbase_sandbox, key="k", task_state=state), row_key="id", family="d")
    cells = java.scan(table_name)
    assert [(cell[0], cell[5]) for cell in cells] == [(row["id"].encode(), row["v"].encode()) for row in rows]
    assert min(cell[3] for cell in set(cells) - first) >= between
    assert (report["source_rows"], report["cells"], report["created"], state) == (100, 100, False, {})


@pytest.mark.parametrize("bulk", [False, True])
def test_a_slow_load_writes_into_no_closed_window(java, table_name, bucket, storage, load, bulk):
    unseen = {}

    def slow():
        for key in (b"a", b"b"):
            time.sleep(0.1)
            now, seen = time.time_ns() // 10**6, {cell[0] for cell in java.scan(table_name)}
            unseen.update({row: now for row in [*unseen, key] if row not in seen and (bulk or row == key)})
            yield pa.table({"id": [key], "v": ["x"]})

    load(slow, row_key="id", family="d", staging=f"s3://{bucket}" if bulk else None, storage_conn_id=storage)
    assert [cell[3] >= unseen[cell[0]] for cell in java.scan(table_name)] == [True, True]


@pytest.mark.parametrize("path", ["api", "bulk", "thrift2"])
def test_the_last_of_repeated_keys_wins(java, table_name, bucket, storage, load, path):
    options = {
        "bulk": {"staging": f"s3://{bucket}", "storage_conn_id": storage},
        "thrift2": {"hbase_conn_id": "hbase_thrift2"},
    }
    rows = [{"id": str(n % 7), "v": str(n)} for n in range(700)]
    rows += [{"id": "6", "v": None}]
    report = load(rows, row_key="id", columns=["d:v", "d:typo"], splits=["3"], nulls="delete", **options.get(path, {}))
    assert values(java, table_name) == [(b"%d" % n, b"d", b"v", b"%d" % (693 + n)) for n in range(6)]
    assert (report["path"] == "bulk", report["absent_columns"]) == (path == "bulk", ["d:typo"])
    assert len(java.regions(table_name)) == 2


def test_a_stream_may_reuse_its_buffers(java, table_name, load):
    def rows():
        ids = np.empty(100, np.int64)
        for number in range(20):
            ids[:] = np.arange(100) + 100 * number
            yield pa.record_batch({"id": ids, "v": ids})

    load(rows, row_key="id", family="d")
    assert [cell[0] for cell in java.scan(table_name)] == [number.to_bytes(8) for number in range(2000)]


@pytest.mark.parametrize("others", [[], [(b"r", b"d", b"a", 9, PUT, b"x")]])
def test_a_marker_is_found_wherever_it_lies_in_its_row(java, table_name, load, others):
    java.create_table(table_name, families={"d": {"KEEP_DELETED_CELLS": "TRUE"}})
    java.write(table_name, [*others, (b"r", b"d", b"b", 9, DELETE_COLUMN, b"")])
    with pytest.raises(LossError, match="could not be read"):
        load([{"id": "r", "b": "x"}], row_key="id", family="d", version=5)


def test_a_streams_writes_share_the_channels(java, table_name, load):
    def table(letter):
        return pa.table({"id": [f"{n:02}" for n in range(50)], "a": [letter * 50_000] * 50, "b": [letter] * 50})

    load([table("x"), table("y")], row_key="id", family="d", channels=3)
    assert [(cell[0], cell[5][:1]) for cell in java.scan(table_name)] == [
        (b"%02d" % (n // 2), b"y") for n in range(100)
    ]


def test_a_retry_skips_finished_files_while_that_is_safe(hbase_sandbox, java, table_name, load, tmp_path):
    def attempt(state):
        run = make_run(hbase_sandbox, key="k", task_state=state)
        return load(run=run, source=str(tmp_path), row_key="id", columns=["d:v|int"], channels=1)

    write(tmp_path / "a.parquet", id=list("abc"), v=[1, 2, 3])
    write(tmp_path / "b.parquet", id=["d"], v=["four"])
    state = MemoryStore()
    with pytest.raises(DataError, match=r"Row 1 of .*b.parquet"):
        attempt(state)
    java.write(table_name, [(*cell[:5], b"kept") for cell in java.scan(table_name)])
    with pytest.raises(DataError):
        attempt(state)
    assert [cell[5] for cell in java.scan(table_name)] == [b"kept"] * 3

    java.drop_table(table_name)
    java.create_table(table_name)
    with pytest.raises(DataError):
        attempt(state)
    assert len(java.scan(table_name)) == 3
    write(tmp_path / "b.parquet", id=["d"], v=[4])
    attempt(state)
    assert len(java.scan(table_name)) == 4


def test_a_stop_does_not_wait_for_the_source(hbase_sandbox, load):
    run, released = make_run(hbase_sandbox), threading.Event()

    def stuck():
        run.stop.set()
        released.wait(60)
        yield {"id": "k", "v": "x"}

    began = time.monotonic()
    with pytest.raises(StoppedError):
        load(stuck, run, row_key="id", family="d")
    released.set()
    assert time.monotonic() - began < 30


def test_cells_that_could_not_be_read_are_refused(java, table_name, load):
    java.create_table(table_name, families={"d": {}, "short": {"TTL": 60}})
    java.write(table_name, [(b"deleted", b"d", b"", 2000, DELETE_FAMILY, b"")])
    with pytest.raises(LossError, match="row 'deleted' d:v @1000"):
        load([{"id": "deleted", "v": "x"}], row_key="id", family="d", version=1000)
    with pytest.raises(LossError, match="row 'k' short:v @5"):
        load([{"id": "k", "v": "x", "at": 5}], row_key="id", family="short", version_column="at")
    rows = [{"id": "deleted", "v": "x"}, {"id": "k", "v": "x"}]
    assert load(rows, row_key="id", family="d", version="1000", accept_loss=True)["unreadable_cells"] == 1
    assert java.scan(table_name) == [(b"k", b"d", b"v", 1000, PUT, b"x")]
    with pytest.raises(NotFoundError, match="no family 'other'"):
        load(rows, row_key="id", family="other")


def test_a_folder_of_files(java, table_name, load, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "PART_BYTES", 1)
    write(tmp_path / "shop=eu/a.parquet", id=[1, 2, 3, 1, 4], v=list("abcde"))
    write(tmp_path / "shop=eu/b.parquet", id=[2], v=["later" * 100])  # the largest part
    write(tmp_path / "shop=a%2Fb/000000_0", id=[1], v=["f"])
    write(tmp_path / "_temporary/c.parquet", id=[9], v=["unfinished"])
    (tmp_path / "_SUCCESS").touch()
    arguments = {"source": str(tmp_path), "row_key": ["shop", "'#'", "id|string"], "columns": ["d:v"]}
    assert load(**arguments, dry_run=True)["size_bytes"] > 0
    assert table_name not in java.tables()
    assert load(**arguments)["source_rows"] == 7
    found = {row: value for row, _, _, value in values(java, table_name)}
    assert found == {b"a/b#1": b"f", b"eu#1": b"d", b"eu#2": b"later" * 100, b"eu#3": b"c", b"eu#4": b"e"}
    assert load(source=f"{tmp_path}/shop=eu/b.parquet", row_key="id", family="d")["rows"] == 1


def test_large_repeated_values_come_in_small_blocks(tmp_path):
    blobs = pa.DictionaryArray.from_arrays([0] * 300, [b"x" * 100_000])
    pq.write_table(pa.table({"id": range(300), "v": blobs}), tmp_path / "a.parquet", store_schema=False)
    write(tmp_path / "empty.parquet", id=pa.array([], pa.int64()), v=pa.array([], pa.binary()))
    spec = LoadSpec.parse(table="t", row_key="id", family="d")
    files = parquet.ParquetFiles(Run("k", {}.get), str(tmp_path), spec)
    sizes = [cells.nbytes for part in files.survey().parts for cells in files.cells(part, 1, {})]
    assert max(sizes) < 5_000_000 < 30_000_000 < sum(sizes)


def test_far_dates_in_sparks_files(tmp_path):
    table = pa.table({"id": ["k"], "until": [datetime.fromisoformat("9999-12-31")]})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    files = parquet.ParquetFiles(Run("k", {}.get), str(tmp_path), LoadSpec.parse(table="t", row_key="id", family="d"))
    (cells,) = files.cells(files.survey().parts[0], 1, {})
    assert cells.value.to_pylist() == [b"9999-12-31 00:00:00"]


def test_a_delta_table_is_no_folder_of_files(tmp_path):
    write(tmp_path / "removed.parquet", id=[1], v=[1])
    write(tmp_path / "_delta_log/00000000000000000010.checkpoint.parquet", remove=["removed.parquet"])
    files = parquet.ParquetFiles(Run("k", {}.get), str(tmp_path), LoadSpec.parse(table="t", row_key="id", family="d"))
    with pytest.raises(ConfigError, match="Delta Lake table"):
        files.survey()


def test_wrong_files_are_named_before_anything_is_written(java, table_name, load, tmp_path):
    with pytest.raises(NotFoundError, match="no data files"):
        load(source=str(tmp_path / "nothing"))
    write(tmp_path / "a.parquet", id=[1], v=[1])
    with pytest.raises(ConfigError, match="not one of our exports"):
        load(source=str(tmp_path))
    with pytest.raises(NotFoundError, match="does not exist"):
        load(source=str(tmp_path), row_key="id", family="d", create_table=False)
    write(tmp_path / "b.parquet", id=[1], w=[1])
    with pytest.raises(ConfigError, match=r"no field 'v' in .*b.parquet"):
        load(source=str(tmp_path), row_key="id", columns=["d:v"])
    (tmp_path / "b.parquet").write_text("id,v\n1,1\n")
    with pytest.raises(DataError, match=r"b.parquet is damaged or not Parquet"):
        load(source=str(tmp_path), row_key="id", columns=["d:v"])
    assert table_name not in java.tables()


@pytest.mark.parametrize("bulk", [False, True])
def test_kv_exports_load_back(hbase_sandbox, java, history, table_name, bucket, storage, load, bulk):
    for day in range(3):
        window = Window(start=MONDAY + day * DAY, end=MONDAY + (day + 1) * DAY, incremental=True)
        export(hbase_sandbox, history, f"s3://{bucket}/kv", storage_conn_id=storage, window=window)
    for _ in range(2):  # its own markers are no reason to refuse a second load
        load(source=f"s3://{bucket}/kv", storage_conn_id=storage, staging=f"s3://{bucket}/staging" if bulk else None)
    assert java.scan(table_name) == java.scan(history)
    if not bulk:  # there, a compaction soon drops what the markers hide
        assert set(java.scan(table_name, raw=True)) == set(java.scan(history, raw=True))


def test_wide_exports_load_back(hbase_sandbox, java, history, table_name, load, tmp_path):
    export(hbase_sandbox, history, tmp_path, columns=["d:n|long as number", r"e:\xFE"])
    load(source=str(tmp_path))
    assert values(java, table_name) == values(java, history)

    next(tmp_path.glob("*.parquet")).unlink()
    with pytest.raises(DataError, match="gone or altered"):
        load(source=str(tmp_path))
    (tmp_path / "_SUCCESS").unlink()
    with pytest.raises(TransientError, match="not wholly published"):
        load(source=str(tmp_path))


def test_a_base_and_its_change_feed_load_back(hbase_sandbox, java, table_name, load, tmp_path):
    source, columns = f"{table_name}_source", ["d:a|string", "d:b|string"]
    java.create_table(source)
    days = [
        [(row, column, PUT, b"old") for row in (b"1", b"2", b"3", b"4") for column in (b"a", b"b")],
        [(b"1", b"a", PUT, b"new"), (b"2", b"b", DELETE_COLUMN, b""), (b"3", b"", DELETE_FAMILY, b"")],
        [(b"1", b"", DELETE_FAMILY, b""), (b"3", b"b", PUT, b"back")],
    ]
    for day, changes in enumerate(days):
        start = MONDAY + day * DAY
        java.write(source, [(row, b"d", column, start, kind, value) for row, column, kind, value in changes])
        window = Window(start=start, end=start + DAY, incremental=True) if day else Window(end=start + DAY)
        export(hbase_sandbox, source, tmp_path, columns=columns, window=window)
    load(source=str(tmp_path))
    assert values(java, table_name) == values(java, source)
    assert len(values(java, source)) == 4
