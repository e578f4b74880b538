"""The copy operator."""

from types import MappingProxyType

from airflow_provider_hbase_migrate.jobs.copy.spec import CopySpec
from airflow_provider_hbase_migrate.operators.base import JobOperator


class HBaseCopyOperator(JobOperator):
    """Copies a table between any two HBase connections, within the target's capacity."""

    spec = CopySpec
    task_defaults = MappingProxyType({"max_active_tis_per_dag": 1})
