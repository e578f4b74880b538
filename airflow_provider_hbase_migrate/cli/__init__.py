"""The `hbase-migrate` command."""

from airflow_provider_hbase_migrate.cli.commands import main

__all__ = ["main"]
