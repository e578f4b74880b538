"""What only the native protocol does, and its recovery. tests/hbase/conformance covers what all protocols share."""

import dataclasses
import threading
import time
import uuid

import pytest

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, covers
from airflow_provider_hbase_migrate.errors import (
    ConfigError,
    ConflictError,
    NotFoundError,
    StoppedError,
    TransientError,
    UnreachableError,
)
from airflow_provider_hbase_migrate.hbase.native import scanner
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.hbase.schema import Family, Region, Table
from airflow_provider_hbase_migrate.jobs.planning import plan_parts
from airflow_provider_hbase_migrate.sandbox import Sandbox
from airflow_provider_hbase_migrate.sandbox.process import free_port
from tests.support.java import DELETE, DELETE_COLUMN, DELETE_FAMILY, DELETE_FAMILY_VERSION, PUT, Java
from tests.support.jobs import make_run, region_server_proxy, sandbox_connections

ROWS = [(b"row%03d" % number, b"d", b"q", 1000, PUT, b"v" * 200) for number in range(100)]
WIDE_ROW = [(b"wide", b"d", b"c%03d" % number, 1000, PUT, b"v" * 200) for number in range(250)]


def read(blocks):
    return [cell for block in blocks for cell in block.tuples()]


def connect(sandbox, **changes):
    connection = dataclasses.replace(sandbox_connections(sandbox)["hbase_default"], **changes)
    return make_run(sandbox, connection).cluster("hbase_default")


@pytest.fixture
def cluster(hbase_sandbox):
    with connect(hbase_sandbox) as cluster:
        yield cluster


@pytest.fixture
def small_replies(monkeypatch):
    monkeypatch.setattr(scanner, "REPLY_BYTES", 3000)


@pytest.fixture(scope="module")
def filled(java):
    name = f"native_{uuid.uuid4().hex[:8]}"
    java.create_table(name)
    java.write(name, ROWS + WIDE_ROW)
    return name


def test_writes_keep_versions_and_markers_across_regions(cluster, java, table_name):
    table = f"native:{table_name}"
    families = (Family(name=b"d", attributes={"VERSIONS": "5", "KEEP_DELETED_CELLS": "TRUE"}), Family(name=b"e"))
    cluster.create_table(Table(name=table, families=families), [b"n", b"g"])
    kinds = [(b"", 9, DELETE_FAMILY), (b"", 8, DELETE_FAMILY), (b"", 7, DELETE_FAMILY_VERSION)]
    kinds += [(b"q", 30, PUT), (b"q", 20, DELETE), (b"q", 20, PUT), (b"q", 10, DELETE_COLUMN)]
    cells = [
        (row, b"d", qualifier, timestamp, kind, b"v" * (kind == PUT))
        for row in (b"\x00", b"g", b"m" * 300, b"z")
        for qualifier, timestamp, kind in kinds
    ]
    cluster.write(table, Cells.from_tuples(cells[::-1]))
    assert java.scan(table, raw=True) == cells == read(cluster.scan(Scan(table, raw=True)))
    assert [region.keys.start for region in cluster.regions(table)] == [b"", b"g", b"n"]
    with pytest.raises(ConflictError):
        cluster.create_table(Table(name=table, families=families))
    cluster.drop_table(table)
    cluster.drop_table(table)
    assert table not in java.tables()


def test_one_refused_row_fails_the_write(cluster, filled):
    with pytest.raises(NotFoundError, match="nope"):
        cluster.write(filled, Cells.from_tuples([ROWS[0], (b"x", b"nope", b"q", 1, PUT, b"")]))


def test_a_cell_keeps_its_own_ttl(cluster, java, table_name):
    copy, now = f"{table_name}_copy", int(time.time() * 1000)
    java.create_table(table_name)
    java.create_table(copy)
    java.write(table_name, [(b"k", b"d", b"q", now, PUT, b"v")], ttl_ms=3_600_000)
    [cells] = cluster.scan(Scan(table_name))
    cluster.write(copy, cells)
    [copied] = cluster.scan(Scan(copy))
    assert copied.tags.to_pylist() == [b"\x00\x09\x08" + (3_600_000).to_bytes(8)]


def test_a_clone_is_frozen_and_never_replaces_a_table(cluster, java, table_name):
    java.create_table(table_name)
    java.write(table_name, ROWS[:2])
    cluster.take_snapshot(table_name, table_name)
    java.write(table_name, ROWS[2:4])
    with pytest.raises(ConflictError):
        cluster.clone_snapshot(table_name, table_name)
    cluster.clone_snapshot(table_name, f"{table_name}_clone")
    assert java.scan(f"{table_name}_clone") == ROWS[:2]
    assert table_name in cluster.snapshots()
    cluster.delete_snapshot(table_name)
    cluster.delete_snapshot(table_name)
    assert table_name not in java.snapshots()


@pytest.mark.parametrize("event", ["split", "merge", "move"])
def test_every_row_comes_once_when_regions_change_in_mid_scan(cluster, java, table_name, small_replies, event):
    java.create_table(table_name, splits=[b"row070"])
    java.write(table_name, ROWS)
    blocks = cluster.scan(Scan(table_name))
    first = next(blocks).tuples()
    getattr(java, event)(table_name, *[b"row040"][: event == "split"])
    assert 0 < len(first) < 40
    assert first + read(blocks) == ROWS


@pytest.mark.parametrize("after_bytes", [1, 2000, 9000])
def test_a_row_in_pieces_survives_dropped_connections(hbase_sandbox, filled, small_replies, after_bytes):
    with region_server_proxy(hbase_sandbox) as proxy, connect(hbase_sandbox) as cluster:
        cells = []
        for number, block in enumerate(cluster.scan(Scan(filled))):
            assert len(block) < 50
            cells += block.tuples()
            if number % 7 == 0:
                proxy.cut(after_bytes)
    assert cells == ROWS + WIDE_ROW


def test_an_expired_scanner_is_reopened(small_replies):
    settings = {"hbase.client.scanner.timeout.period": "1000", "hbase.server.thread.wakefrequency": "100"}
    with Sandbox(settings=settings) as sandbox, Java(sandbox) as java, connect(sandbox) as cluster:
        java.create_table("t")
        java.write("t", ROWS)
        cells, reopened = [], []
        scan_once = cluster._scan_once
        cluster._scan_once = lambda scan: reopened.append(scan) or scan_once(scan)
        for block in cluster.scan(Scan("t")):
            if len(cells) < 40 <= len(cells) + len(block):
                time.sleep(2.5)
            cells += block.tuples()
    assert cells == ROWS
    assert len(reopened) > 1


def test_a_stalled_server_times_out_and_a_stop_ends_the_wait(hbase_sandbox, filled, small_replies):
    with region_server_proxy(hbase_sandbox) as proxy:
        with connect(hbase_sandbox, extra={"timeout": 3, "retry_seconds": 0}) as cluster:
            blocks = cluster.scan(Scan(filled))
            next(blocks)
            proxy.stall()
            with pytest.raises(TransientError, match="timed out"):
                read(blocks)
        with connect(hbase_sandbox) as cluster:
            threading.Timer(0.5, cluster.stop.set).start()
            began = time.monotonic()
            with pytest.raises(StoppedError):
                read(cluster.scan(Scan(filled)))
            assert time.monotonic() - began < 10
        proxy.resume()


def test_a_disabled_table_is_named(cluster, java, table_name):
    java.create_table(table_name)
    java.disable_table(table_name)
    with pytest.raises(ConflictError, match="is disabled"):
        read(cluster.scan(Scan(table_name)))


def test_wrong_addresses_are_named(hbase_sandbox):
    with pytest.raises(UnreachableError, match="No ZooKeeper answers"):
        connect(hbase_sandbox, port=free_port(), extra={"timeout": 0.2}).tables()
    with pytest.raises(ConfigError, match="znode_parent"):
        connect(hbase_sandbox, extra={"znode_parent": "/hbase-unsecure"}).tables()
    with pytest.raises(ConfigError, match="Did you mean 'protocol'"):
        connect(hbase_sandbox, extra={"protocoll": "thrift"})


def test_one_huge_region_is_divided_evenly(cluster, filled, monkeypatch):
    monkeypatch.setattr(cluster, "regions", lambda table: [Region(ALL_KEYS, 2**34)])
    parts = plan_parts(cluster, filled, ALL_KEYS, channels=4)
    assert covers((part.keys for part in parts), ALL_KEYS)
    assert len(parts) == 8
    assert max(sum(row in part.keys for row, *_ in ROWS) for part in parts) <= 14


def test_tiny_regions_are_grouped(cluster, filled, monkeypatch):
    regions = [Region(keys, 0) for keys in ALL_KEYS.split(b"%05d" % number for number in range(3999))]
    monkeypatch.setattr(cluster, "regions", lambda table: regions)
    parts = plan_parts(cluster, filled, ALL_KEYS, channels=4)
    assert covers((part.keys for part in parts), ALL_KEYS)
    assert len(parts) == 8
