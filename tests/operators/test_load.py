import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider_hbase_migrate.operators import HBaseLoadOperator
from tests.support.airflow import run_dag, run_operator

ROWS = [{"id": "a", "v": "{{ ds }}\n"}, {"id": "b", "v": "${timestamp()}"}]
FROM_A_TASK = """
from airflow.sdk import DAG, task
from airflow_provider_hbase_migrate.operators import HBaseLoadOperator

with DAG("rows_from_a_task"):
    rows = task(lambda: {rows}, task_id="rows")()
    HBaseLoadOperator(task_id="load", rows=rows, table="{table}", row_key="id", family="d")
"""


def stored(java, table):
    return [{"id": cell[0].decode(), "v": cell[5].decode()} for cell in java.scan(table)]


@pytest.mark.parametrize(
    "rows", [ROWS, lambda: iter(ROWS), pa.Table.from_pylist(ROWS).to_reader(1)], ids=["list", "function", "reader"]
)
def test_rows_are_data_and_never_templates(java, table_name, rows):
    report = run_operator(HBaseLoadOperator, rows=rows, table=table_name, row_key="id", family="d", at="2026-03-03")
    assert (report["rows"], stored(java, table_name)) == (2, ROWS)


def test_rows_from_another_task(java, table_name, tmp_path):
    (tmp_path / "rows_from_a_task.py").write_text(FROM_A_TASK.format(rows=ROWS, table=table_name))
    run_dag(tmp_path / "rows_from_a_task.py")
    assert stored(java, table_name) == ROWS


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({}, "needs something to read"), ({"rows": ROWS, "source": "/a"}, "not both"), ({"rows": ROWS}, "row_key")],
)
def test_wrong_arguments(arguments, message):
    with pytest.raises(AirflowFailException, match=message):
        run_operator(HBaseLoadOperator, table="t", **arguments)


def test_the_serverless_limit_holds(serverless, java, table_name, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_SERVERLESS", json.dumps(serverless.airflow_connection()))
    rows = [{"id": str(number), "v": "x"} for number in range(500)]
    run_operator(
        HBaseLoadOperator,
        hbase_conn_id="serverless",
        cu_limit=300,
        rows=rows,
        table=table_name,
        row_key="id",
        family="d",
    )
    assert len(java.scan(table_name)) == 500
    assert 0 < serverless.busiest_second() <= 330


def test_example_dag(hbase_sandbox, java, table_name, bucket):
    file = io.BytesIO()
    pq.write_table(pa.table({"sku": ["x1"], "name": ["Mug"], "price": [4.5], "stock": [3]}), file)
    hbase_sandbox.s3_client().put_object(Bucket=bucket, Key="products/a.parquet", Body=file.getvalue())
    assert run_dag("load_parquet.py", conf={"table": table_name, "bucket": bucket})["load"]["path"] == "bulk"
    assert {cell[2]: cell[5] for cell in java.scan(table_name)} == {
        b"name": b"Mug",
        b"price": java.to_bytes("decimal", "4.50"),
        b"stock": java.to_bytes("int", "3"),
    }
