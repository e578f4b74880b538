"""What every operator does: run its spec, tell Airflow what came of it, and return the report."""

import json
from typing import TYPE_CHECKING, Any

from airflow.sdk import AssetAlias

from airflow_provider_hbase_migrate.jobs.spec import ReadSpec, Report, Spec
from airflow_provider_hbase_migrate.operators.arguments import SpecOperator

if TYPE_CHECKING:
    from airflow.sdk import Context

    from airflow_provider_hbase_migrate.jobs.run import Run


class JobOperator(SpecOperator):
    """Runs the job that `spec` describes."""

    outcome: tuple[Spec, Report] | None = None
    """For lineage and links. The report is empty unless the job succeeded."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._alias_name = f"{self.dag_id}.{self.task_id}"
        if self.writes():
            # Not an asset itself: templates decide which that is, and a dry run must update none.
            self.outlets = [*self.outlets, AssetAlias(self._alias_name)]

    def execute(self, context: "Context") -> Report:
        with self.running(context) as run:
            spec = self.make_spec(context)
            job = self.whole_job(spec)
            self.outcome = (job, {}) if job else None
            if isinstance(spec, ReadSpec) and spec.window.bounded:
                self.log.info("Reading the cells stamped in %s.", spec.window)
            report = self.perform(spec, run, context)
        self.log.info("Done:%s", "".join(f"\n  {name}: {json.dumps(value)}" for name, value in report.items()))
        if job:
            self._announce(context, job, report)
        return report

    def perform(self, spec: Any, run: "Run", context: "Context") -> Report:
        return spec.execute(run)

    def writes(self) -> bool:
        """Whether the task may update an asset."""
        return True

    def whole_job(self, spec: Any) -> Spec | None:
        """The job that is done once this task is."""
        return spec

    def get_openlineage_facets_on_complete(self, task_instance: Any) -> Any:
        from airflow_provider_hbase_migrate.reporting.lineage import lineage_of

        return lineage_of(*self.outcome) if self.outcome else None

    def _announce(self, context: "Context", job: Spec, report: Report) -> None:
        from airflow_provider_hbase_migrate.reporting.events import send_metrics, update_assets

        self.outcome = job, report
        if getattr(job, "dry_run", False):
            self.outlets = []  # Airflow updates whatever is here when the task succeeds.
        else:
            send_metrics(context, job, report)
            update_assets(context, AssetAlias(self._alias_name), self.outlets, job, report)
