"""DataX's mysqlreader and postgresqlreader."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any

import pyarrow as pa

from airflow_provider_hbase_migrate.dialects.datax.database_settings import Database, JdbcUrl, SqlReader
from airflow_provider_hbase_migrate.dialects.datax.reading import Batches, Source
from airflow_provider_hbase_migrate.dialects.datax.records import from_python, to_batch
from airflow_provider_hbase_migrate.errors import ConfigError, UnreachableError, missing_extra
from airflow_provider_hbase_migrate.hooks.sources.sql import Query, sql_hook
from airflow_provider_hbase_migrate.jobs.job import Part
from airflow_provider_hbase_migrate.jobs.run import Run

_CONNECT_SECONDS = 30
_DRIVERS = {"mysql": ("pymysql", "mysql"), "postgresql": ("psycopg2", "postgres")}
_BIT = 16  # MySQL's type code, and PostgreSQL's for a boolean
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


class SqlSource(Source):
    """Each table or query is one part."""

    def __init__(self, reader: SqlReader, conn_id: str | None, run: Run) -> None:
        if conn_id and len(reader.connection) > 1:
            raise ConfigError(
                "reader_conn_id is one database, and the reader's connection lists several. Give each a job of its own."
            )
        if conn_id:
            run.connection(conn_id)  # it says how to add one that is missing
        hooks = [sql_hook(conn_id) if conn_id else _Replicas(reader, database) for database in reader.connection]
        queries = [
            (hook, sql) for hook, each in zip(hooks, reader.connection, strict=True) for sql in reader.queries(each)
        ]
        self._queries = {f"query {number}": query for number, query in enumerate(queries, 1)}
        self._stop = run.stop

    def parts(self, channels: int) -> Sequence[Part]:
        return [Part(source=name) for name in self._queries]

    def records(self, part: Part) -> Batches:
        hook, sql = self._queries[part.source]
        yield from Query(sql).batches(hook, self._stop, _records)


def _records(description: Sequence[Any], columns: Iterable[Sequence[Any]]) -> pa.RecordBatch:
    return to_batch(
        from_python(list(map(_truth, values)) if column[1] == _BIT else values, _as_printed)
        for column, values in zip(description, columns, strict=True)
    )


def _truth(bits: bytes | int | None) -> bool | None:
    return None if bits is None else any(bits) if isinstance(bits, bytes) else bool(bits)


def _as_printed(number: float) -> str:
    """DataX keeps the digits that the database sends."""
    text = repr(number).removesuffix(".0")
    return _NOT_FINITE.get(text, text)


class _Replicas:
    """In place of a hook, for the URLs of a job file."""

    def __init__(self, reader: SqlReader, database: Database) -> None:
        self._reader, self._urls = reader, reader.urls(database)
        if not self._urls:
            raise ConfigError("Give reader_conn_id, or jdbcUrl in the reader's connection.")
        driver, extra = _DRIVERS[reader.scheme]
        try:
            self._driver = import_module(driver)
        except ImportError as error:
            raise missing_extra(extra) from error

    def get_conn(self) -> Any:
        failures = []
        for url in self._urls:
            try:
                return self._driver.connect(**self._arguments(url))
            except self._driver.OperationalError as error:
                failures.append(f"{url.host}: {error}".strip())
        raise UnreachableError(f"Cannot connect to the reader's jdbcUrl. {'; '.join(failures)}")

    def _arguments(self, url: JdbcUrl) -> dict[str, Any]:
        reader, options = self._reader, url.options
        arguments = {
            "host": url.host,
            "port": url.port,
            "database": url.database or None,
            "user": reader.username or options.get("user"),
            "password": reader.password.get_secret_value() if reader.password else options.get("password"),
            "connect_timeout": _CONNECT_SECONDS,
        }
        if reader.scheme == "postgresql":
            wants_tls = options.get("ssl", "false").lower() != "false"
            arguments["sslmode"] = options.get("sslmode", "verify-full" if wants_tls else None)
            arguments["sslrootcert"] = options.get("sslrootcert")
            if schemas := options.get("currentSchema"):
                arguments["options"] = "-csearch_path=" + schemas.replace("\\", "\\\\").replace(" ", "\\ ")
        return {name: value for name, value in arguments.items() if value is not None}
