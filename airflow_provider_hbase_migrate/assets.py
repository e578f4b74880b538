"""The assets that tasks update, for the `schedule` of other DAGs."""

from airflow.sdk import Asset

from airflow_provider_hbase_migrate.hbase.schema import table_name
from airflow_provider_hbase_migrate.storage.maxcompute_names import SCHEME, is_maxcompute, locate


def table_asset(table: str, hbase_conn_id: str = "hbase_default") -> Asset:
    """A table that a copy, sync, restore, repair or import writes."""
    return Asset(table_uri(table, hbase_conn_id))


def export_asset(destination: str, table: str = "") -> Asset:
    """An export's destination. `table` is needed only where a MaxCompute table takes its name from it."""
    return Asset(destination_uri(destination, table))


def backup_asset(location: str, plan_id: str) -> Asset:
    """A backup plan."""
    return Asset(plan_uri(location, plan_id))


def table_uri(table: str, conn_id: str) -> str:
    return f"hbase://{conn_id}/{table_name(table)}"


def destination_uri(destination: str, table: str = "") -> str:
    """One spelling for each place."""
    if is_maxcompute(destination):
        return SCHEME + "/".join(locate(destination, table)).lower()
    text = destination.strip().rstrip("/")
    scheme, _, rest = ("file", "", text) if text.startswith("/") else text.partition("://")
    return f"{scheme.lower()}://{rest}"


def plan_uri(location: str, plan_id: str) -> str:
    return f"{destination_uri(location)}/{plan_id}"
