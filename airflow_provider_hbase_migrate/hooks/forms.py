"""The connection forms of Airflow's UI. Imports nothing of Airflow."""

from typing import Any, get_args

from airflow_provider_hbase_migrate.hbase.endpoint import EndpointExtras
from airflow_provider_hbase_migrate.model import Model
from airflow_provider_hbase_migrate.storage.settings import StorageSettings

_HOOKS = "airflow_provider_hbase_migrate.hooks"
_JSON_TYPES: dict[Any, str] = {bool: "boolean", int: "integer", float: "number"}


def _field(label: str, kind: str = "string", **schema: Any) -> dict[str, Any]:
    # The form demands a value for every field that does not allow null.
    return {"label": label, "schema": {"type": [kind, "null"], **schema}}


def _fields(model: type[Model], *names: str) -> dict[str, Any]:
    """Those that are named; by default, all that have a description."""
    fields = {}
    for name in names or [name for name, field in model.model_fields.items() if field.description]:
        field = model.model_fields[name]
        alternatives = get_args(field.annotation) or (field.annotation,)
        schema: dict[str, Any] = {} if field.default is None else {"default": field.default}
        if isinstance(alternatives[0], str):
            schema["enum"] = list(alternatives)
        fields[name] = _field(field.description or name, _JSON_TYPES.get(alternatives[0], "string"), **schema)
    return fields


CONNECTION_TYPES = [
    {
        "connection-type": "hbase_cluster",
        "hook-class-name": f"{_HOOKS}.hbase.HBaseHook",
        "hook-name": "Apache HBase",
        "ui-field-behaviour": {
            "hidden-fields": ["schema"],
            "relabeling": {"host": "ZooKeeper quorum or gateway", "login": "User"},
            "placeholders": {"host": "zk1,zk2,zk3", "port": "2181 for ZooKeeper, 9090 for a gateway"},
        },
        "conn-fields": _fields(EndpointExtras),
    },
    {
        "connection-type": "hbase_serverless",
        "hook-class-name": f"{_HOOKS}.serverless.HBaseServerlessHook",
        "hook-name": "HBase Serverless",
        "ui-field-behaviour": {
            "hidden-fields": ["schema", "port"],
            "relabeling": {"host": "Endpoint URL", "login": "AccessKey ID", "password": "AccessKey secret"},
            "placeholders": {"host": "https://host:port"},
        },
        "conn-fields": _fields(EndpointExtras, "cu_limit", "timeout", "retry_seconds", "tls_ca_file"),
    },
    {
        "connection-type": "object_storage",
        "hook-class-name": f"{_HOOKS}.object_storage.ObjectStorageHook",
        "hook-name": "Object storage (S3, OSS, OBS)",
        "ui-field-behaviour": {
            "hidden-fields": ["schema", "host", "port"],
            "relabeling": {"login": "Access key ID", "password": "Secret access key"},
            "placeholders": {"login": "Leave both empty to use the worker's own credentials"},
        },
        "conn-fields": _fields(StorageSettings),
    },
]
