import random
import time
from contextlib import closing

import duckdb
import pytest

from airflow_provider_hbase_migrate.cells.ranges import TimeRange
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.jobs.export.feed import changed_rows
from airflow_provider_hbase_migrate.jobs.spec import Window
from tests.cells.histories import raw_cells, tuples
from tests.jobs.export.lake import DAY, MONDAY, TUESDAY, WEDNESDAY, day, records
from tests.support.java import DELETE_COLUMN, DELETE_FAMILY, PUT
from tests.support.jobs import make_run

COLUMNS = ["d:a|string", "d:b|string"]


@pytest.fixture(scope="module")
def week(new_table):
    cells = [(row, b"d", name, MONDAY, PUT, b"monday") for row in (b"r", b"s", b"t") for name in (b"a", b"b")]
    cells += [
        (b"r", b"d", b"b", TUESDAY + 1, PUT, b"tuesday"),
        (b"s", b"d", b"a", TUESDAY + 2, DELETE_COLUMN, b""),
        (b"t", b"d", b"other", TUESDAY + 3, PUT, b"not chosen"),
        (b"r", b"d", b"", WEDNESDAY + 4, DELETE_FAMILY, b""),
    ]
    return new_table(cells, families={"d": {"VERSIONS": 5, "KEEP_DELETED_CELLS": "TRUE"}})


@pytest.mark.parametrize("connection", ["hbase_default", "hbase_thrift2"])
def test_changed_rows_come_whole_as_of_the_windows_end(export, lake, week, connection):
    for start in (TUESDAY, WEDNESDAY):
        export(week, columns=COLUMNS, window=day(start), hbase_conn_id=connection)
    assert records(lake / "dt=2026-03-03") == [
        ("r", "monday", "tuesday", TUESDAY + 1, False),
        ("s", None, "monday", TUESDAY + 2, False),
    ]
    assert records(lake / "dt=2026-03-04") == [("r", None, None, WEDNESDAY + 4, True)]


@pytest.mark.parametrize(
    ("incremental", "whole", "first"),
    [
        (False, None, ("r", None, "tuesday")),
        (True, False, ("r", None, "tuesday")),
        (False, True, ("r", "monday", "tuesday", TUESDAY + 1, False)),
    ],
)
def test_whole_rows_overrides_either_default(export, lake, week, incremental, whole, first):
    export(week, columns=COLUMNS, window=day(TUESDAY, incremental), whole_rows=whole)
    assert records(lake)[0] == first


@pytest.mark.parametrize(("start", "looked_up"), [(MONDAY, []), (TUESDAY, [(b"r", b"s")]), (WEDNESDAY, [])])
def test_only_incomplete_rows_are_read_again(hbase_sandbox, week, start, looked_up):
    scans = []
    with make_run(hbase_sandbox) as run:
        cluster = run.cluster("hbase_default")

        def read(scan):
            scans.append(scan)
            return cluster.scan(scan)

        window = Scan(week, times=TimeRange(start, start + DAY), columns=((b"d", b"a"), (b"d", b"b")), raw=True)
        with closing(changed_rows(read, window, cluster.describe(week).families, start + DAY, 10**6)) as blocks:
            assert tuples(blocks)
    assert [scan.rows for scan in scans[1:]] == looked_up


def test_a_first_load_and_the_days_after_it_share_a_dataset(export, lake, week):
    export(week, columns=COLUMNS, window=Window(end=TUESDAY), whole_rows=True, partition="dt=2026-03-01")
    for start in (TUESDAY, WEDNESDAY):
        assert export(week, columns=COLUMNS, window=day(start))["missing_windows"] == []
    query = f"""
        select * exclude (dt, _version, _deleted) from '{lake}/**/*.parquet'
        qualify row_number() over (partition by rowkey order by _version desc) = 1 and not _deleted
    """
    assert sorted(duckdb.sql(query).fetchall()) == [("s", None, "monday"), ("t", "monday", "monday")]


def test_expired_cells_do_not_come_back(export, lake, new_table):
    now = time.time_ns() // 10**6
    cells = [(b"r", b"d", b"a", now - 3 * DAY, PUT, b"expired"), (b"r", b"d", b"b", now - 600_000, PUT, b"new")]
    table = new_table(cells, families={"d": {"TTL": 86400}})
    export(table, columns=COLUMNS, window=Window(start=now - 900_000, end=now - 300_000, incremental=True))
    assert records(lake) == [("r", None, "new", now - 600_000, False)]


@pytest.mark.parametrize(
    ("seed", "family"),
    [(1, {"VERSIONS": 20, "KEEP_DELETED_CELLS": "TRUE"}), (2, {"VERSIONS": 1}), (3, {"VERSIONS": 2})],
)
def test_applying_the_partitions_in_order_gives_the_table(java, export, lake, new_table, seed, family):
    rng = random.Random(seed)
    cells = [
        (
            b"%02d" % batch + row,
            family_name,
            qualifier,
            MONDAY + timestamp // 3000 * DAY + timestamp % 3000,
            kind,
            value,
        )
        for batch in range(60)
        for row, family_name, qualifier, timestamp, kind, value in raw_cells(rng, rng.choice([10, 100]), batch / 90)
    ]
    table = new_table([], families=dict.fromkeys(("d", "dd", "e"), family), splits=[b"20", b"40"])
    chosen, applied, deletions = [(b"d", b"name"), (b"d", b""), (b"e", b"d")], {}, 0

    def visible_at(end):
        values = {c[:3]: c[5] for c in java.scan(table, versions=1, time_range=(0, end)) if c[1:3] in chosen}
        return {row: [values.get((row, *column)) for column in chosen] for row, _, _ in values}

    for start in range(MONDAY, MONDAY + 4 * DAY, DAY):
        today = sorted((cell for cell in cells if start <= cell[3] < start + DAY), key=lambda cell: cell[3:5])
        java.write(table, today)
        arguments = {"columns": ["d:name", "d:", "e:d"], "key_type": "binary", "value_type": "binary"}
        report = export(table, window=day(start), **arguments)
        for row, *values, version, deleted in records(lake / report["partition"]):
            assert start <= version < start + DAY
            deletions += deleted
            applied[row] = None if deleted else values
        assert {row: values for row, values in applied.items() if values} == visible_at(start + DAY)
        if start == TUESDAY:
            java.flush(table)
    assert deletions > 10
