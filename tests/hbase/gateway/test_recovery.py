"""Gateways that drop sockets, forget scanners, stall or push back."""

import threading
import time
import uuid
from dataclasses import replace

import pytest

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.errors import (
    BusyError,
    ConflictError,
    DataError,
    StoppedError,
    TransientError,
    UnsupportedError,
)
from airflow_provider_hbase_migrate.hbase.scan import Scan
from tests.support.clusters import open_cluster, read, tuples
from tests.support.java import PUT
from tests.support.jobs import sandbox_connections
from tests.support.proxy import Proxy

ROWS = [(b"row%03d" % number, b"d", b"q", 1000, PUT, b"v" * 200) for number in range(100)]
WIDE_ROW = [(b"a-wide", b"d", b"c%03d" % number, 1000, PUT, b"v" * 20) for number in range(600)]
ROUTES = ["thrift", "thrift2", "framed", "http"]


@pytest.fixture(scope="module")
def table(java):
    name = f"gateway_{uuid.uuid4().hex[:8]}"
    java.create_table(name)
    java.write(name, WIDE_ROW + ROWS)
    return name


@pytest.fixture(params=ROUTES)
def proxied(request, hbase_sandbox):
    connections, route = sandbox_connections(hbase_sandbox), request.param
    connection = connections.get(f"hbase_{route}") or replace(
        connections["hbase_thrift2"],
        port=request.getfixturevalue(f"{route}_gateway_port"),
        extra={"protocol": "thrift2", "transport": route},
    )
    with Proxy(connection.port) as proxy:
        yield proxy, replace(connection, port=proxy.port)


@pytest.mark.parametrize("after_bytes", [None, 3, 700])
def test_every_cell_comes_once_when_connections_drop(proxied, table, after_bytes):
    proxy, connection = proxied
    with open_cluster(connection) as cluster:
        cells = []
        for block in cluster.scan(Scan(table, versions=1)):
            cells += block.tuples()
            if proxy.cuts < 4:
                proxy.cut(after_bytes)
    assert cells == WIDE_ROW + ROWS
    assert proxy.connections > 2


def test_a_stall_times_out_and_a_stop_ends_the_wait(proxied, table):
    proxy, connection = proxied
    with open_cluster(connection, timeout=1, retry_seconds=0) as hasty, open_cluster(connection) as patient:
        hasty.patiently(hasty.tables)
        patient.tables()
        proxy.stall()
        with pytest.raises(TransientError, match="did not answer in 1 s"):
            read(hasty, table, versions=1)
        threading.Timer(0.2, patient.stop.set).start()
        began = time.monotonic()
        with pytest.raises(StoppedError):
            read(patient, table, versions=1)
        assert time.monotonic() - began < 10


@pytest.mark.parametrize("protocol", ["thrift", "thrift2"])
def test_a_disabled_table_and_a_huge_cell_are_named(hbase_sandbox, java, table_name, protocol):
    java.create_table(table_name)
    with open_cluster(sandbox_connections(hbase_sandbox)[f"hbase_{protocol}"], retry_seconds=0) as cluster:
        with pytest.raises(DataError, match=r"keyvalue\.maxsize|size too large"):
            cluster.write(table_name, Cells.from_tuples([(b"k", b"d", b"q", 1, PUT, bytes(11 << 20))]))
        java.disable_table(table_name)
        with pytest.raises(ConflictError, match="is disabled"):
            read(cluster, table_name, versions=1)


def test_a_cell_larger_than_a_frame_is_named(hbase_sandbox, framed_gateway_port, table):
    connection = replace(sandbox_connections(hbase_sandbox)["hbase_thrift2"], port=framed_gateway_port)
    with open_cluster(connection, transport="framed") as cluster, pytest.raises(UnsupportedError, match="max_frame"):
        cluster.write(table, Cells.from_tuples([(b"k", b"d", b"q", 1, PUT, bytes(3 << 20))]))


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["thrift", "thrift2"])
@pytest.mark.parametrize(
    "setting",
    ["hbase.thrift.server.socket.read.timeout", "hbase.client.scanner.timeout.period"],
    ids=["socket", "scanner"],
)
def test_a_pause_longer_than_the_gateway_waits(hbase_sandbox, java, table, table_name, protocol, setting):
    java.create_table(table_name)
    with hbase_sandbox.start_gateway(protocol, {setting: 1000}) as port:
        connection = replace(sandbox_connections(hbase_sandbox)[f"hbase_{protocol}"], port=port)
        with open_cluster(connection) as reader, open_cluster(connection) as writer:
            blocks = reader.scan(Scan(table, versions=1))
            writer.write(table_name, next(blocks))
            time.sleep(3)
            writer.write(table_name, Cells.from_tuples(tuples(blocks)))
    assert java.scan(table_name) == WIDE_ROW + ROWS


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["thrift", "thrift2"])
def test_a_real_quota_is_pushback(hbase_sandbox, java, table_name, protocol):
    java.create_table(table_name)
    java.set_quota(table_name, 3, per="HOURS")
    with hbase_sandbox.start_gateway(protocol, {"hbase.client.retries.number": 1}) as port:
        connection = replace(sandbox_connections(hbase_sandbox)[f"hbase_{protocol}"], port=port)
        with open_cluster(connection) as cluster, pytest.raises(BusyError):
            for _ in range(300):
                cluster.write(table_name, Cells.from_tuples(ROWS[:1]))
                time.sleep(0.1)
    java.clear_quota(table_name)
