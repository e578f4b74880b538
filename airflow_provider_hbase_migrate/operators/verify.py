"""The verify operator."""

from types import MappingProxyType

from airflow_provider_hbase_migrate.jobs.verify.spec import VerifySpec
from airflow_provider_hbase_migrate.operators.base import JobOperator


class HBaseVerifyOperator(JobOperator):
    """Compares two tables by digests of key ranges, fails if they differ, and repairs on request."""

    spec = VerifySpec
    task_defaults = MappingProxyType({"max_active_tis_per_dag": 1})

    def writes(self) -> bool:
        return bool(self.arguments().get("repair"))
