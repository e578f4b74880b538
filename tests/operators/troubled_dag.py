"""Exports that go wrong, for the tests under a real scheduler."""

import os
from datetime import timedelta

from airflow.sdk import DAG

from airflow_provider_hbase_migrate.operators import HBaseExportOperator


def log_pid(context):
    context["task"].log.info("Process %d.", os.getpid())


def log_secrets(context):
    import logging

    from airflow_provider_hbase_migrate.hooks.connections import find_connection

    connection = find_connection("lake")
    logging.getLogger("careless").warning("Leak: %s %s", connection.password, connection.extra["aws_session_token"])


defaults = {
    "table": "{{ params.table }}",
    "destination": "s3://{{ params.bucket }}/{{ task.task_id }}",
    "storage_conn_id": "object_storage_default",
}
with DAG("troubled", params={"table": "", "bucket": ""}, default_args=defaults):
    HBaseExportOperator(task_id="killed", read_rows_per_second=1, on_execute_callback=log_pid)
    HBaseExportOperator(task_id="timed_out", read_rows_per_second=1, execution_timeout=timedelta(seconds=6))
    HBaseExportOperator(task_id="no_table", table="shpo:orders", retries=3)
    HBaseExportOperator(task_id="wrong_secret", storage_conn_id="lake", retries=3, on_execute_callback=log_secrets)
