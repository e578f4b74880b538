"""The arguments of a backup."""

import re
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from airflow_provider_hbase_migrate.errors import ConfigError, TerminalError
from airflow_provider_hbase_migrate.hbase.schema import TableName
from airflow_provider_hbase_migrate.jobs.spec import ReadSpec, Report

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.backup.job import BackupJob
    from airflow_provider_hbase_migrate.jobs.run import Run

ID_PATTERN = re.compile(r"[^\W_][\w.-]{0,79}")


def _checked_id(text: str) -> str:
    if not ID_PATTERN.fullmatch(text.strip()):
        raise ConfigError(
            f"{text!r} cannot be a plan or record ID. Use up to 80 letters, digits, '_', '.' and '-', "
            "beginning with a letter or digit."
        )
    return text.strip()


def table_list(tables: Any) -> Any:
    """A list, or text with one name a line. No name holds a comma, so commas separate too."""
    items = [tables] if isinstance(tables, str) else tables
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        return tables
    return [name for item in items for name in map(str.strip, re.split("[\r\n,\ufeff]", item)) if name]


def _each_once(tables: tuple[str, ...]) -> tuple[str, ...]:
    if not tables:
        raise ConfigError("tables is empty. Name at least one, as 'table' or 'namespace:table'.")
    return tuple(dict.fromkeys(tables))


BackupId = Annotated[str, AfterValidator(_checked_id)]
"""Of a plan or a record. It names a folder."""


class BackupSpec(ReadSpec):
    """Back tables up into one record of a plan."""

    hbase_conn_id: str = Field("hbase_default", description="Connection of the HBase cluster.")
    tables: Annotated[tuple[TableName, ...], BeforeValidator(table_list), AfterValidator(_each_once)] = Field(
        description="Tables to back up, each as 'table' or 'namespace:table'."
    )
    location: str = Field(description="URI of the folder that holds the plans, such as s3://backups.")
    plan_id: BackupId = Field(description="Name of the plan that the record joins.")
    snapshot: bool = Field(False, description="Read a clone of a snapshot, so that writes meanwhile are not seen.")

    def tuning(self) -> set[str]:
        return super().tuning() | {"accept_loss"}

    def job(self, run: "Run") -> "BackupJob":
        from airflow_provider_hbase_migrate.jobs.backup.job import BackupJob

        return BackupJob(self, run)

    def execute(self, run: "Run") -> Report:
        try:
            return super().execute(run)
        except TerminalError:
            self.give_up(run)
            raise

    def give_up(self, run: "Run") -> None:
        """No retry will continue `run`, so its snapshots must not stay on the cluster."""
        if self.snapshot and not self.dry_run:
            from airflow_provider_hbase_migrate.jobs.backup.job import abandon

            abandon(self, run)
