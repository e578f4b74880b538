"""Each week, prove that a backup restores: take one, bulk load it into a scratch table, and compare the two.

The region servers must be able to read the staging bucket: start the sandbox with `--s3a`.
"""

from datetime import UTC, datetime

from airflow.sdk import DAG

from airflow_provider_hbase_migrate.operators import HBaseBackupOperator, HBaseRestoreOperator, HBaseVerifyOperator

PLACE = {"location": "s3://demo/backups", "storage_conn_id": "object_storage_default"}

with DAG(
    "backup_restore_verify",
    schedule="@weekly",
    start_date=datetime(2025, 1, 1, tzinfo=UTC),
    max_active_runs=1,
    doc_md=__doc__,
):
    backup = HBaseBackupOperator(
        task_id="backup", hbase_conn_id="hbase_default", tables=["demo:orders"], plan_id="drill", **PLACE
    )
    record = {"plan_id": backup.output["plan_id"], "record_id": backup.output["record_id"]}
    restore = HBaseRestoreOperator(
        task_id="restore",
        hbase_conn_id="hbase_default",
        tables=["demo:orders/demo:orders_restored"],
        staging="s3://demo/staging",
        if_exists="replace",
        **PLACE,
        **record,
    )
    verify = HBaseVerifyOperator(
        task_id="verify",
        target_conn_id="hbase_default",
        table="demo:orders",
        target_table="demo:orders_restored",
        **PLACE,
        **record,
    )
    restore >> verify
