"""Each night, export the orders that changed during the day before to Parquet, under dt=<that day>."""

from datetime import UTC, datetime

from airflow.sdk import DAG

from airflow_provider_hbase_migrate.operators import HBaseExportOperator

with DAG("daily_export", schedule="@daily", start_date=datetime(2025, 1, 1, tzinfo=UTC), doc_md=__doc__):
    HBaseExportOperator(
        task_id="export",
        hbase_conn_id="hbase_default",
        table="demo:orders",
        columns=["d:customer|string", "d:status|string", "d:total|decimal(19,2)"],
        destination="s3://demo/orders",
        storage_conn_id="object_storage_default",
        incremental=True,
        retries=2,
    )
