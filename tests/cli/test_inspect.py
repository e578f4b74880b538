import json
import random
import time

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from airflow_provider_hbase_migrate.cells.arrays import binary_from
from airflow_provider_hbase_migrate.cells.columns import ValueType
from airflow_provider_hbase_migrate.cells.types import decode
from airflow_provider_hbase_migrate.cli import main
from airflow_provider_hbase_migrate.jobs.inspect.types import likely_type
from airflow_provider_hbase_migrate.operators import HBaseExportOperator
from tests.support.airflow import run_operator
from tests.support.java import PUT

TYPED = {
    "short": ("short", ["7", "-300"]),
    "int": ("int", ["7", "-300000"]),
    "long": ("long", ["1767225600000", "-1"]),
    "float": ("float", ["0", "-2.5"]),
    "double": ("double", ["19.99", "1e6"]),
    "boolean": ("boolean", ["true", "false"]),
    "decimal": ("decimal(38,3)", ["19.99", "-123456.789"]),
}
PLAIN = {
    b"Name": ("string", ["Zoë".encode(), b""]),
    b"name": ("string", [b"007", b"1"]),
    b"count": ("text(long)", [b"1234", b"-5"]),
    b"a b|\xff": ("hex", [b"\xff\x00\x01", b"\x00"]),
}


def invoke(*arguments):
    return CliRunner().invoke(main, arguments)


def test_the_suggested_columns_export_the_table(java, table_name, tmp_path):
    now = int(time.time() * 1000)
    columns = PLAIN | {
        name.encode(): (kind, [java.to_bytes(name, text) for text in texts]) for name, (kind, texts) in TYPED.items()
    }
    cells = [
        (row, b"d", qualifier, now, PUT, value)
        for qualifier, (_, values) in columns.items()
        for row, value in zip((b"a", b"z"), values, strict=True)
    ]
    cells.append((b"z", b"old", b"q", 123456789, PUT, b"x" * 500))
    java.create_table(table_name, {"d": {"TTL": 86400, "VERSIONS": 3}, "old": {}}, splits=[b"m"])
    java.write(table_name, cells)

    report = json.loads(invoke("inspect", table_name, "--json").stdout)
    assert [column["type"] for column in report["columns"][:-1]] == [columns[name][0] for name in sorted(columns)]
    assert report["billed_bytes"] == sum(24 + len(b"".join(cell[:3]) + cell[5]) for cell in cells)
    assert (report["regions"], report["estimated_rows"], report["widest_row"]["key"]) == (2, 2, "z")
    assert (report["timestamps"]["not_clock_times"], report["timestamps"]["example"]) == (1, 123456789)
    assert [family["backfill_from"] is None for family in report["families"]] == [False, True]
    assert not json.loads(invoke("inspect", table_name, "--json", "--rows", "1").stdout)["sample"]["whole_table"]

    pasted = {}
    exec("columns=" + invoke("inspect", table_name).stdout.split("columns=")[1], pasted)
    run_operator(HBaseExportOperator, table=table_name, destination=str(tmp_path), columns=pasted["columns"])
    exported = pq.read_table(tmp_path).sort_by("rowkey")
    assert exported["d_count"].to_pylist() == [1234, -5]
    assert exported["d_name_"].to_pylist() == ["007", "1"]


def test_an_empty_and_a_missing_table(java, table_name):
    java.create_table(table_name)
    assert "0 rows, 0 cells: all" in invoke("inspect", table_name).stdout
    missing = invoke("inspect", table_name + "x")
    assert missing.exit_code == 3
    assert f"Did you mean {table_name}?" in missing.stderr


@pytest.mark.parametrize("seed", range(3))
def test_every_sampled_value_fits_the_suggested_type(seed):
    rng = random.Random(seed)
    for _ in range(300):
        alphabet, width = rng.choice([b"019", b"-.019", b"\0\0\0\2\xff", b"a\xc3\xa9"]), rng.randrange(22)
        values = [bytes(rng.choices(alphabet, k=rng.choice([width, width, width + 1]))) for _ in range(2)]
        assert decode(binary_from(values), ValueType.parse(likely_type(values))).null_count == 0


def test_an_error_is_json_on_request(hbase_sandbox):
    result = CliRunner().invoke(main, ["inspect", "no_such_table", "--json"])
    assert (result.exit_code, json.loads(result.stdout)["kind"]) == (3, "NotFoundError")
