"""Hosted endpoints, against the stand-in of tests/support/serverless.py."""

import json
import time
import uuid
from dataclasses import replace

import pytest

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.errors import AccessError, BusyError, ConfigError, UnsupportedError
from airflow_provider_hbase_migrate.hbase.schema import Family, Table
from airflow_provider_hbase_migrate.hooks import HBaseServerlessHook
from tests.support.clusters import open_cluster, read
from tests.support.java import DELETE_COLUMN, PUT
from tests.support.serverless import SECRET

CELLS = [(b"k", b"d", b"gone", 2, DELETE_COLUMN, b""), (b"k", b"d", b"q", 1, PUT, b"")]


@pytest.fixture(scope="module")
def table(java):
    name = f"hosted_{uuid.uuid4().hex[:8]}"
    java.create_table(name)
    java.write(name, CELLS)
    return name


@pytest.fixture
def cluster(serverless):
    with open_cluster(serverless.connection()) as cluster:
        yield cluster


def test_the_hook_connects(serverless, table, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_HOSTED", json.dumps(serverless.airflow_connection()))
    hook = HBaseServerlessHook("hosted")
    assert hook.test_connection()[0]
    with hook.get_conn() as cluster:
        assert read(cluster, table, raw=True) == CELLS


def test_batches_keep_to_the_limits(serverless, cluster, java, table_name):
    java.create_table(table_name)
    cells = [(b"r%03d" % number, b"d", b"q", 1, PUT, bytes(20_000 if number < 120 else 1)) for number in range(350)]
    cluster.write(table_name, Cells.from_tuples(cells))
    assert java.scan(table_name) == cells
    assert not serverless.refusals
    assert max(write.operations for write in serverless.writes) == 100
    assert 1_000_000 < max(write.bytes for write in serverless.writes) <= 1_048_576
    assert serverless.write_units == 120 * 20 + 230


def test_what_cannot_fit_is_refused_before_it_is_sent(serverless, cluster, table):
    with pytest.raises(UnsupportedError, match="2 MB"):
        cluster.write(table, Cells.from_tuples([(b"k", b"d", b"q", 1, PUT, bytes(2 << 20))]))
    with pytest.raises(ConfigError, match="allows 64"):
        cluster.create_table(Table(name="t", families=(Family(name=b"d"),)), [b"%02d" % key for key in range(64)])
    assert not serverless.refusals


def test_a_page_that_outgrows_the_reply_limit_is_read_again_in_smaller_ones(serverless, cluster, java, table_name):
    java.create_table(table_name)
    cells = [(b"r%03d" % number, b"d", b"q", 1, PUT, bytes(1 if number < 9 else 900_000)) for number in range(17)]
    java.write(table_name, cells)
    assert read(cluster, table_name) == cells
    assert serverless.refusals
    java.drop_table(table_name)


def test_pushback_and_idle_sockets(serverless, cluster, table):
    serverless.idle_seconds = 0.3
    cluster.write(table, Cells.from_tuples(CELLS[1:]))
    time.sleep(0.6)
    cluster.write(table, Cells.from_tuples(CELLS[1:]))
    serverless.capacity = 0
    with pytest.raises(BusyError) as caught:
        cluster.write(table, Cells.from_tuples(CELLS[1:]))
    assert (len(serverless.writes), caught.value.wait) == (2, pytest.approx(0.2))


@pytest.mark.parametrize("shortcoming", ["ignores_raw", "omits_types"])
def test_a_marker_never_becomes_an_empty_put(serverless, cluster, table, shortcoming):
    setattr(serverless, shortcoming, True)
    with pytest.raises(UnsupportedError, match="read delete markers"):
        read(cluster, table, raw=True)
    assert read(cluster, table) == CELLS[1:]


def test_types_that_vanish_after_the_probe_fail_the_scan(serverless, cluster, table):
    assert cluster.abilities.raw_scans
    serverless.omits_types = True
    with pytest.raises(UnsupportedError, match="without their types"):
        read(cluster, table, raw=True)


def test_abilities_are_found_without_system_tables(serverless, cluster, java, table):
    java.create_table(first := f"0_{table}")
    java.write(first, CELLS)
    serverless.hides_meta = True
    assert read(cluster, table, raw=True) == CELLS
    java.drop_table(first)


def test_the_certificate_and_its_name_are_verified(serverless):
    for connection in (
        replace(serverless.connection(), extra={}),
        replace(serverless.connection(), host=f"https://127.1:{serverless.port}"),
    ):
        with open_cluster(connection) as cluster, pytest.raises(AccessError, match="cannot be trusted"):
            cluster.tables()


def test_a_wrong_secret_is_named_but_not_shown(serverless):
    connection = replace(serverless.connection(), password="hunter2")
    with open_cluster(connection) as cluster, pytest.raises(AccessError, match="AccessKey") as caught:
        cluster.tables()
    assert "hunter2" not in str(caught.value)


def test_space_pasted_around_a_secret_and_a_bare_host_do_no_harm(serverless, table):
    connection = replace(serverless.connection(), password=f" {SECRET}\r\n", host="localhost", port=serverless.port)
    with open_cluster(connection) as cluster:
        assert table in cluster.tables()


@pytest.mark.parametrize("field", ["login", "password", "host"])
@pytest.mark.parametrize("text", ["hunter2\r\ndoAs: admin", "hunter2\n x", "hunter2\x00", "hunter2é"])
def test_headers_cannot_be_injected(serverless, field, text):
    with pytest.raises(ConfigError, match=field) as caught:
        open_cluster(replace(serverless.connection(), **{field: f"{serverless.url}/{text}"}))
    assert "hunter2" not in str(caught.value)
