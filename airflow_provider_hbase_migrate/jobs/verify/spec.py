"""What a verification is told to do."""

from typing import TYPE_CHECKING, Any, Self

from pydantic import AwareDatetime, Field, model_validator

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupId
from airflow_provider_hbase_migrate.jobs.copy.spec import SelectionSpec

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.job import Job
    from airflow_provider_hbase_migrate.jobs.run import Run


class VerifySpec(SelectionSpec):
    """Compare a table with another, or with a backup, and mend it on request."""

    source_conn_id: str = Field("", description="HBase connection to read from, unless the source is a backup.")
    location: str | None = Field(None, description="To compare with a backup: URI of the folder that holds the plans.")
    plan_id: BackupId | None = Field(None, description="The backup plan.")
    record_id: BackupId | None = Field(None, description="The backup record (default: the latest).")
    point_in_time: AwareDatetime | None = Field(None, description="Take the backup's cells with earlier timestamps.")
    repair: bool = Field(False, description="Write the cells that are missing or differ.")
    delete_extra: bool = Field(False, description="With repair, also delete the cells that only the target has.")
    allow_extra: bool = Field(False, description="Report cells that only the target has, but do not fail on them.")
    report: str | None = Field(None, description="Folder URI for Parquet files that list every difference.")

    @model_validator(mode="after")
    def _deletes_only_in_a_repair(self) -> Self:
        if self.delete_extra and not self.repair:
            raise ConfigError("delete_extra changes the target, so it needs repair=True as well.")
        return self

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        backup = (self.location, self.plan_id, self.record_id, self.point_in_time)
        if any(backup) if self.source_conn_id else not (self.location and self.plan_id):
            raise ConfigError("Give either source_conn_id, or the location and plan_id of a backup.")
        if self.location and (self.window.bounded or self.columns or self.mapping or self.timestamp is not None):
            raise ConfigError(
                "A backup is compared by keys, families and versions. Leave out the window, columns, mapping and "
                "timestamp; point_in_time chooses an earlier state."
            )
        return self

    def job(self, run: "Run") -> "Job[Any]":
        if self.location:
            from airflow_provider_hbase_migrate.jobs.restore.verify import BackupVerifyJob

            return BackupVerifyJob(self, run)
        from airflow_provider_hbase_migrate.jobs.verify.job import TableVerifyJob

        return TableVerifyJob(self, run)
