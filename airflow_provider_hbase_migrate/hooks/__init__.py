"""The hooks. Each is imported when it is first used."""

from airflow_provider_hbase_migrate.exports import lazy_exports

MODULES = {
    "HBaseHook": "hbase",
    "HBaseServerlessHook": "serverless",
    "ObjectStorageHook": "object_storage",
}

__all__ = list(MODULES)
__getattr__ = lazy_exports(__name__, MODULES)
