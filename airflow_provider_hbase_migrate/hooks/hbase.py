"""The `hbase_cluster` connection."""

from typing import TYPE_CHECKING

from airflow.sdk import BaseHook

from airflow_provider_hbase_migrate.errors import MigrateError
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint, connect
from airflow_provider_hbase_migrate.hooks.connections import find_connection
from airflow_provider_hbase_migrate.stop import Stop

if TYPE_CHECKING:
    import happybase

    from airflow_provider_hbase_migrate.hbase.cluster import Cluster

_TEST_SECONDS = 10


class HBaseHook(BaseHook):
    """An HBase cluster, through native RPC or a Thrift gateway."""

    conn_name_attr = "hbase_conn_id"
    default_conn_name = "hbase_default"
    conn_type = "hbase_cluster"
    hook_name = "Apache HBase"

    def __init__(self, hbase_conn_id: str | None = None) -> None:
        super().__init__()
        self.hbase_conn_id = hbase_conn_id or self.default_conn_name

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint.of(find_connection(self.hbase_conn_id))

    def get_conn(self) -> "Cluster":
        """Use it in a `with` block, which closes it."""
        return connect(self.endpoint, Stop())

    def get_happybase(self) -> "happybase.Connection":
        """An open connection to a Thrift 1 gateway, which the caller closes."""
        from airflow_provider_hbase_migrate.hbase.thrift1.cluster import happybase_connection

        return happybase_connection(self.endpoint)

    def test_connection(self) -> tuple[bool, str]:
        try:
            endpoint = self.endpoint
            impatient = {"timeout": min(endpoint.timeout, _TEST_SECONDS), "retry_seconds": 0}
            with connect(endpoint.model_copy(update=impatient), Stop()) as cluster:
                return True, f"Connected with protocol '{endpoint.protocol}'. Tables: {len(cluster.tables())}."
        except MigrateError as error:
            return False, str(error)
