"""RPC TLS with client certificates. The conformance suite covers reading and writing."""

from dataclasses import replace

import pytest

from airflow_provider_hbase_migrate.errors import AccessError, ConfigError
from airflow_provider_hbase_migrate.sandbox import Sandbox
from tests.support.clusters import open_cluster
from tests.support.jobs import sandbox_connections


@pytest.fixture(scope="module")
def secured():
    with Sandbox(tls=True, heap="1g") as sandbox:
        yield sandbox_connections(sandbox)["hbase_default"]


def tables(connection, **extra):
    with open_cluster(connection, retry_seconds=5, **extra) as cluster:
        return cluster.tables()


@pytest.mark.slow
def test_both_sides_check_certificates(secured, certificates):
    assert tables(secured) == []
    with pytest.raises(AccessError, match="cannot be trusted"):
        tables(secured, tls_ca_file=None)
    with pytest.raises(AccessError, match="client certificate"):
        tables(secured, tls_cert_file=None, tls_key_file=None)
    with pytest.raises(AccessError, match="client certificate"):
        tables(secured, tls_cert_file=str(certificates.pem("client")), tls_key_file=str(certificates.pem("client-key")))
    with pytest.raises(ConfigError, match="requires TLS"):
        tables(replace(secured, extra={}))


def test_tls_never_falls_back_to_plain_text(hbase_sandbox):
    with pytest.raises(ConfigError, match="does not speak TLS"):
        tables(sandbox_connections(hbase_sandbox)["hbase_default"], tls=True)


def test_unusable_files_are_named(hbase_sandbox, certificates, tmp_path):
    connection = sandbox_connections(hbase_sandbox)["hbase_default"]
    with pytest.raises(ConfigError, match=r"tls_ca_file .* must be the path of a file"):
        tables(connection, tls_ca_file=str(tmp_path / "absent.pem"))
    with pytest.raises(ConfigError, match="must match its certificate"):
        tables(connection, tls_cert_file=str(certificates.pem("client")), tls_key_file=str(certificates.pem("ca-key")))
