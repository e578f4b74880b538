"""What jobs are told to do. Light to import: DAG files and `--help` load specs, and only a run loads the job."""

from abc import abstractmethod
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME, KeyRange, TimeRange, time_text
from airflow_provider_hbase_migrate.cells.text import Key, escape
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.model import Model

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.job import Job
    from airflow_provider_hbase_migrate.jobs.run import Run

Report = dict[str, Any]
"""Small, and JSON: it becomes the task's XCom."""


class Window(Model):
    """The cell timestamps that a run reads, in milliseconds: [start, end), open where None."""

    start: int | None = Field(None, ge=0, le=END_OF_TIME)
    end: int | None = Field(None, ge=0, le=END_OF_TIME)
    incremental: bool = False
    zone: str = "UTC"
    lag: timedelta = timedelta(0)
    """Already subtracted from the bounds. Partition names need it."""
    settle: timedelta = Field(timedelta(minutes=2), ge=timedelta(0))

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.times.start >= self.times.end:
            shape = "empty" if self.times.start == self.times.end else "reversed"
            raise ConfigError(f"The window {self} is {shape}: start_time must come before end_time.")
        return self

    def __str__(self) -> str:
        return "[{}, {})".format(*(bound or "open" for bound in self.report().values()))

    @property
    def bounded(self) -> bool:
        """Whether it has a start or an end."""
        return self.start is not None or self.end is not None

    @property
    def times(self) -> TimeRange:
        return TimeRange(self.start or 0, END_OF_TIME if self.end is None else self.end)

    def report(self) -> Report:
        bounds = {"start": self.start, "end": self.end}
        return {name: None if bound is None else time_text(bound) for name, bound in bounds.items()}


class Spec(Model):
    """Every argument of a job. Operators and CLI subcommands are derived from it."""

    @abstractmethod
    def execute(self, run: "Run") -> Report: ...


class JobSpec(Spec):
    """A job that the runner cuts into parts."""

    channels: int = Field(4, ge=1, le=64, description="Key ranges worked on at once.")
    dry_run: bool = Field(False, description="Make the checks and report the size, but change nothing.")
    storage_conn_id: str | None = Field(None, description="Connection for the object storage that the job uses.")
    checkpoint: str | None = Field(
        None, description="Folder URI for the checkpoints of a job with no folder of its own."
    )
    read_rows_per_second: float | None = Field(None, gt=0, description="Limit on rows read, for the whole job.")
    read_bytes_per_second: float | None = Field(None, gt=0, description="Limit on bytes read, for the whole job.")

    @abstractmethod
    def job(self, run: "Run") -> "Job[Any]": ...

    def execute(self, run: "Run") -> Report:
        from airflow_provider_hbase_migrate.jobs.runner import run_job

        with run:
            return run_job(self.job(run))

    def tuning(self) -> set[str]:
        """The fields that change the pace but not the result: a retry with other values still continues."""
        return {"channels", "read_rows_per_second", "read_bytes_per_second"}


def _family_list(families: str | bytes | Iterable[str | bytes] | None) -> Any:
    if isinstance(families, str):  # CDM joins them with "&"
        return [name.strip() for name in families.replace("&", ",").split(",") if name.strip()]
    return [families] if isinstance(families, bytes) else families or ()


class KeyedSpec(JobSpec):
    """A job that can be held to one range of row keys."""

    start_key: Key = Field(b"", description=r"First row key to read, as bytes or \xHH text.")
    end_key: Key = Field(b"", description=r"Row key to stop before, as bytes or \xHH text.")

    @model_validator(mode="after")
    def _keys_ascend(self) -> Self:
        if self.end_key and self.start_key >= self.end_key:
            raise ConfigError(
                f"start_key '{escape(self.start_key)}' must come before end_key '{escape(self.end_key)}' in byte order."
            )
        return self

    @property
    def keys(self) -> KeyRange:
        return KeyRange(self.start_key, self.end_key)


class ReadSpec(KeyedSpec):
    """The selection that every job takes which reads a table."""

    families: Annotated[tuple[Key, ...], BeforeValidator(_family_list)] = Field(
        (), description="Column families to read (default: all)."
    )
    window: Window = Field(default_factory=Window)
    accept_loss: bool = Field(False, description="Go on although HBase no longer has all of the window's cells.")
