"""The rows of a Tablestore table, each with its newest values."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.errors import (
    AccessError,
    ConfigError,
    MigrateError,
    NotFoundError,
    TransientError,
    missing_extra,
)
from airflow_provider_hbase_migrate.jobs.load.sources import TablestoreSpec

try:
    import tablestore
except ImportError as error:
    raise missing_extra("tablestore") from error

_ERRORS: dict[str, type[MigrateError]] = {
    "OTSAuthFailed": AccessError,
    "OTSNoPermissionAccess": AccessError,
    "OTSObjectNotExist": NotFoundError,
    "OTSParameterInvalid": ConfigError,
    "OTSInvalidPK": ConfigError,
}


def open_client(connection: Connection) -> Any:
    if not (connection.host and connection.login and connection.password and connection.schema):
        raise ConfigError(
            f"Connection '{connection.id}' needs host (the endpoint URL), login (AccessKey ID), password (its secret) "
            "and schema (the instance name)."
        )
    endpoint = connection.host if "://" in connection.host else f"https://{connection.host}"
    return tablestore.OTSClient(
        f"{endpoint.rstrip('/')}:{connection.port}" if connection.port else endpoint,
        connection.login,
        connection.password,
        connection.schema,
        region=connection.extra.get("region"),
        sts_token=connection.extra.get("security_token"),
    )


def rows(client: Any, spec: TablestoreSpec) -> Iterator[dict[str, Any]]:
    try:
        key = [column[0] for column in client.describe_table(spec.source_table).table_meta.schema_of_primary_key]
        start = _primary_key(key, spec.start_primary_key, tablestore.INF_MIN)
        end = _primary_key(
            key, spec.end_primary_key, tablestore.INF_MIN if spec.end_primary_key else tablestore.INF_MAX
        )
        while start:  # a page may be empty and yet not the last
            _, start, page, _ = client.get_range(
                spec.source_table, tablestore.Direction.FORWARD, start, end, max_version=1
            )
            for row in page:
                yield {column[0]: column[1] for column in (*row.primary_key, *row.attribute_columns)}
    except tablestore.OTSServiceError as error:
        kind = _ERRORS.get(error.code, TransientError)
        raise kind(f"Tablestore cannot read '{spec.source_table}': {error.message} ({error.code})") from error


def _primary_key(names: Sequence[str], given: Mapping[str, Any], rest: Any) -> list[tuple[str, Any]]:
    if set(given) != set(names[: len(given)]):
        raise ConfigError(
            f"A range must give leading columns of the primary key ({', '.join(names)}), not {', '.join(given)}."
        )
    return [(name, given.get(name, rest)) for name in names]
