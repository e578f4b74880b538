"""The documents of a MongoDB collection."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import Any

from airflow_provider_hbase_migrate.dialects.times import from_milliseconds
from airflow_provider_hbase_migrate.errors import ConfigError, NotFoundError, missing_extra
from airflow_provider_hbase_migrate.jobs.spec import Window

try:
    from airflow.providers.mongo.hooks.mongo import MongoHook
    from bson import CodecOptions, Decimal128, json_util
    from bson.codec_options import TypeDecoder, TypeRegistry
    from pymongo.errors import OperationFailure
except ImportError as error:
    raise missing_extra("mongodb") from error

__all__ = ["MongoHook", "documents"]

_BAD_VALUE = 2
_BATCH_DOCUMENTS = 4000  # a full reply of 16 MB would be ten times that as Python's objects


class _Decimals(TypeDecoder):
    bson_type = Decimal128

    def transform_bson(self, value: Decimal128) -> Any:
        return value.to_decimal()


_CODEC: CodecOptions[Any] = CodecOptions(tz_aware=True, type_registry=TypeRegistry([_Decimals()]))


def documents(
    hook: MongoHook,
    database: str | None,
    name: str,
    query: Mapping[str, Any] | str | None = None,
    fields: Collection[str] = (),
    window_field: str | None = None,
    window: Window | None = None,
) -> Iterator[dict[str, Any]]:
    """`query` may be Extended JSON. Without `fields`, documents come whole."""
    if not (database := database or hook.connection.schema):
        raise ConfigError(f"Give database, or set the schema of connection '{hook.mongo_conn_id}'.")
    conditions = [_parsed(query) if isinstance(query, str) else query or {}]
    with hook:
        collection = hook.get_conn().get_database(database, _CODEC)[name]
        if not collection.database.list_collection_names(filter={"name": name}, authorizedCollections=True):
            raise NotFoundError(f"MongoDB has no collection '{name}' in database '{database}'.")
        if window_field and window:
            conditions.append(_within(collection, window_field, window))
        projection = sorted({field.partition(".")[0] for field in fields if field}) or None
        # A throttled load can pause for longer than an idle cursor lives.
        wanted = {"$and": conditions}
        with collection.find(wanted, projection, no_cursor_timeout=True, batch_size=_BATCH_DOCUMENTS) as cursor:
            try:
                yield from cursor
            except OperationFailure as error:
                if error.code == _BAD_VALUE:
                    raise ConfigError(f"MongoDB refuses the query: {error}") from error
                raise


def _parsed(query: str) -> Any:
    try:
        return json_util.loads(query)
    except (ValueError, TypeError) as error:
        raise ConfigError(f"query is not valid Extended JSON: {error}") from None


def _within(collection: Any, field: str, window: Window) -> dict[str, Any]:
    if not collection.find_one({field: {"$type": "date"}}, ["_id"]) and collection.find_one({}, ["_id"]):
        raise ConfigError(
            f"No document of '{collection.name}' has a date in '{field}', so every window would be empty."
        )
    bounds: dict[str, datetime] = {
        operator: from_milliseconds(bound)
        for operator, bound in (("$gte", window.start), ("$lt", window.end))
        if bound is not None
    }
    return {field: bounds}
