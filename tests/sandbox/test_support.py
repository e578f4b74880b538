"""The oracle and the proxy, on which other tests rely."""

import socket
import socketserver
import threading
import time

import pytest

from tests.sandbox.checks import check_cells, check_reshaping, eventually
from tests.support.java import PUT, Java, JavaError
from tests.support.proxy import Proxy


def test_oracle_writes_reads_and_reshapes(java, table_name):
    check_cells(java, f"oracle:{table_name}")
    check_reshaping(java, f"oracle:{table_name}")


def test_oracle_reports_errors_and_goes_on(java, table_name):
    with pytest.raises(JavaError, match="TableNotFoundException"):
        java.describe(table_name)
    assert java.to_bytes("decimal", "1.5") == b"\0\0\0\x01\x0f"
    assert java.to_string_binary(b"\0a\\") == r"\x00a\x5C"


@pytest.mark.slow
def test_cell_ttl_and_quota_take_effect(hbase_sandbox, java, table_name):
    java.create_table(table_name)
    java.write(table_name, [(b"row", b"d", b"q", None, PUT, b"value")], ttl_ms=3000)
    assert java.scan(table_name)
    assert eventually(lambda: not java.scan(table_name))

    java.set_quota(table_name, 1, per="HOURS")
    with Java(hbase_sandbox, settings={"hbase.client.retries.number": 0}) as impatient:

        def is_throttled():
            try:
                impatient.write(table_name, [(b"row", b"d", b"q", None, PUT, b"value")])
            except JavaError as error:
                return "Throttling" in str(error)
            return False

        assert eventually(is_throttled)
        java.clear_quota(table_name)
        assert eventually(lambda: not is_throttled())


@pytest.fixture
def proxy():
    def echo(client, *_):
        while data := client.recv(100):
            client.sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), echo) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        with Proxy(server.server_address[1]) as proxy:
            yield proxy
        server.shutdown()


def send(proxy, data):
    client = socket.create_connection(("127.0.0.1", proxy.port), 10)
    client.sendall(data)
    return client


def test_proxy_cuts_once_after_so_many_bytes(proxy):
    proxy.cut(after_bytes=3)
    with send(proxy, b"abcdef") as client:
        assert (client.recv(9), client.recv(9)) == (b"abc", b"")
    with send(proxy, b"again") as client:
        assert client.recv(9) == b"again"


def test_proxy_stalls_and_resumes(proxy):
    proxy.stall(after_bytes=2)
    with send(proxy, b"abcd") as client:
        assert client.recv(9) == b"ab"
        client.settimeout(0.2)
        with pytest.raises(TimeoutError):
            client.recv(9)
        proxy.resume()
        client.settimeout(10)
        assert client.recv(9) == b"cd"


def test_proxy_delays(proxy):
    proxy.delay = 0.2
    start = time.monotonic()
    with send(proxy, b"a") as client:
        assert client.recv(9) == b"a"
    assert time.monotonic() - start >= 0.2
