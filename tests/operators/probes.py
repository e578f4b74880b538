"""Operators whose jobs only report what they were given."""

from datetime import datetime, timedelta

from pydantic import Field

from airflow_provider_hbase_migrate import errors
from airflow_provider_hbase_migrate.jobs.spec import ReadSpec
from airflow_provider_hbase_migrate.operators.base import JobOperator


class ProbeSpec(ReadSpec):
    table: str = Field(description="The table.")
    tables: tuple[str, ...] = ()
    destination: str | None = None
    expression: str | None = None
    until: datetime | None = None
    keep: timedelta | None = None
    error: str | None = None
    sleep: float = 0

    def job(self, run):
        raise AssertionError("A probe has no job.")

    def execute(self, run):
        if self.error:
            raise getattr(errors, self.error)("It went wrong.")
        run.stop.sleep(self.sleep)
        return self.model_dump(mode="json") | {"key": run.key, "window": self.window.report()}


class ProbeOperator(JobOperator):
    spec = ProbeSpec
    literal_fields = ("expression",)
    task_defaults = {"max_active_tis_per_dag": 1}
