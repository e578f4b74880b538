"""Airflow's connections, as the plain records that jobs take."""

import threading

from airflow.sdk import BaseHook
from airflow.sdk.exceptions import AirflowNotFoundException

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.errors import ConfigError, MigrateError

SUPERVISOR_LOCK = threading.Lock()
"""Held for each request to Airflow: under `dag.test()`, requests from two threads at once fail."""


def find_connection(conn_id: str) -> Connection:
    """Look a connection up. From then on Airflow masks its password and secret extras."""
    try:
        with SUPERVISOR_LOCK:
            found = BaseHook.get_connection(conn_id)
            extra = found.extra_dejson
    except AirflowNotFoundException:
        # Not terminal: Airflow says the same when a secrets backend is only out of reach.
        raise MigrateError(
            f"There is no connection '{conn_id}'. Add it under Admin > Connections in Airflow, "
            f"or set AIRFLOW_CONN_{conn_id.upper()}."
        ) from None
    if not isinstance(extra, dict):
        raise ConfigError(f"The extra of connection '{conn_id}' must be a JSON object.")
    return Connection(
        id=conn_id,
        type=found.conn_type or "",
        host=found.host or None,
        port=found.port or None,
        login=found.login or None,
        password=found.password or None,
        schema=found.schema or None,
        # A form saves the fields that were left blank.
        extra={name: value for name, value in extra.items() if value not in (None, "")},
    )
