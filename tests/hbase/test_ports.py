"""Each way to connect, pointed at each kind of port that does not fit it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.errors import ConfigError, MigrateError, UnreachableError
from airflow_provider_hbase_migrate.sandbox.process import LOOPBACK, free_port
from tests.support.clusters import open_cluster

CLIENTS = {
    "zookeeper": {"protocol": "native"},
    "thrift": {"protocol": "thrift"},
    "thrift2": {"protocol": "thrift2"},
    "framed": {"protocol": "thrift2", "transport": "framed"},
    "http": {"protocol": "thrift2", "transport": "http"},
    "https": {"protocol": "thrift2", "transport": "http", "tls": True},
}
DESCRIPTIONS = {
    "zookeeper": "is ZooKeeper. Use protocol 'native'",
    "rpc": "is the RPC port of a master or region server",
    "thrift": "transport 'buffered'",
    "thrift2": "transport 'buffered'",
    "framed": "transport 'framed'",
    "http": "speaks plain HTTP",
    "https": "speaks TLS",
    "s3": "speaks plain HTTP",
}
SPECIAL = {
    ("thrift", "thrift2"): "is a Thrift 2 gateway. Use protocol 'thrift2'",
    ("thrift2", "thrift"): "is a Thrift 1 gateway. Use protocol 'thrift'",
    ("http", "s3"): "answered HTTP",
}


def error_of(extra, port):
    with (
        pytest.raises(MigrateError) as caught,
        open_cluster(Connection("c", "hbase_cluster", LOOPBACK, port), **extra) as cluster,
    ):
        cluster.tables()
    return caught.value


def test_a_wrong_kind_of_port_is_named(hbase_sandbox, framed_gateway_port, http_gateway_port, serverless):
    layout = hbase_sandbox.layout
    ports = {"zookeeper": layout.zookeeper_port, "rpc": layout.region_server_ports[0], "s3": layout.s3_port}
    ports |= layout.gateway_ports() | {"framed": framed_gateway_port, "http": http_gateway_port}
    ports["https"] = serverless.port
    pairs = [(client, kind) for client in CLIENTS for kind in ports if kind != client]
    with ThreadPoolExecutor(len(pairs)) as threads:
        errors = list(threads.map(lambda pair: error_of(CLIENTS[pair[0]], ports[pair[1]]), pairs))
    unhelpful = {
        pair: repr(error)
        for pair, error in zip(pairs, errors, strict=True)
        if not isinstance(error, ConfigError) or SPECIAL.get(pair, DESCRIPTIONS[pair[1]]) not in str(error)
    }
    assert not unhelpful, "\n".join(map(str, unhelpful.items()))


@pytest.mark.parametrize("client", ["thrift", "thrift2", "https"])
def test_a_closed_port_fails_without_retries(client):
    error = error_of(CLIENTS[client], free_port())
    assert isinstance(error, UnreachableError)
    assert "Check the host and port" in str(error)
