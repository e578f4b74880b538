"""A real HBase and S3 server on this machine, for tests and demos."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.sandbox.cluster import Sandbox

__all__ = ["Sandbox"]


def __getattr__(name: str) -> object:
    # Every pytest run imports our plugin, even where the `sandbox` extra is not installed.
    if name != "Sandbox":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from airflow_provider_hbase_migrate.sandbox.cluster import Sandbox

    return Sandbox
