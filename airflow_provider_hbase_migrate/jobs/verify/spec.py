"""What a verification is told to do."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, model_validator

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.copy.spec import SelectionSpec

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.job import Job
    from airflow_provider_hbase_migrate.jobs.run import Run


class VerifySpec(SelectionSpec):
    """Compare two tables, and mend the target on request."""

    repair: bool = Field(False, description="Write the cells that are missing or differ.")
    delete_extra: bool = Field(False, description="With repair, also delete the cells that only the target has.")
    allow_extra: bool = Field(False, description="Report cells that only the target has, but do not fail on them.")
    report: str | None = Field(None, description="Folder URI for Parquet files that list every difference.")

    @model_validator(mode="after")
    def _deletes_only_in_a_repair(self) -> Self:
        if self.delete_extra and not self.repair:
            raise ConfigError("delete_extra changes the target, so it needs repair=True as well.")
        return self

    def job(self, run: "Run") -> "Job[Any]":
        from airflow_provider_hbase_migrate.jobs.verify.job import TableVerifyJob

        return TableVerifyJob(self, run)
