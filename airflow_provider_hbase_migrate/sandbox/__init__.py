"""A real HBase and S3 server on this machine, for tests and demos."""

from typing import TYPE_CHECKING

from airflow_provider_hbase_migrate.exports import lazy_exports

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.sandbox.cluster import Sandbox

__all__ = ["Sandbox"]
# Every pytest run imports our plugin, even where the `sandbox` extra is not installed.
__getattr__ = lazy_exports(__name__, {"Sandbox": "cluster"})
