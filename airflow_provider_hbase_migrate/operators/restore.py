from types import MappingProxyType

from airflow_provider_hbase_migrate.jobs.restore.spec import RestoreSpec
from airflow_provider_hbase_migrate.operators.base import JobOperator


class HBaseRestoreOperator(JobOperator):
    """Restores tables from a backup: by bulk load if `staging` is given, else through the throttled API.

    The backup is checked before the target is touched, and each key range is read back once it is written.
    """

    spec = RestoreSpec
    task_defaults = MappingProxyType({"max_active_tis_per_dag": 1})
