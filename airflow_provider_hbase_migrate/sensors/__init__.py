"""The sensors. Each is imported when it is first used."""

from airflow_provider_hbase_migrate.exports import lazy_exports

MODULES: dict[str, str] = {
    # Sensor: its module in this package.
    "HBaseBackupSensor": "hbase",
    "HBaseExportSensor": "hbase",
    "HBaseTableSensor": "hbase",
}

__all__ = list(MODULES)
__getattr__ = lazy_exports(__name__, MODULES)
