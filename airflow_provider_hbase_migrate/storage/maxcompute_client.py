"""pyodps, with our errors, and waits that end on a stop."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cached_property
from typing import Any, TypeVar

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.errors import (
    AccessError,
    ConfigError,
    MigrateError,
    NotFoundError,
    TransientError,
    missing_extra,
)
from airflow_provider_hbase_migrate.stop import Stop

try:
    import pandas  # noqa: F401  (pyodps's Arrow writer needs it, and does not say so)
    from odps import ODPS, errors
    from odps.tunnel import TableTunnel
except ImportError as error:
    raise missing_extra("maxcompute") from error

Result = TypeVar("Result")

_CALL_SECONDS = 900
_TYPE_FLAGS = {"odps.sql.type.system.odps2": "true", "odps.sql.decimal.odps2": "true"}
_DENIED = (errors.AuthorizationRequired, errors.NoPermission, errors.SignatureNotMatch)


class Project:
    def __init__(self, name: str, connection: Connection | None, stop: Stop) -> None:
        if connection is None:
            raise ConfigError("A maxcompute:// destination needs storage_conn_id, a connection of type 'maxcompute'.")
        for field in ("access_key_id", "access_key_secret", "endpoint"):
            if not connection.extra.get(field):
                raise ConfigError(f"Connection '{connection.id}' needs '{field}' in its extra to reach MaxCompute.")
        self.name, self.stop, self._connection = name, stop, connection

    @cached_property
    def odps(self) -> Any:
        """Use it inside `call`."""
        extra = self._connection.extra
        return ODPS(
            extra["access_key_id"],
            extra["access_key_secret"],
            project=self.name,
            endpoint=extra["endpoint"],
            tunnel_endpoint=extra.get("tunnel_endpoint"),
            overwrite_global=False,
        )

    def call(self, request: Callable[[], Result], seconds: float = _CALL_SECONDS) -> Result:
        """On a thread of its own, since pyodps retries some refusals for ever."""
        outcome: Future[Result] = Future()

        def run() -> None:
            try:
                outcome.set_result(request())
            except BaseException as error:
                outcome.set_exception(error)

        self.stop.check()
        threading.Thread(target=run, name="maxcompute", daemon=True).start()
        deadline = time.monotonic() + seconds
        while not wait([outcome], 0.1).done:
            self.stop.check()
            if time.monotonic() > deadline:
                raise TransientError(f"MaxCompute project {self.name} has not answered for {seconds:,.0f} s.")
        try:
            return outcome.result()
        except (errors.BaseODPSError, OSError) as error:
            raise self._translated(error) from error

    def find(self, fetch: Callable[[], Any]) -> Any:
        """A table or partition, freshly loaded; None if it does not exist."""

        def load() -> Any:
            try:
                found = fetch()
                found.reload()
            except errors.NoSuchObject as error:
                if isinstance(error, errors.NoSuchProject):
                    raise
                return None
            return found

        return self.call(load)

    def execute(self, statement: str) -> None:
        self.call(lambda: self.odps.execute_sql(statement, hints=dict(_TYPE_FLAGS)))

    def session(self, table: str, partition: str, upload_id: str | None = None) -> Any:
        """A new upload that will overwrite the partition, or the one with this id."""
        options = {"upload_id": upload_id} if upload_id else {"overwrite": True, "create_partition": bool(partition)}
        return self.call(
            lambda: TableTunnel(self.odps).create_upload_session(table, partition_spec=partition or None, **options)
        )

    def _translated(self, error: Exception) -> MigrateError:
        message, status = f"MaxCompute project {self.name}: {error}", getattr(error, "status_code", None)
        if isinstance(error, _DENIED) or status in (401, 403):
            return AccessError(f"{message} Check the AccessKey of connection '{self._connection.id}' and its grants.")
        if isinstance(error, errors.NoSuchObject):
            return NotFoundError(message)
        if isinstance(error, errors.ParseError):
            return ConfigError(message)
        return TransientError(message)
