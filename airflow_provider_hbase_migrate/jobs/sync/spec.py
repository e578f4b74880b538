"""What a sync is told to do."""

from datetime import timedelta
from typing import TYPE_CHECKING, NoReturn, Self

from pydantic import AwareDatetime, Field, model_validator

from airflow_provider_hbase_migrate.cells.text import Key
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.copy.spec import PairSpec
from airflow_provider_hbase_migrate.jobs.spec import KeyedSpec, ReadSpec, Report

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.run import Run


class SyncSpec(PairSpec, KeyedSpec):
    """Follow a live table until a given time, then reconcile."""

    families: tuple[Key, ...] = ReadSpec.model_fields["families"]  # type: ignore[assignment]
    since: AwareDatetime | None = Field(None, description="The copy's started_at (default: the stored watermark).")
    until: AwareDatetime | None = Field(None, description="Follow cells stamped before this time (default: now).")
    duration: timedelta | None = Field(
        None, ge=timedelta(0), description="Instead of until: how long after the first attempt's start to stop."
    )
    overlap: timedelta = Field(
        timedelta(seconds=10), gt=timedelta(0), description="How late a write may arrive and still be followed."
    )
    interval: timedelta = Field(timedelta(seconds=1), gt=timedelta(0), description="Time between looks at the source.")
    delete_extra: bool = Field(False, description="At the end, delete the cells that only the target has.")
    report: str | None = Field(None, description="Folder URI for Parquet files of what the reconciliation found.")

    @model_validator(mode="after")
    def _has_one_end(self) -> Self:
        if self.until is not None and self.duration is not None:
            raise ConfigError("Give until or duration, not both.")
        if self.since and self.until and self.since > self.until:
            raise ConfigError(f"since ({self.since.isoformat()}) is after until ({self.until.isoformat()}).")
        return self

    def job(self, run: "Run") -> NoReturn:
        raise ConfigError("A sync runs as one task, and cannot be cut into shards.")

    def execute(self, run: "Run") -> Report:
        from airflow_provider_hbase_migrate.jobs.sync.job import sync

        with run:
            return sync(self, run)
