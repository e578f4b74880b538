"""Bulk load a folder of Parquet files into a table."""

from datetime import UTC, datetime

from airflow.sdk import DAG

from airflow_provider_hbase_migrate.operators import HBaseLoadOperator

with DAG(
    "load_parquet",
    schedule=None,
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    params={"table": "shop:products", "bucket": "lake"},
    doc_md=__doc__,
):
    HBaseLoadOperator(
        task_id="load",
        source="s3://{{ params.bucket }}/products",
        storage_conn_id="object_storage_default",
        table="{{ params.table }}",
        row_key="sku",
        columns=["d:name|string", "d:price|decimal(9,2)", "d:stock|int"],
        staging="s3://{{ params.bucket }}/staging",
    )
