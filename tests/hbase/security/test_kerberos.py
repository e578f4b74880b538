"""Against a real KDC and a secured HBase. The conformance suite covers reading and writing in each protection."""

import socket
import subprocess
import threading
import time
from dataclasses import replace

import pytest

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.errors import AccessError, ConfigError, StoppedError
from airflow_provider_hbase_migrate.hbase.compression import CODECS
from airflow_provider_hbase_migrate.hbase.hfile import HFileWriter
from airflow_provider_hbase_migrate.jobs.copy.spec import CopySpec
from airflow_provider_hbase_migrate.sandbox import Sandbox
from airflow_provider_hbase_migrate.sandbox.downloads import install
from airflow_provider_hbase_migrate.sandbox.layout import REALM
from airflow_provider_hbase_migrate.sandbox.process import LOOPBACK
from airflow_provider_hbase_migrate.sandbox.security import kadmin
from tests.support.clusters import open_cluster, read
from tests.support.java import PUT, Java
from tests.support.jobs import make_run, sandbox_connections

pytestmark = pytest.mark.slow

CELLS = [(b"k", b"d", b"q", 1, PUT, b"classified")]


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox(kerberos="integrity", heap="1g") as sandbox, pytest.MonkeyPatch.context() as patch:
        patch.setenv("KRB5_CONFIG", str(sandbox.layout.krb5_conf))
        patch.setenv("KRB5CCNAME", f"FILE:{sandbox.directory}/empty-cache")
        yield sandbox


@pytest.fixture(scope="module")
def java(sandbox):
    with Java(sandbox) as java:
        java.create_table("orders")
        java.write("orders", CELLS)
        yield java


@pytest.fixture(params=["hbase_default", "hbase_thrift2"])
def connection(request, sandbox, java):
    return sandbox_connections(sandbox)[request.param]


def add_user(sandbox, java, name, *options, actions="R"):
    kadmin(sandbox.layout, "add_principal", "-randkey", *options, name)
    kadmin(sandbox.layout, "ktadd", "-k", str(sandbox.layout.keytab(name)), name)
    java.grant("orders", name, actions)
    time.sleep(1)  # permissions spread through ZooKeeper
    return sandbox.layout.kerberos_extra(name)


def read_orders(connection, **extra):
    with open_cluster(connection, retry_seconds=5, **extra) as cluster:
        return read(cluster, "orders")


def test_a_denied_permission_names_user_table_and_action(sandbox, connection):
    with open_cluster(connection, **sandbox.layout.kerberos_extra("guest")) as cluster:
        for action, call in {
            "read": lambda: read(cluster, "orders"),
            "write": lambda: cluster.write("orders", Cells.from_tuples(CELLS)),
        }.items():
            with pytest.raises(AccessError) as caught:
                call()
            assert all(word in str(caught.value).lower() for word in ("guest", "orders", action))


def test_the_documented_grants_are_enough_for_a_copy(sandbox, java):
    login = add_user(sandbox, java, "copier", actions="RC")
    java.create_table("copy")
    java.grant("copy", "copier", "RWC")
    time.sleep(1)
    native = sandbox_connections(sandbox)["hbase_default"]
    run = make_run(sandbox, replace(native, id="copier", extra=login))
    CopySpec.parse(source_conn_id="copier", target_conn_id="copier", table="orders", target_table="copy").execute(run)
    assert java.scan("copy") == CELLS


def test_bulk_load(sandbox, java, tmp_path):
    java.create_table("loaded")
    with open(tmp_path / "hfile", "wb") as file:
        writer = HFileWriter(file.write, CODECS["GZ"])
        writer.write(Cells.from_tuples(CELLS))
        writer.close()
    (tmp_path / "hfile").chmod(0o666)  # HBase checks the access of its own Kerberos user
    with open_cluster(sandbox_connections(sandbox)["hbase_default"]) as cluster:
        assert cluster.bulk_load("loaded", b"k", [(b"d", (tmp_path / "hfile").as_uri())])
    assert java.scan("loaded") == CELLS


def test_protection_is_a_minimum(connection):
    assert read_orders(connection, protection="authentication") == CELLS
    with pytest.raises(AccessError, match=r"requires protection 'privacy', but .* offers only integrity"):
        read_orders(connection, protection="privacy")


def test_a_connection_without_kerberos_is_told_to_use_it(connection):
    plain = replace(connection, extra={"protocol": connection.extra.get("protocol")})
    with pytest.raises((AccessError, ConfigError), match="requires Kerberos"):
        read_orders(plain)


def test_kerberos_never_falls_back_on_an_open_cluster(connection, hbase_sandbox):
    port = sandbox_connections(hbase_sandbox)[connection.id].port
    with pytest.raises((AccessError, ConfigError), match=r"does not use Kerberos|without TLS or Kerberos"):
        read_orders(replace(connection, port=port), kerberos_service=f"hbase/localhost@{REALM}")


def test_wrong_credentials_are_named(sandbox, connection):
    with pytest.raises(ConfigError, match="not on this machine"):
        read_orders(connection, kerberos_keytab=str(sandbox.directory / "absent"))
    with pytest.raises(AccessError, match="nobody"):
        read_orders(connection, kerberos_principal="nobody")
    with pytest.raises(AccessError, match="not found in Kerberos database"):
        read_orders(connection, kerberos_service="hbas")
    with pytest.raises(AccessError, match="kinit"):
        read_orders(connection, kerberos_principal=None, kerberos_keytab=None)


def test_a_ticket_cache_serves(sandbox, connection, monkeypatch, tmp_path):
    monkeypatch.setenv("KRB5CCNAME", f"FILE:{tmp_path}/cache")
    subprocess.run([install("krb5") / "bin" / "kinit", "-kt", sandbox.layout.keytab("admin"), "admin"], check=True)
    assert read_orders(connection, kerberos_principal=None, kerberos_keytab=None) == CELLS


def test_a_job_outlives_its_tickets(sandbox, java):
    login = add_user(sandbox, java, "brief", "-maxlife", "6sec")
    connections = sandbox_connections(sandbox)
    native, gateway = (open_cluster(connections[name], **login) for name in ("hbase_default", "hbase_thrift2"))
    with native, gateway:
        assert read(native, "orders") == read(gateway, "orders") == CELLS
        time.sleep(8)
        assert read(native, "orders") == read(gateway, "orders") == CELLS
    # Closing dropped the sockets, so these calls log in again.
    with native, gateway:
        assert read(native, "orders") == read(gateway, "orders") == CELLS


def test_a_stop_ends_the_wait_for_a_silent_kdc(sandbox, connection, monkeypatch, tmp_path):
    with socket.create_server((LOOPBACK, 0)) as silent:
        settings = sandbox.layout.krb5_conf.read_text().splitlines()
        kdc = f"kdc = {LOOPBACK}:{silent.getsockname()[1]}"
        (tmp_path / "krb5.conf").write_text("\n".join(kdc if " kdc = " in line else line for line in settings))
        monkeypatch.setenv("KRB5_CONFIG", str(tmp_path / "krb5.conf"))
        (tmp_path / "keytab").write_bytes(sandbox.layout.keytab("admin").read_bytes())
        with open_cluster(connection, kerberos_keytab=str(tmp_path / "keytab")) as cluster:
            threading.Timer(1.5, cluster.stop.set).start()
            began = time.monotonic()
            with pytest.raises(StoppedError):
                cluster.tables()
            assert time.monotonic() - began < 6


def test_spnego_on_the_http_gateway(sandbox, java):
    keytab = str(sandbox.layout.keytab("HTTP"))
    kadmin(sandbox.layout, "add_principal", "-randkey", "HTTP/localhost")
    kadmin(sandbox.layout, "ktadd", "-k", keytab, "HTTP/localhost")
    settings = {
        "hbase.regionserver.thrift.http": True,
        "hbase.thrift.spnego.principal": f"HTTP/localhost@{REALM}",
        "hbase.thrift.spnego.keytab.file": keytab,
    }
    with sandbox.start_gateway("thrift2", settings) as port:
        connection = replace(sandbox_connections(sandbox)["hbase_thrift2"], host="http://localhost", port=port)
        assert read_orders(connection, protection="authentication") == CELLS
        with pytest.raises(AccessError, match="guest"):
            read_orders(connection, **sandbox.layout.kerberos_extra("guest") | {"protection": "authentication"})
        with pytest.raises(AccessError, match="requires Kerberos"):
            read_orders(replace(connection, extra={"protocol": "thrift2"}))
