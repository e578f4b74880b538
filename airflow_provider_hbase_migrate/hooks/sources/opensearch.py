"""The documents of an OpenSearch or Elasticsearch index, as of one moment."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from airflow_provider_hbase_migrate.errors import (
    AccessError,
    ConfigError,
    DataError,
    NotFoundError,
    TransientError,
    missing_extra,
)
from airflow_provider_hbase_migrate.jobs.load.sources import OpenSearchSpec

try:
    import opensearchpy
    from airflow.providers.opensearch.hooks.opensearch import OpenSearchHook
except ImportError as error:
    raise missing_extra("opensearch") from error

_PAGE = 1000
_KEEP_ALIVE = "2h"  # a throttled load pauses between pages
_REQUEST_SECONDS = 120


def open_client(conn_id: str) -> Any:
    hook = OpenSearchHook(open_search_conn_id=conn_id, log_query=False)
    if hook.conn.extra_dejson.get("verify_certs") in (None, ""):  # the hook would send the password to anyone
        hook.verify_certs = True
    return hook.client


def documents(client: Any, spec: OpenSearchSpec) -> Iterator[dict[str, Any]]:
    """Each has its `_id` beside its own fields."""
    try:
        yield from _scroll(client, spec.index, {"bool": {"filter": [_query(spec), *_within(client, spec)]}})
    except opensearchpy.RequestError as error:
        raise ConfigError(f"The search of '{spec.index}' is refused: {error}") from error
    except (opensearchpy.AuthenticationException, opensearchpy.AuthorizationException) as error:
        raise AccessError(f"Connection '{spec.opensearch_conn_id}' may not read '{spec.index}': {error}") from error
    except opensearchpy.NotFoundError as error:
        if error.error == "index_not_found_exception":
            raise NotFoundError(f"Connection '{spec.opensearch_conn_id}' has no index '{spec.index}'.") from error
        raise
    finally:
        client.close()


def _scroll(client: Any, index: str, query: dict[str, Any]) -> Iterator[dict[str, Any]]:
    options = {"scroll": _KEEP_ALIVE, "request_timeout": _REQUEST_SECONDS}
    body = {"query": query, "sort": ["_doc"], "size": _PAGE, "track_total_hits": True}
    page = client.search(index=index, body=body, allow_no_indices=False, allow_partial_search_results=False, **options)
    expected, read = page["hits"]["total"]["value"], 0
    try:
        while hits := page["hits"]["hits"]:
            if not all("_source" in hit for hit in hits):
                raise DataError(f"Index '{index}' does not keep its documents' _source, so they cannot be read back.")
            yield from ({"_id": hit["_id"], **hit["_source"]} for hit in hits)
            read += len(hits)
            page = client.scroll(body={"scroll_id": page["_scroll_id"]}, **options)
    finally:
        with suppress(opensearchpy.OpenSearchException):  # it expires by itself
            client.clear_scroll(body={"scroll_id": [page["_scroll_id"]]})
    if read != expected:
        raise TransientError(f"Index '{index}' gave {read:,} of its {expected:,} documents: a shard has failed.")


def _query(spec: OpenSearchSpec) -> Any:
    try:
        query = json.loads(spec.query) if isinstance(spec.query, str) else spec.query
    except ValueError as error:
        raise ConfigError(f"query is not valid JSON: {error}") from None
    return query["query"] if isinstance(query, dict) and list(query) == ["query"] else query or {"match_all": {}}


def _within(client: Any, spec: OpenSearchSpec) -> list[dict[str, Any]]:
    if not (field := spec.window_field):
        return []
    kinds = set(client.field_caps(index=spec.index, fields=field)["fields"].get(field, ()))
    if not kinds or not kinds <= {"date", "date_nanos"}:
        raise ConfigError(
            f"window_field must be a date, and '{field}' is {' and '.join(kinds) or 'unknown'} in '{spec.index}'."
        )
    bounds = {name: bound for name, bound in (("gte", spec.window.start), ("lt", spec.window.end)) if bound is not None}
    return [{"range": {field: bounds | {"format": "epoch_millis"}}}]
