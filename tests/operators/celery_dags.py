"""Sharded jobs that are slow enough to watch. They get their table and bucket from Variables."""

from datetime import UTC, datetime, timedelta

from airflow.sdk import DAG

from airflow_provider_hbase_migrate.operators import HBaseCopyOperator, HBaseExportOperator, HBaseShardedTaskGroup

DEFAULTS = {
    "table": "{{ var.value.name }}",
    "storage_conn_id": "object_storage_default",
    "retries": 1,
    "retry_delay": timedelta(0),
}

with DAG("export", default_args=DEFAULTS):
    HBaseShardedTaskGroup(
        "job",
        operator=HBaseExportOperator,
        shards=4,
        channels=2,
        destination="s3://{{ var.value.name }}/export",
        read_rows_per_second=40,
    )

with DAG("copy", schedule="@daily", start_date=datetime(2026, 1, 1, tzinfo=UTC), default_args=DEFAULTS):
    HBaseShardedTaskGroup(
        "job",
        operator=HBaseCopyOperator,
        shards=2,
        source_conn_id="hbase_default",
        target_conn_id="serverless",
        target_table="{{ var.value.name }}_{{ ds_nodash }}",
        checkpoint="s3://{{ var.value.name }}/checkpoints",
        cu_limit=100,
    )
