"""The operators. Each is imported when it is first used."""

from airflow_provider_hbase_migrate.exports import lazy_exports

MODULES: dict[str, str] = {
    # Operator: its module in this package.
    "HBaseCopyOperator": "copy",
    "HBaseBackupOperator": "backup",
    "HBaseBackupPruneOperator": "prune",
    "HBaseExportOperator": "export",
    "HBaseRestoreOperator": "restore",
    "HBaseShardedTaskGroup": "sharded",
    "HBaseSyncOperator": "sync",
    "HBaseVerifyOperator": "verify",
    "HBaseLoadOperator": "load",
    "lts_export_tasks": "lts",
    "DataXJobOperator": "datax",
    "SqlToHBaseOperator": "sources",
    "MongoToHBaseOperator": "sources",
    "OpenSearchToHBaseOperator": "sources",
    "TablestoreToHBaseOperator": "sources",
}

__all__ = list(MODULES)
__getattr__ = lazy_exports(__name__, MODULES)
