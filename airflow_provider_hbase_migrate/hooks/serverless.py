"""The `hbase_serverless` connection."""

from airflow_provider_hbase_migrate.hooks.hbase import HBaseHook


class HBaseServerlessHook(HBaseHook):
    """A hosted endpoint that speaks Thrift 2 over HTTP(S). The login and password are an AccessKey ID and secret."""

    conn_name_attr = "hbase_conn_id"
    default_conn_name = "hbase_serverless_default"
    conn_type = "hbase_serverless"
    hook_name = "HBase Serverless"
