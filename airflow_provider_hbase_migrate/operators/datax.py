from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from airflow_provider_hbase_migrate.hooks.sources.datax import DataXSpec
from airflow_provider_hbase_migrate.operators.base import JobOperator

if TYPE_CHECKING:
    from airflow.sdk import Context

    from airflow_provider_hbase_migrate.jobs.run import Run
    from airflow_provider_hbase_migrate.jobs.spec import Report


class DataXJobOperator(JobOperator):
    """Runs a DataX job file that writes to HBase, without DataX. A relative path starts at the DAG's folder.

    The file is read only when the task runs, and is no template, so its passwords stay out of Airflow's database.
    """

    spec = DataXSpec
    task_defaults: ClassVar[Mapping[str, Any]] = {"max_active_tis_per_dag": 1}

    def arguments(self) -> dict[str, Any]:
        arguments = super().arguments()
        if isinstance(path := arguments["job_file"], str | PathLike):
            arguments["job_file"] = fspath(Path(self.dag.folder, path))
        return arguments

    def perform(self, spec: DataXSpec, run: "Run", context: "Context") -> "Report":
        from airflow.sdk.log import mask_secret

        file = spec.read_file()
        for password in file.passwords:
            mask_secret(password)
        return spec.execute_file(file, run)
