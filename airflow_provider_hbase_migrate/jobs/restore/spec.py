"""The arguments of a restore."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field, model_validator

from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.hbase.schema import table_name
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupId, table_list
from airflow_provider_hbase_migrate.jobs.spec import KeyedSpec
from airflow_provider_hbase_migrate.jobs.writing.spec import WriteSpec

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.job import Job
    from airflow_provider_hbase_migrate.jobs.run import Run


def _routes(lines: tuple[str, ...]) -> tuple[str, ...]:
    """Each as 'source/target'."""
    if not lines:
        raise ConfigError("tables is empty. Name at least one, or leave it out to restore every table of the record.")
    routes = []
    for line in lines:
        names = line.split("/")
        if len(names) > 2:
            raise ConfigError(f"{line!r} has more than two names. Write 'namespace:table' or 'old_name/new_name'.")
        routes.append((table_name(names[0]), table_name(names[-1])))
    target, count = Counter(target for _, target in set(routes)).most_common(1)[0]
    if count > 1:
        raise ConfigError(f"tables would restore {count} tables into {target}. Give each a name of its own.")
    return tuple(dict.fromkeys(map("/".join, routes)))


class RestoreSpec(KeyedSpec, WriteSpec):
    """Restore tables from a record of a backup plan."""

    hbase_conn_id: str = Field("hbase_default", description="Connection of the HBase cluster to restore into.")
    location: str = Field(description="URI of the folder that holds the plans, such as s3://backups.")
    plan_id: BackupId = Field(description="The backup plan.")
    record_id: BackupId | None = Field(None, description="The record to restore (default: the latest).")
    point_in_time: AwareDatetime | None = Field(None, description="Restore the cells with earlier timestamps.")
    timezone: str | None = Field(
        None, description="Zone of a point_in_time that has no offset (default: the DAG's; UTC on the command line)."
    )
    tables: Annotated[tuple[str, ...], BeforeValidator(table_list), AfterValidator(_routes)] | None = Field(
        None, description="Tables to restore, each as 'name' or 'name/new_name' (default: all of the record)."
    )
    if_exists: Literal["fail", "merge", "replace"] = Field(
        "fail", description="If a target holds data: fail, merge into it, or drop it and create it anew."
    )

    @model_validator(mode="after")
    def _choices_agree(self) -> Self:
        if self.record_id and self.point_in_time:
            raise ConfigError("Give either record_id or point_in_time, not both.")
        if self.if_exists == "replace" and self.keys != ALL_KEYS:
            raise ConfigError(
                "if_exists='replace' drops the whole table, and the rows outside start_key and end_key with it. "
                "Use 'merge', or restore the range into a new table."
            )
        return self

    def job(self, run: "Run") -> "Job[Any]":
        from airflow_provider_hbase_migrate.jobs.restore.job import RestoreJob

        return RestoreJob(self, run)
