"""A sync: follow the source until a given time, then compare the two tables and add what following cannot see."""

import logging
import time
from datetime import timedelta

from airflow_provider_hbase_migrate.cells.ranges import ALL_TIME, time_text
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.runner import run_job
from airflow_provider_hbase_migrate.jobs.spec import Report, Window
from airflow_provider_hbase_migrate.jobs.sync.follower import Follower
from airflow_provider_hbase_migrate.jobs.sync.spec import SyncSpec
from airflow_provider_hbase_migrate.jobs.sync.watermark import Watermark
from airflow_provider_hbase_migrate.jobs.verify.job import TableVerifyJob
from airflow_provider_hbase_migrate.jobs.verify.spec import VerifySpec
from airflow_provider_hbase_migrate.jobs.writing.schemas import unseen

log = logging.getLogger(__name__)


def sync(spec: SyncSpec, run: Run) -> Report:
    began = time.monotonic()
    watermark = Watermark(spec, run)
    report: Report = {"since": time_text(watermark.value), "until": time_text(watermark.until)}

    # Without a window, since one that has not ended is refused.
    check = _Reconciliation(_reconciling(spec, Window()), run)
    check.expected.check(check.target, "A sync", markers=True)
    check.expected.source.cluster.require("time_ranges", "A sync")
    check.check_target(check.expected.schema)
    for line in unseen(check.expected.source.cluster, spec.table):
        log.warning("Not carried over: %s.", line)
    reconciliation = _Reconciliation(_reconciling(spec, Window(end=watermark.until, settle=timedelta(0))), run)
    reconciliation.expected.source.check_after_reading(0)
    if spec.dry_run:
        return report | {"dry_run": True, "table": spec.table, "target_table": spec.target}

    watermark.save()
    log.info("Following %s from %s until %s.", spec.table, report["since"], report["until"])
    followed = Follower(spec, run, check.expected, reconciliation.writer, watermark).follow()
    log.info("Followed %d cells. Reconciling.", followed["synced"])
    report = run_job(reconciliation) | report | followed
    watermark.finish()
    return report | {"watermark": time_text(watermark.value), "seconds": round(time.monotonic() - began, 3)}


class _Reconciliation(TableVerifyJob):
    """By now the application may write to the target, so its newer cells are reported, and are no failure."""

    unreadable = ("hidden",)

    def target_scan(self) -> Scan:
        return self.expected.target_scan(self.target, ALL_TIME)


def _reconciling(spec: SyncSpec, window: Window) -> VerifySpec:
    shared = {name: value for name, value in spec if name in VerifySpec.model_fields}
    return VerifySpec(**shared, window=window, repair=True, allow_extra=True)
