"""Each kind of cluster that the sandbox offers, judged by HBase's Java client."""

import socket
import ssl
from contextlib import closing

import happybase
import psutil
import pytest

from airflow_provider_hbase_migrate.sandbox import Sandbox
from tests.sandbox.checks import LIVE, check_cells, check_reshaping, eventually, listening_addresses
from tests.support.java import PUT, Java, JavaError

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

GIVE_UP_SOON = {"hbase.client.retries.number": 2}


def assert_listens_on_loopback_only(sandbox):
    addresses = listening_addresses(psutil.Process().children(recursive=True))
    assert ("127.0.0.1", sandbox.thrift2_port) in addresses
    assert {host for host, _ in addresses} == {"127.0.0.1"}


@pytest.mark.parametrize("version", ["1.4", "2.4"])
def test_older_release(version, table_name):
    with Sandbox(version=version) as sandbox, Java(sandbox) as java:
        assert f"HBase {version}." in sandbox.layout.log("master").read_text()
        assert_listens_on_loopback_only(sandbox)
        check_cells(java, table_name)
        with closing(happybase.Connection("127.0.0.1", sandbox.thrift_port)) as gateway:
            assert gateway.table(table_name).row(b"z") == {b"d:": b"z"}
        check_reshaping(java, table_name)


def test_regions_survive_the_death_of_their_server(table_name):
    with Sandbox(region_servers=2, heap="1g") as sandbox, Java(sandbox) as java:
        assert_listens_on_loopback_only(sandbox)
        ports = sandbox.layout.region_server_ports
        check_cells(java, table_name)
        unflushed = (b"zz", b"d", b"q", 1, PUT, b"only in the log")
        java.write(table_name, [unflushed])
        victim = ports.index(java.regions(table_name)[0].server_port)

        sandbox.kill_region_server(victim)
        assert java.scan(table_name) == [*LIVE, unflushed]
        assert java.regions(table_name)[0].server_port == ports[1 - victim]

        sandbox.start_region_server(victim)
        java.move(table_name)
        assert java.regions(table_name)[0].server_port == ports[victim]
        assert java.scan(table_name) == [*LIVE, unflushed]


@pytest.mark.parametrize("protection", ["authentication", "integrity", "privacy"])
def test_kerberos(protection, table_name):
    with Sandbox(kerberos=protection) as sandbox, Java(sandbox) as java:
        assert_listens_on_loopback_only(sandbox)
        assert sandbox.connections["hbase_guest"]["extra"]["protection"] == protection
        check_cells(java, table_name)

        assert java.get_by_secured_gateway(sandbox.thrift2_port, table_name, b"z") == b"z"

        with Java(sandbox, user="guest") as guest:
            with pytest.raises(JavaError, match=r"AccessDeniedException.*guest"):
                guest.get_by_secured_gateway(sandbox.thrift2_port, table_name, b"z")
            with pytest.raises(JavaError, match=r"AccessDeniedException.*guest"):
                guest.scan(table_name)
            java.grant(table_name, "guest", "R")
            assert eventually(lambda: can_scan(guest, table_name))

        other = {"hbase.rpc.protection": "integrity" if protection == "privacy" else "privacy"}
        with Java(sandbox, settings=other | GIVE_UP_SOON) as mismatched:
            assert not can_scan(mismatched, table_name)


def can_scan(java, table):
    try:
        return java.scan(table) == LIVE
    except JavaError:
        return False


def test_tls(table_name):
    with Sandbox(tls=True) as sandbox, Java(sandbox) as java:
        check_cells(java, table_name)
        extra = sandbox.connections["hbase_default"]["extra"]
        context = ssl.create_default_context(cafile=extra["tls_ca_file"])
        context.maximum_version = ssl.TLSVersion.TLSv1_2  # Later, a refused client learns it after the handshake.

        def shake_hands():
            with socket.create_connection(("127.0.0.1", sandbox.layout.region_server_ports[0]), 30) as plain:
                context.wrap_socket(plain, server_hostname="127.0.0.1").close()

        with pytest.raises((ssl.SSLError, ConnectionResetError)):
            shake_hands()
        context.load_cert_chain(extra["tls_cert_file"], extra["tls_key_file"])
        shake_hands()

        with Java(sandbox, settings={"hbase.client.netty.tls.enabled": "false"} | GIVE_UP_SOON) as plaintext:
            assert not can_scan(plaintext, table_name)
