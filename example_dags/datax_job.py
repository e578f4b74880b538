"""Each day, run a DataX job file that copies the orders of the day before to another table."""

from datetime import UTC, datetime
from pathlib import Path

from airflow.sdk import DAG

from airflow_provider_hbase_migrate.operators import DataXJobOperator

with DAG(
    "datax_job",
    schedule="@daily",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    params={
        "job_file": str(Path(__file__).parent / "datax/orders.json"),
        "source": "shop:orders",
        "target": "shop:order_states",
    },
    doc_md=__doc__,
):
    DataXJobOperator(
        task_id="copy_orders",
        job_file="{{ params.job_file }}",
        variables={
            "day": "{{ macros.ds_add(ds, -1) }}",
            "source": "{{ params.source }}",
            "target": "{{ params.target }}",
        },
        reader_conn_id="hbase_default",
        writer_conn_id="hbase_default",
    )
