from contextlib import closing
from dataclasses import replace

import pytest

from airflow_provider_hbase_migrate.errors import ConfigError, UnsupportedError
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint
from airflow_provider_hbase_migrate.hbase.thrift1.cluster import happybase_connection
from airflow_provider_hbase_migrate.hooks import HBaseHook
from tests.support.java import PUT
from tests.support.jobs import sandbox_connections


def test_the_hook_gives_a_working_connection(hbase_sandbox, java, table_name):
    java.create_table(table_name)
    with closing(HBaseHook("hbase_thrift").get_happybase()) as connection:
        connection.table(table_name).put(b"k", {b"d:q": b"v"}, timestamp=7)
    assert java.scan(table_name) == [(b"k", b"d", b"q", 7, PUT, b"v")]


def test_what_happybase_cannot_use_is_refused(hbase_sandbox):
    thrift = sandbox_connections(hbase_sandbox)["hbase_thrift"]
    with pytest.raises(ConfigError, match="has protocol 'native'"):
        happybase_connection(Endpoint.of(replace(thrift, extra={})))
    with pytest.raises(ConfigError, match="is a Thrift 2 gateway"):
        happybase_connection(Endpoint.of(replace(thrift, port=hbase_sandbox.thrift2_port)))
    with pytest.raises(UnsupportedError, match="no HTTP, TLS or Kerberos"):
        happybase_connection(Endpoint.of(replace(thrift, extra=thrift.extra | {"tls": True})))
