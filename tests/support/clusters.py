"""Opening a `Cluster` in tests, and reading from it."""

from dataclasses import replace

from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint, connect
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.stop import Stop


def open_cluster(connection, **extra):
    return connect(Endpoint.of(replace(connection, extra=connection.extra | extra)), Stop())


def tuples(blocks):
    return [cell for block in blocks for cell in block.tuples()]


def read(cluster, table, **scan):
    return tuples(cluster.scan(Scan(table, **scan)))
