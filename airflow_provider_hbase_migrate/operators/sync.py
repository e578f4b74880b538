"""The sync operator."""

from types import MappingProxyType

from airflow_provider_hbase_migrate.jobs.sync.spec import SyncSpec
from airflow_provider_hbase_migrate.operators.base import JobOperator


class HBaseSyncOperator(JobOperator):
    """Keeps a copy current until a given time, then reconciles it with its source."""

    spec = SyncSpec
    task_defaults = MappingProxyType({"max_active_tis_per_dag": 1})
