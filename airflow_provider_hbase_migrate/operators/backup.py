from typing import TYPE_CHECKING

from airflow_provider_hbase_migrate.errors import TerminalError
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupSpec
from airflow_provider_hbase_migrate.operators.base import JobOperator
from airflow_provider_hbase_migrate.reporting.links import OutputLink

if TYPE_CHECKING:
    from airflow.sdk import Context

    from airflow_provider_hbase_migrate.jobs.run import Run
    from airflow_provider_hbase_migrate.jobs.spec import Report


class HBaseBackupOperator(JobOperator):
    """Backs HBase tables up into one record of a plan, and returns its `plan_id` and `record_id`.

    The record is full unless the window has a start. A retry gives the same record and skips finished key ranges.
    """

    spec = BackupSpec
    operator_extra_links = (OutputLink(),)

    def perform(self, spec: BackupSpec, run: "Run", context: "Context") -> "Report":
        try:
            return spec.execute(run)
        except BaseException as error:
            task = context["ti"]
            if spec.snapshot and not isinstance(error, TerminalError) and task.try_number > task.max_tries:
                spec.give_up(run)
            raise
