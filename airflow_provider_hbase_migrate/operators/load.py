from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from airflow.sdk import XComArg

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.load.spec import ImportSpec, LoadSpec
from airflow_provider_hbase_migrate.operators.base import JobOperator

if TYPE_CHECKING:
    from airflow.sdk import Context

    from airflow_provider_hbase_migrate.jobs.job import Job
    from airflow_provider_hbase_migrate.jobs.run import Run
    from airflow_provider_hbase_migrate.jobs.spec import Report


class ImportOperator(JobOperator):
    """Writes rows from some source. A subclass opens the source."""

    task_defaults: ClassVar[Mapping[str, Any]] = {"max_active_tis_per_dag": 1}

    def job(self, spec: Any, run: "Run") -> "Job[ImportSpec]":
        return spec.job(run)

    def perform(self, spec: Any, run: "Run", context: "Context") -> "Report":
        from airflow_provider_hbase_migrate.jobs.runner import run_job
        from airflow_provider_hbase_migrate.jobs.window_checks import wait_until_settled

        job, window = self.job(spec, run), getattr(spec, "window", None)
        if window and not spec.dry_run:
            wait_until_settled(window, run.stop)
        return run_job(job) | ({"window": window.report()} if window else {})


class HBaseLoadOperator(ImportOperator):
    """Loads Parquet files (`source`) or `rows` into an HBase table.

    `rows` is a stream of dicts or Arrow batches, a function that gives one, or another task's output.
    """

    spec = LoadSpec
    template_fields = ("upstream_rows",)

    def __init__(
        self, *, rows: Iterable[Any] | Callable[[], Iterable[Any]] | XComArg | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        # Rows are data: rendering them would change their text, and copy them into Airflow's database.
        self.upstream_rows: Any = rows if isinstance(rows, XComArg) else None
        self.rows: Any = None if isinstance(rows, XComArg) else rows

    def job(self, spec: LoadSpec, run: "Run") -> "Job[ImportSpec]":
        rows = self.upstream_rows if self.rows is None else self.rows
        if rows is None:
            return spec.job(run)
        if spec.source:
            raise ConfigError("Give source or rows, not both.")
        return spec.stream_job(run, rows if callable(rows) else lambda: rows)
