"""Move a table that is in use: copy it, follow its changes for a while, then prove that nothing is missing."""

from airflow.sdk import DAG

from airflow_provider_hbase_migrate.operators import HBaseCopyOperator, HBaseSyncOperator, HBaseVerifyOperator

with DAG(
    "copy_sync_verify",
    schedule=None,
    doc_md=__doc__,
    params={"table": "demo:orders", "target_table": "demo:orders_copy", "cu_limit": 1000, "follow_for": "30s"},
):
    tables = {
        "source_conn_id": "hbase_default",
        "target_conn_id": "hbase_thrift2",
        "table": "{{ params.table }}",
        "target_table": "{{ params.target_table }}",
        "cu_limit": "{{ params.cu_limit }}",
    }
    copy = HBaseCopyOperator(task_id="copy", **tables)
    sync = HBaseSyncOperator(
        task_id="sync", since=copy.output["started_at"], duration="{{ params.follow_for }}", **tables
    )
    # The source may still be written to, so compare what the sync has covered. It has waited for late writes already.
    HBaseVerifyOperator(task_id="verify", end_time=sync.output["watermark"], settle=0, **tables)
