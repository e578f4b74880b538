from airflow_provider_hbase_migrate.jobs.prune.spec import PruneSpec
from airflow_provider_hbase_migrate.operators.base import JobOperator


class HBaseBackupPruneOperator(JobOperator):
    """Deletes a backup plan's old records, by age or count. It keeps every record that a kept one needs."""

    spec = PruneSpec

    def writes(self) -> bool:
        return False
