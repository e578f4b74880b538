"""The button that leads from a task to the files that it wrote."""

from typing import Any
from urllib.parse import quote

from airflow.sdk import BaseOperatorLink

from airflow_provider_hbase_migrate.jobs.spec import Report

_AMAZON_CONSOLE = "https://s3.console.aws.amazon.com/s3/buckets/{bucket}?prefix={path}"


class OutputLink(BaseOperatorLink):
    name = "Output"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        """The worker calls this after the task, and keeps the result as an XCom."""
        spec, report = getattr(operator, "outcome", None) or (None, {})
        return _url(report, spec.storage_conn_id) if spec and "location" in report and not spec.dry_run else ""


def _url(report: Report, conn_id: str | None) -> str:
    from airflow_provider_hbase_migrate.hooks.connections import find_connection
    from airflow_provider_hbase_migrate.storage.settings import StorageSettings

    uri = report["location"]
    if "record_id" in report:
        uri = f"{uri.rstrip('/')}/{report['plan_id']}/{report['record_id']}"
    scheme, _, rest = uri.partition("://")
    if scheme in ("file", "maxcompute"):
        return uri
    settings = StorageSettings.of(find_connection(conn_id)) if conn_id else StorageSettings.parse()
    console = settings.console_url or (scheme == "s3" and not settings.endpoint and _AMAZON_CONSOLE)
    if not console:
        return uri
    bucket, _, path = f"{rest.rstrip('/')}/".partition("/")
    return console.replace("{bucket}", quote(bucket)).replace("{path}", quote(path))
