"""Reruns, retries and backfills, through the whole job."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from airflow_provider_hbase_migrate.errors import ConfigError, ConflictError, LossError, TransientError
from airflow_provider_hbase_migrate.jobs.export.job import ExportJob
from airflow_provider_hbase_migrate.jobs.spec import Window
from tests.jobs.export.lake import DAY, MONDAY, TUESDAY, WEDNESDAY, day, records
from tests.support.java import PUT

ROWS = "abghmnostz"
KILLED_EXPORT = """
import importlib, json, os, signal, sys
from airflow_provider_hbase_migrate.jobs.export.spec import ExportSpec
from airflow_provider_hbase_migrate.sandbox import Sandbox
from tests.support.jobs import make_run

directory, key, (module, owner, method, calls), arguments = json.loads(sys.argv[1])
owner = getattr(importlib.import_module("airflow_provider_hbase_migrate." + module), owner)
original, allowed = getattr(owner, method), iter(range(calls))
def dying(*given):
    if ".parquet" in repr(given) and next(allowed, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)
    return original(*given)
setattr(owner, method, dying)
ExportSpec.parse(**arguments).execute(make_run(Sandbox.attach(directory), key=key))
"""


def puts(rows, timestamp, value=b"v"):
    return [(row.encode(), b"d", b"a", timestamp, PUT, value) for row in rows]


def keys(folder):
    return "".join(record[0] for record in records(folder))


@pytest.fixture(scope="module")
def table(new_table):
    cells = [cell for start in (MONDAY, TUESDAY, WEDNESDAY) for cell in puts(ROWS, start)]
    return new_table(cells, families={"d": {"VERSIONS": 3}}, splits=[b"g", b"n", b"t"])


@pytest.fixture
def killed_export(hbase_sandbox, lake):
    """An export in a process of its own, which gets SIGKILL after so many calls of a method on data files."""

    def run(table, key, at, window, **arguments):
        arguments = {"table": table, "destination": str(lake), "window": window.model_dump(mode="json")} | arguments
        command = [sys.executable, "-c", KILLED_EXPORT, json.dumps([str(hbase_sandbox.directory), key, at, arguments])]
        assert subprocess.run(command, cwd=Path(__file__).parents[3]).returncode == -9

    return run


@pytest.fixture
def reads(monkeypatch):
    """Lists the start keys that are read, and fails at those in `failing`."""

    class Reads(list):
        failing = ()

    seen, read = Reads(), ExportJob.read

    def reading(job, part):
        if part.keys.start in seen.failing:
            raise TransientError("The network is down.")
        seen.append(part.keys.start)
        return read(job, part)

    monkeypatch.setattr(ExportJob, "read", reading)
    return seen


def test_a_rerun_replaces_its_partition(export, lake, table):
    for channels in (1, 4):
        report = export(table, window=day(MONDAY), channels=channels)
        assert keys(lake) == ROWS
        assert (lake / "dt=2026-03-02/_SUCCESS").exists()
    assert json.loads(json.dumps(report)) == report
    assert report["window"] == {"start": "2026-03-02T00:00:00Z", "end": "2026-03-03T00:00:00Z"}
    assert (report["rows"], report["cells"], report["records"], report["bad_values"]) == (10, 10, 10, 0)


def test_a_failed_rerun_leaves_the_old_rows_and_its_retry_skips_finished_ranges(java, export, lake, new_table, reads):
    table = new_table(puts(ROWS, MONDAY), splits=[b"g", b"n", b"t"])
    export(table, window=day(MONDAY))
    java.write(table, puts("cy", MONDAY))
    reads.clear()
    reads.failing = [b"n"]
    with pytest.raises(TransientError):
        export(table, key="run", window=day(MONDAY), channels=1)
    assert keys(lake) == ROWS
    assert (lake / "dt=2026-03-02/_SUCCESS").exists()
    assert b"" in reads

    reads.failing = []
    assert export(table, key="run", window=day(MONDAY))["rows"] == 12
    assert keys(lake) == "abcghmnostyz"
    assert len(reads) == len(set(reads))


def test_killed_in_the_middle_of_the_commit(export, killed_export, lake, table, reads):
    export(table, window=day(MONDAY))
    reads.clear()
    killed_export(table, "run", ["storage.local", "LocalFolder", "complete", 1], day(MONDAY))
    assert not (lake / "dt=2026-03-02/_SUCCESS").exists()
    assert export(table, key="run", window=day(MONDAY))["rows"] == 10
    assert (lake / "dt=2026-03-02/_SUCCESS").exists()
    assert keys(lake) == ROWS
    assert not reads


def test_three_days_backfill_at_once_and_one_is_killed(hbase_sandbox, export, killed_export, bucket, table):
    place = {"destination": f"s3://{bucket}/orders", "storage_conn_id": "object_storage_default"}
    at = ["jobs.export.job", "ExportJob", "commit", 0]
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(export, table, window=day(start), **place) for start in (MONDAY, WEDNESDAY)]
        killed_export(table, "run", at, day(TUESDAY), **place)
    assert [run.result()["records"] for run in runs] == [10, 10]

    def visible():
        names = [item["Key"] for item in hbase_sandbox.s3_client().list_objects_v2(Bucket=bucket)["Contents"]]
        return {name.split("/")[1] for name in names if name.endswith((".parquet", "_SUCCESS"))}

    assert visible() == {"dt=2026-03-02", "dt=2026-03-04"}
    gap = {"start": "2026-03-03T00:00:00Z", "end": "2026-03-04T00:00:00Z"}
    assert export(table, window=day(WEDNESDAY), **place)["missing_windows"] == [gap]
    assert export(table, key="run", window=day(TUESDAY), **place)["records"] == 10
    assert len(visible()) == 3


@pytest.mark.parametrize(
    "change",
    [
        {"mode": "kv"},
        {"columns": ["d:a|string"]},
        {"columns": ["d:a|binary"]},
        {"key_type": "hex"},
        {"window": Window(start=MONDAY + 3_600_000, end=TUESDAY + 3_600_000, incremental=True)},
    ],
)
def test_another_mode_type_or_window_needs_replace(export, lake, table, change):
    arguments = {"columns": ["d:a"], "window": day(MONDAY)}
    export(table, **arguments)
    before = records(lake)
    with pytest.raises(ConflictError, match="replace=True"):
        export(table, **arguments | change)
    assert records(lake) == before
    export(table, replace=True, **arguments | change)
    assert len(records(lake)) == 10
    assert records(lake) != before


@pytest.mark.parametrize("window", [day(MONDAY), Window()], ids=["day", "whole"])
@pytest.mark.parametrize(
    ("change", "message"), [({"start_key": "n"}, "for the keys"), ({"columns": ["d:b"]}, "none of which")]
)
def test_another_part_of_the_table_does_not_replace_a_partition(export, lake, table, window, change, message):
    arguments = {"columns": ["d:a"], "window": window}
    export(table, **arguments)
    with pytest.raises(ConflictError, match=message):
        export(table, **arguments | change)
    assert keys(lake) == ROWS


def test_parts_of_rows_do_not_join_a_change_feed(export, lake, table):
    export(table, columns=["d:a"], window=day(MONDAY))
    by_hand = {"columns": ["d:a"], "window": day(TUESDAY, incremental=False)}
    with pytest.raises(ConflictError, match="whole_rows=True"):
        export(table, **by_hand)
    export(table, **by_hand, whole_rows=True)
    export(table, **by_hand, replace=True)
    assert export(table, **by_hand)["records"] == 10


def test_columns_may_be_added(export, lake, table):
    export(table, columns=["d:a"], window=day(MONDAY))
    export(table, columns=["d:a", "d:b"], window=day(TUESDAY))
    assert records(lake / "dt=2026-03-03")[0] == ("a", "76", None, TUESDAY, False)


def test_a_second_table_is_refused(export, lake, table, new_table):
    export(table, window=day(MONDAY))
    with pytest.raises(ConflictError, match=table):
        export(new_table(puts("x", TUESDAY)), window=day(TUESDAY))
    assert keys(lake) == ROWS


def test_a_poorer_rerun_does_not_replace_monday(java, export, tmp_path, new_table):
    table = new_table([*puts("ab", MONDAY), *((b"b", b"d", name, MONDAY, PUT, b"v") for name in (b"x", b"y"))])
    modes = {"kv": {}, "wide": {"columns": ["d:a"]}}
    for name, arguments in modes.items():
        arguments |= {"destination": str(tmp_path / name), "window": day(MONDAY)}
        export(table, **arguments)
    java.write(table, puts("a", TUESDAY))
    java.major_compact(table)
    with pytest.raises(LossError, match="2 rows"):  # although the added columns make it more cells
        export(table, **modes["wide"] | {"columns": ["d:a", "d:x", "d:y"]})
    for name, arguments in modes.items():
        with pytest.raises(LossError, match="accept_loss"):
            export(table, **arguments)
        assert set(keys(tmp_path / name)) == {"a", "b"}
        export(table, accept_loss=True, **arguments)
        assert set(keys(tmp_path / name)) == {"b"}


def test_a_window_past_the_ttl_is_a_loss(export, lake, new_table):
    now = time.time_ns() // 10**6
    table = new_table(puts("a", now - 600_000), families={"d": {"TTL": 3600}})
    window = Window(start=now - DAY, end=now - 300_000)
    with pytest.raises(LossError, match="TTL"):
        export(table, window=window)
    export(table, window=window, accept_loss=True)
    assert keys(lake) == "a"


def test_timestamps_that_are_no_clock_times_are_an_error_not_an_empty_day(export, lake, new_table):
    with pytest.raises(ConfigError, match="123456789"):
        export(new_table(puts("ab", 123456789)), window=day(MONDAY))
    assert not list(lake.rglob("_SUCCESS"))


@pytest.mark.parametrize("partition", ["../elsewhere", "_hbase_migrate"])
def test_a_partition_stays_among_the_data(export, tmp_path, table, partition):
    with pytest.raises(ConfigError):
        export(table, partition=partition)
    assert not list(tmp_path.iterdir())
