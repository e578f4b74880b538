"""The arguments of pruning a backup plan."""

from datetime import timedelta
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupId
from airflow_provider_hbase_migrate.jobs.spec import Report, Spec

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.run import Run


class PruneSpec(Spec):
    """Delete a plan's old records, but none that a kept record needs."""

    location: str = Field(description="URI of the folder that holds the plans, such as s3://backups.")
    plan_id: BackupId = Field(description="Name of the plan to prune.")
    storage_conn_id: str | None = Field(None, description="Connection for the object storage.")
    keep_for: timedelta | None = Field(None, description="Keep the records that are younger than this, such as 30d.")
    keep_last: int | None = Field(None, ge=1, description="Keep this many of the newest records.")
    per_table: bool = Field(True, description="Count each table's records by themselves, and keep the newest of each.")
    dry_run: bool = Field(False, description="Report what would be deleted, but delete nothing.")

    @model_validator(mode="after")
    def _keeps_something(self) -> Self:
        if self.keep_for is None and self.keep_last is None:
            raise ConfigError("Say what to keep: keep_for, keep_last or both.")
        # A bare number means seconds, and whoever writes 30 means days.
        if self.keep_for is not None and self.keep_for < timedelta(hours=1):
            raise ConfigError(f"keep_for is {self.keep_for}, and must be an hour or more. For 30 days, write '30d'.")
        return self

    def execute(self, run: "Run") -> Report:
        from airflow_provider_hbase_migrate.jobs.prune.job import prune

        return prune(self, run)
