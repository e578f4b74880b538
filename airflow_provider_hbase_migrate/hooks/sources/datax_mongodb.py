"""DataX's mongodbreader."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from decimal import Decimal
from itertools import islice
from typing import Any, Self, cast

import pyarrow as pa

from airflow_provider_hbase_migrate.dialects.datax.database_settings import MongoColumn, MongoReader
from airflow_provider_hbase_migrate.dialects.datax.reading import Batches, Source
from airflow_provider_hbase_migrate.dialects.datax.records import from_python, to_batch
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.hooks.sources.mongodb import MongoHook, documents
from airflow_provider_hbase_migrate.jobs.job import Part
from airflow_provider_hbase_migrate.jobs.load.batches import at_path, fetched
from airflow_provider_hbase_migrate.jobs.run import Run


class MongoSource(Source):
    def __init__(self, reader: MongoReader, conn_id: str | None, run: Run) -> None:
        if conn_id:
            run.connection(conn_id)  # it says how to add one that is missing
        elif not reader.address:
            raise ConfigError("Give reader_conn_id, or the reader's address.")
        self._reader = reader
        self._hook = MongoHook(mongo_conn_id=conn_id) if conn_id else cast(MongoHook, _Addresses(reader))

    def parts(self, channels: int) -> Sequence[Part]:
        return [Part(source=f"collection {self._reader.collection_name}")]

    def records(self, part: Part) -> Batches:
        reader = self._reader
        query = reader.query.strip() if isinstance(reader.query, str) else json.dumps(reader.query)
        names = [column.name for column in reader.column]
        found: Any = documents(
            self._hook, reader.db_name or reader.database, reader.collection_name, query or {}, names
        )
        with closing(found):
            yield from fetched(lambda count: self._fetch(found, count))

    def _fetch(self, found: Iterator[dict[str, Any]], count: int) -> pa.RecordBatch | None:
        if not (rows := list(islice(found, count))):
            return None
        return to_batch(from_python([_value(row, column) for row in rows]) for column in self._reader.column)


def _value(document: Mapping[str, Any], column: MongoColumn) -> Any:
    value = at_path(document, column.name)
    if value is not None and column.type.lower() == "json":
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    if column.is_array and isinstance(value, list):
        return column.splitter.join(map(_java_text, value))
    return _java_text(value) if isinstance(value, list | Mapping | Decimal) else value


def _java_text(value: Any) -> str:
    """What `toString` gives."""
    if isinstance(value, list):
        return f"[{', '.join(map(_java_text, value))}]"
    if isinstance(value, Mapping):
        return "Document{{" + ", ".join(f"{name}={_java_text(item)}" for name, item in value.items()) + "}}"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


class _Addresses:
    """In place of a hook, for the addresses of a job file."""

    def __init__(self, reader: MongoReader) -> None:
        self._reader = reader

    def __enter__(self) -> Self:
        from pymongo import MongoClient

        reader, login = self._reader, dict[str, Any]()
        if reader.user_name and (password := reader.user_password or reader.password):
            source = reader.auth_db or reader.db_name or reader.database
            login = {"username": reader.user_name, "password": password.get_secret_value(), "authSource": source}
        self._client: Any = MongoClient([address.strip() for address in reader.address], **login)
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def get_conn(self) -> Any:
        return self._client
