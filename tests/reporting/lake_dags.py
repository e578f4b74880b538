"""A producer, and DAGs that follow it by an asset and by sensors."""

import os

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

from airflow_provider_hbase_migrate.assets import export_asset
from airflow_provider_hbase_migrate.operators import HBaseBackupOperator, HBaseExportOperator
from airflow_provider_hbase_migrate.sensors import HBaseBackupSensor, HBaseExportSensor, HBaseTableSensor

NAME = os.environ["LAKE_NAME"]
LAKE = {"storage_conn_id": "object_storage_default"}
ORDERS, PLAN = f"s3://{NAME}/orders", {"location": f"s3://{NAME}/backups", "plan_id": "nightly"}

with DAG("rehearsal"):
    HBaseExportOperator(
        task_id="export", table=NAME, destination=ORDERS, dry_run=True, outlets=[export_asset(ORDERS)], **LAKE
    )

with DAG("producer", params={"folder": "orders"}):
    HBaseExportOperator(
        task_id="export",
        table=NAME,
        columns=["d:status|string"],
        destination=f"s3://{NAME}/{{{{ params.folder }}}}",
        partition="dt={{ macros.hbase_migrate.dateformat('yyyyMMdd', -1, timezone='Asia/Shanghai') }}",
        **LAKE,
    )
    HBaseBackupOperator(task_id="backup", tables=[NAME], **PLAN, **LAKE)
    HBaseExportOperator.partial(task_id="mapped", table=NAME, **LAKE).expand(destination=[f"s3://{NAME}/mapped"])

with DAG("consumer", schedule=[export_asset(ORDERS)]):
    event = "(triggering_asset_events.values() | first | last)"
    BashOperator(task_id="read", bash_command=f"echo 'Got {{{{ {event}.extra.location }}}}'")

with DAG("waiting", default_args={"deferrable": True, "poke_interval": 2, **LAKE}):
    HBaseTableSensor(task_id="table", table=f"{NAME}_later")
    HBaseExportSensor(task_id="window", destination=ORDERS, partition="dt=20260303")
    HBaseBackupSensor(task_id="record", **PLAN)
