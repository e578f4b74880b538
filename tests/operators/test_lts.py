import json
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from airflow.sdk import DAG
from click.testing import CliRunner

from airflow_provider_hbase_migrate.cli import main
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.operators import lts_export_tasks
from tests.support.airflow import run_dag, run_operator
from tests.support.java import DELETE_COLUMN, PUT
from tests.support.maxcompute import MaxCompute

# 2019-10-01 15:30:00 in Shanghai.
START = 1569915000000
RANGE = '"startTs": "20190101000000", "endTs": "20200101000000", "startKey": "a", "endKey": "z"'
TYPED = '"tableMode": "wideTable", "cols":["f1:a|string", "f1:b|boolean"]'
ROW = {"rowkey": "k", "f1_a": "hi", "f1_b": True}
LAST_ROW = {"rowkey": "z", "f1_a": "end", "f1_b": None}


def kv(rowkey, version, op, family, qualifier, value):
    return locals()


ALL_CELLS = [
    kv("k", START, "Put", "cf1", "double", "3ff8000000000000"),
    kv("k", START, "Put", "cf1", "int", "00000007"),
    kv("k", START, "Put", "cf1", "string", "6869"),
    kv("k", START, "Put", "f1", "a", "6869"),
    kv("k", START, "Put", "f1", "b", "ff"),
    kv("k", START, "Put", "f1", "c", "00000007"),
    kv("z", START - 1, "Put", "f1", "a", "656e64"),
    kv("z", START, "DeleteColumn", "f1", "c", ""),
]
VENDOR_LINES = [
    (
        'hbaseTable/odpsTable {"tableMode": "wideTable", "cols":["f1:a", "f1:b", "f1:c"]}',
        [
            {"rowkey": "k", "f1_a": "6869", "f1_b": "ff", "f1_c": "00000007"},
            {"rowkey": "z", "f1_a": "656e64", "f1_b": None, "f1_c": None},
        ],
    ),
    (f"hbaseTable/odpsTable {{{TYPED}}}", [ROW, LAST_ROW]),
    (f"hbaseTable/odpsTable {{{TYPED}, {RANGE}}}", [ROW]),
    ('hbaseTable/odpsTable {"tableMode": "KVTable"}', ALL_CELLS),
    ('tablexxx {"tableMode": "KVTable"}', ALL_CELLS),
    (
        'hbaseTable/odpsTable {"tableMode": "wideTable", '
        '"cols":["cf1:string|string", "cf1:int|int", "cf1:double|double"]}',
        [{"rowkey": "k", "cf1_string": "hi", "cf1_int": 7, "cf1_double": 1.5}],
    ),
    (
        'hbaseTable {"tableMode": "wideTable", "cols":["f1:a|string", "f1:b|boolean", "f1:c|int"]}',
        [ROW | {"f1_c": 7}, LAST_ROW | {"f1_c": None}],
    ),
    (
        'table1 {"startKey": "xxx", "endKey": "zzz", "startTs": "20191001153000", "endTs": "20191001233000"}',
        ALL_CELLS[-1:],
    ),
]


@pytest.fixture(scope="module")
def namespace(hbase_sandbox, java):
    name = f"lts{datetime.now(UTC):%H%M%S%f}"
    kinds = {"Put": PUT, "DeleteColumn": DELETE_COLUMN}
    cells = [
        (
            *(c[part].encode() for part in ("rowkey", "family", "qualifier")),
            c["version"],
            kinds[c["op"]],
            bytes.fromhex(c["value"]),
        )
        for c in ALL_CELLS
    ]
    for table in ("hbaseTable", "tablexxx", "table1"):
        java.create_table(f"{name}:{table}", families={"f1": {}, "cf1": {}})
        java.write(f"{name}:{table}", cells)
    return name


@pytest.fixture
def service(monkeypatch):
    with MaxCompute() as service:
        monkeypatch.setenv("AIRFLOW_CONN_MAXCOMPUTE_DEFAULT", service.airflow_connection())
        yield service


def run_line(line, **arguments):
    return run_operator(lambda task_id: lts_export_tasks(line, timezone="Asia/Shanghai", **arguments)[0])


@pytest.mark.parametrize(("line", "records"), VENDOR_LINES)
def test_the_vendors_lines(namespace, service, tmp_path, line, records):
    run_line(f"{namespace}:{line}", destination="maxcompute://lake", storage_conn_id="maxcompute_default")
    ((name, table),) = service.tables.items()
    assert name == ("odpstable" if "/" in line else f"{namespace}_{line.split()[0].lower()}")
    assert table.records(*table.partitions) == records

    run_line(f"{namespace}:{line}", destination=str(tmp_path))
    assert [
        record for file in sorted(tmp_path.rglob("*.parquet")) for record in pq.ParquetFile(file).read().to_pylist()
    ] == records


def test_a_file_gives_a_task_for_each_line(tmp_path):
    (tmp_path / "jobs").write_text('a.b\n\nc/d {"startKey": "{{x"}\n', "utf-8-sig", newline="\r\n")
    with DAG("lts"):
        tasks = lts_export_tasks(tmp_path / "jobs", destination="s3://lake", retries=3)
        with pytest.raises(ConfigError, match="line 2 sets start_key itself"):
            lts_export_tasks(["x", 'y {"startKey": "a"}'], destination="s3://lake", start_key="b")
    assert [(task.task_id, task.destination, task.retries) for task in tasks] == [
        ("export_a_b", "s3://lake/a_b", 3),
        ("export_d", "s3://lake/d", 3),
    ]
    assert tasks[1].start_key == r"\x7B\x7Bx"


def test_command_line(namespace, tmp_path):
    (tmp_path / "jobs").write_text(f"{namespace}:table1/one\n{namespace}:tablexxx/two {{{TYPED}}}")
    arguments = ["lts", "--file", f"{tmp_path}/jobs", "--destination", f"{tmp_path}/out", "--json", "--quiet"]
    result = CliRunner().invoke(main, arguments, env={"XDG_STATE_HOME": str(tmp_path)})
    assert {target: report["records"] for target, report in json.loads(result.stdout).items()} == {"one": 8, "two": 2}


def test_example_dag(java, service):
    java.create_table("legacy:orders")
    try:
        total = java.to_bytes("decimal", "19.99")
        java.write(
            "legacy:orders", [(b"1", b"d", b"customer", START, PUT, b"Ada"), (b"1", b"d", b"total", None, PUT, total)]
        )
        run_dag("lts_to_maxcompute.py")
    finally:
        java.drop_table("legacy:orders")
    assert service.tables["legacy_orders"].records() == [
        {"rowkey": "1", "d_customer": "Ada", "d_total": Decimal("19.99")}
    ]
    assert [record["qualifier"] for record in service.tables["orders_2026"].records()] == ["total"]
