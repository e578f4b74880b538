"""Connections by id. Those in the environment are read here, since importing Airflow takes seconds."""

import json
import os
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.errors import ConfigError, MigrateError


@cache
def find_connection(conn_id: str) -> Connection:
    variable = f"AIRFLOW_CONN_{conn_id.upper()}"
    if text := os.environ.get(variable, "").strip():
        try:
            return parse_connection(conn_id, text)
        except (ValueError, TypeError, AttributeError):
            # The cause could quote the password.
            raise ConfigError(f"{variable} is neither a connection in JSON nor a connection URI.") from None
    # Otherwise Airflow takes this process for a worker, which may not read its database.
    os.environ.setdefault("_AIRFLOW_PROCESS_CONTEXT", "server")
    from airflow_provider_hbase_migrate.hooks import connections

    try:
        return connections.find_connection(conn_id)
    except MigrateError as error:
        raise ConfigError(str(error)) from None


def parse_connection(conn_id: str, text: str) -> Connection:
    fields = json.loads(text) if text.startswith("{") else _uri_fields(text)
    extra = fields.get("extra") or {}
    extra = json.loads(extra) if isinstance(extra, str) else extra
    return Connection(
        id=conn_id,
        type=(fields.get("conn_type") or "").replace("-", "_").replace("postgresql", "postgres"),
        port=int(fields.get("port") or 0) or None,
        extra={name: value for name, value in extra.items() if value not in (None, "")},
        **{name: fields.get(name) or None for name in ("host", "login", "password", "schema")},
    )


def _uri_fields(uri: str) -> dict[str, Any]:
    """type://[protocol://][login:password@]host[:port][/schema][?extra=value]"""
    conn_type, rest = uri.split("://", 1)
    parts = urlsplit(rest if "://" in rest.partition("?")[0] else f"//{rest}")
    host = parts.netloc.rpartition("@")[2].removesuffix(f":{parts.port}")
    query = dict(parse_qsl(parts.query))
    return {
        "conn_type": conn_type,
        "host": unquote(f"{parts.scheme}://{host}" if parts.scheme else host),
        "port": parts.port,
        "login": unquote(parts.username or ""),
        "password": unquote(parts.password or ""),
        "schema": unquote(parts.path[1:]),
        "extra": query.get("__extra__", query),
    }
