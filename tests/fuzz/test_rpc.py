"""Damaged replies from a server on loopback."""

import io
import socket
import socketserver
import threading
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
from google.protobuf.proto import serialize_length_prefixed

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint
from airflow_provider_hbase_migrate.hbase.native import hbase_pb2 as pb
from airflow_provider_hbase_migrate.hbase.native import rpc
from airflow_provider_hbase_migrate.hbase.native.locator import Locator
from airflow_provider_hbase_migrate.hbase.native.rpc import Pool
from airflow_provider_hbase_migrate.hbase.native.scanner import Location, scan_region
from airflow_provider_hbase_migrate.hbase.native.zookeeper import Directory
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.sandbox.process import LOOPBACK
from airflow_provider_hbase_migrate.stop import Stop
from tests.fuzz.damage import damage_bytes, withstands
from tests.support.java import PUT

ROWS = [(b"a", b"d", b"q", 5, PUT, b"one"), (b"a", b"d", b"r", 5, PUT, b""), (b"b", b"d", b"q", 5, PUT, b"two")]
ENDPOINT = Endpoint(conn_id="fuzz", host=LOOPBACK, login="user", timeout=20)


@pytest.fixture(scope="module")
def server():
    """Sends `reply` to each client, and then nothing more."""

    def answer(client, *_):
        with suppress(OSError):
            client.sendall(server.reply)
            client.shutdown(socket.SHUT_WR)
            while client.recv(1 << 16):
                pass

    with socketserver.ThreadingTCPServer((LOOPBACK, 0), answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def body(header, *messages, block=b""):
    out = io.BytesIO()
    if block:
        header.cell_block.length = len(block)
    for message in (header, *messages):
        serialize_length_prefixed(message, out)
    return out.getvalue() + block


def scan_body(cells, counts):
    response = pb.ScanResponse(cells_per_result=counts, scanner_id=7, more_in_region=False)
    return body(pb.ResponseHeader(call_id=1), response, block=Cells.from_tuples(cells).data.tobytes())


def framed(content):
    return len(content).to_bytes(4) + content


def scan(server, reply):
    server.reply = reply
    with closing(Pool(ENDPOINT, Stop())) as pool:
        blocks = list(scan_region(pool, Location(b"region", ALL_KEYS, server.server_address), Scan("t")))
    assert all(start < len(cells) for cells in blocks for start in cells.row_starts)
    return [cell for cells in blocks for cell in cells.tuples()]


def test_damaged_frames(rng, server, monkeypatch):
    # Room for an announced length is reserved, up to this limit. Tracing would count pages that are never touched.
    monkeypatch.setattr(rpc, "LARGEST_MESSAGE", 32 << 20)
    failure = pb.ResponseHeader.Failure(class_name=b"a.RpcThrottlingException", trace=b"slow - wait 1mins, 2.5sec")
    bodies = [scan_body(ROWS, [2, 1])] * 3 + [body(pb.ResponseHeader(call_id=1, failure=failure))]
    assert scan(server, framed(bodies[0])) == ROWS

    def replies():
        for _ in range(300):
            yield framed(damage_bytes(rng, rng.choice(bodies)))
            yield damage_bytes(rng, framed(rng.choice(bodies)))
            yield framed(scan_body(ROWS, rng.choices((0, 1, 2, 3, 2**31, 2**32 - 1), k=rng.randrange(4))))

    withstands(lambda reply: scan(server, reply), replies())


def test_damaged_rows_of_hbase_meta(rng, server):
    zookeeper = SimpleNamespace(directory=lambda: Directory("id", None, server.server_address), forget=lambda: None)

    def locate(values):
        cells = [(b"t,,1.a.", b"info", name, 1, PUT, value) for name, value in values.items()]
        server.reply = framed(scan_body(cells, [2]))
        with closing(Pool(ENDPOINT, Stop())) as pool:
            location = Locator(pool, zookeeper).locate("t", b"row")
        assert 0 < location.address[1] < 2**16

    whole = {b"regioninfo": b"PBUF" + pb.RegionInfo(split=False).SerializeToString(), b"server": b"127.0.0.1:16020"}
    names = rng.choices(list(whole), k=300)
    withstands(locate, (whole | {name: damage_bytes(rng, whole[name])} for name in names))
