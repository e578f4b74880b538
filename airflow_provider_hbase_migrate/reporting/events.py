"""Asset events and metrics of a finished job."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import Asset, AssetAlias
from airflow.sdk.observability.stats import Stats

from airflow_provider_hbase_migrate.jobs.spec import Report, Spec
from airflow_provider_hbase_migrate.reporting.flow import flow_of

if TYPE_CHECKING:
    from airflow.sdk import Context

log = logging.getLogger(__name__)

_COUNTS = ("rows", "cells", "bytes", "records", "bad_values", "missing", "extra", "differing", "synced")


def update_assets(context: "Context", alias: AssetAlias, outlets: Sequence[Any], spec: Spec, report: Report) -> None:
    """Each event carries the report. A place that the user's own `outlets` name gets no second event."""
    events = context["outlet_events"]
    declared = [outlet for outlet in outlets if isinstance(outlet, Asset)]
    for asset in declared:
        events[asset].extra = report | events[asset].extra
    for uri in flow_of(spec, report).outputs:
        try:
            asset = Asset(uri)
        except ValueError as error:  # such as a name that Airflow's database cannot hold
            log.warning("The job is done, but Airflow takes no asset for %s: %s", uri, error)
            continue
        if all(asset.uri != own.uri for own in declared):
            events[alias].add(asset, extra=report)


def send_metrics(context: "Context", spec: Spec, report: Report) -> None:
    prefix = f"hbase_migrate.{type(spec).__name__.removesuffix('Spec').lower()}"
    tags = {"dag_id": context["ti"].dag_id, "task_id": context["ti"].task_id}
    for name in _COUNTS:
        if isinstance(report.get(name), int):
            Stats.incr(f"{prefix}.{name}", count=report[name], tags=tags)
    if "missing_windows" in report:
        Stats.gauge(f"{prefix}.missing_windows", len(report["missing_windows"]), tags=tags)
    if "seconds" in report:
        Stats.timing(f"{prefix}.duration", timedelta(seconds=report["seconds"]), tags=tags)
