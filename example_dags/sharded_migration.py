"""Move a large table to another cluster through a backup, with every step spread over Airflow's workers."""

from airflow.sdk import DAG

from airflow_provider_hbase_migrate.operators import (
    HBaseBackupOperator,
    HBaseRestoreOperator,
    HBaseShardedTaskGroup,
    HBaseVerifyOperator,
)

BACKUP = {"location": "s3://{{ params.bucket }}/backups", "plan_id": "migration"}
CHECKPOINT = "s3://{{ params.bucket }}/checkpoints"
SHARDS = 2

with DAG(
    "sharded_migration",
    params={
        "source": "hbase_default",
        "target": "hbase_default",
        "table": "demo:orders",
        "target_table": "demo:orders_moved",
        "bucket": "demo",
    },
    default_args={"storage_conn_id": "object_storage_default", "retries": 2},
    doc_md=__doc__,
):
    backup = HBaseShardedTaskGroup(
        "backup",
        operator=HBaseBackupOperator,
        shards=SHARDS,
        hbase_conn_id="{{ params.source }}",
        tables=["{{ params.table }}"],
        snapshot=True,
        **BACKUP,
    )
    restore = HBaseShardedTaskGroup(
        "restore",
        operator=HBaseRestoreOperator,
        shards=SHARDS,
        hbase_conn_id="{{ params.target }}",
        tables=["{{ params.table }}/{{ params.target_table }}"],
        record_id=backup.output["record_id"],
        staging="s3://{{ params.bucket }}/staging",
        checkpoint=CHECKPOINT,
        **BACKUP,
    )
    verify = HBaseShardedTaskGroup(
        "verify",
        operator=HBaseVerifyOperator,
        shards=SHARDS,
        source_conn_id="{{ params.source }}",
        target_conn_id="{{ params.target }}",
        table="{{ params.table }}",
        target_table="{{ params.target_table }}",
        checkpoint=CHECKPOINT,
    )
    restore >> verify
