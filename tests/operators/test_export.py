import threading
import time
from datetime import timedelta

import pendulum
import pytest

from airflow_provider_hbase_migrate.operators import HBaseExportOperator
from tests.jobs.export.lake import read, records
from tests.support.airflow import run_operator
from tests.support.java import PUT

HOUR = 3_600_000


def milliseconds(text):
    return pendulum.parse(text).int_timestamp * 1000


@pytest.fixture(scope="module")
def hourly(java):
    """A row for each hour of three weeks, named after its UTC time."""
    name = f"export_hourly_{time.time_ns()}"
    starts = [milliseconds(day) for day in ("2026-02-27", "2026-03-26", "2026-10-22")]
    moments = [start + hour * HOUR for start in starts for hour in range(7 * 24)]
    java.create_table(name)
    rows = [pendulum.from_timestamp(moment / 1000).format("MM-DD HH").encode() for moment in moments]
    java.write(name, [(row, b"d", b"a", moment, PUT, b"v") for row, moment in zip(rows, moments, strict=True)])
    yield name
    java.drop_table(name)


@pytest.mark.parametrize(
    ("arguments", "partition", "first", "count"),
    [
        ({"at": "2026-03-03"}, "dt=2026-03-02", "03-02 00", 24),
        ({"at": "2026-03-03 02:00", "schedule": "0 2 * * *"}, "dt=2026-03-02", "03-02 02", 24),
        ({"at": "2026-03-03", "zone": "Asia/Shanghai"}, "dt=2026-03-02", "03-01 16", 24),
        ({"at": "2026-03-30", "zone": "Europe/Berlin"}, "dt=2026-03-29", "03-28 23", 23),
        ({"at": "2026-10-26", "zone": "Europe/Berlin"}, "dt=2026-10-25", "10-24 22", 25),
        ({"at": "2026-03-03 02:00", "incremental": "day", "lag": timedelta(days=2)}, "dt=2026-02-28", "02-28 00", 24),
        ({"at": "2026-03-03", "lag": timedelta(hours=1)}, "dt=2026-03-02", "03-01 23", 24),
        ({"at": "2026-03-02 02:00", "schedule": "@hourly"}, "dt=2026-03-02/start=20260302T010000Z", "03-02 01", 1),
        ({"at": "2026-03-03", "partition": "run={{ ds_nodash }}/"}, "run=20260303", "03-02 00", 24),
        ({"at": "2026-03-03", "partition": "day=${dateformat(yyyyMMdd, -1, DAY)}"}, "day=20260302", "03-02 00", 24),
        ({"at": "2026-03-03", "incremental": False}, "", "02-27 00", 504),
    ],
)
def test_a_run_exports_its_own_window(hourly, tmp_path, arguments, partition, first, count):
    arguments = {"incremental": True} | arguments
    report = run_operator(HBaseExportOperator, table=hourly, destination=str(tmp_path), **arguments)
    rows = read(tmp_path / partition)["rowkey"].to_pylist()
    assert (report["partition"], rows[0], len(rows), report["rows"]) == (partition, first, count, count)
    assert (tmp_path / partition / "_SUCCESS").exists()


def test_a_write_in_flight_at_the_windows_end_is_exported(java, hourly, tmp_path):
    end = time.time_ns() // 10**6
    late = threading.Timer(0.7, java.write, [hourly, [(b"late", b"d", b"a", end - 1000, PUT, b"v")]])
    late.start()
    window = {"start_time": end - 60_000, "end_time": end, "settle": timedelta(seconds=3)}
    run_operator(HBaseExportOperator, table=hourly, destination=str(tmp_path), columns=["d:a|string"], **window)
    late.join()
    assert records(tmp_path) == [("late", "v")]
