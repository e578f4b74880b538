"""A stand-in for a hosted endpoint: a TLS proxy in front of HBase's real Thrift 2 HTTP gateway.

It checks the AccessKey headers, enforces the documented limits and meters capacity units. It reads requests with
HBase's own IDL and shares no code with the client.
"""

import functools
import http.client
import io
import ssl
import threading
import time
import zipfile
from collections import Counter
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
import thriftpy2
from thriftpy2.protocol.cybin import TCyBinaryProtocol
from thriftpy2.thrift import TApplicationException, TMessageType
from thriftpy2.transport.memory import TCyMemoryBuffer

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.sandbox.process import LOOPBACK
from airflow_provider_hbase_migrate.sandbox.releases import RELEASES
from airflow_provider_hbase_migrate.sandbox.security import write_certificates

KEY_ID, SECRET = "test-key-id", "test-key-secret"
MAX_REQUEST, MAX_BATCH, MAX_OPERATIONS, MAX_REPLY, MAX_REGIONS = 2 << 20, 1 << 20, 100, 4 << 20, 64
WRITE_UNIT, READ_UNIT = 1024, 4096

_CELL_OVERHEAD = 24
_NOT_OFFERED = {"openScanner", "getScannerRows", "closeScanner", "getAllRegionLocations", "getRegionLocation"}


class Write(NamedTuple):
    time: float
    units: int
    operations: int
    bytes: int


class Refusal(Exception):
    pass


@functools.cache
def apache_idl():
    with zipfile.ZipFile(next(RELEASES["2.6"].jar_folder().glob("hbase-thrift-*.jar"))) as jar:
        text = jar.read("org/apache/hadoop/hbase/thrift2/hbase.thrift").decode()
    return thriftpy2.load_fp(io.StringIO(text), "apache_thrift2_thrift")


def _decode(data, kind):
    protocol = TCyBinaryProtocol(TCyMemoryBuffer(data), decode_response=False)
    method, message_type, _ = protocol.read_message_begin()
    if message_type == TMessageType.EXCEPTION:
        return method, None
    return method, protocol.read_struct(getattr(apache_idl().THBaseService, f"{method}_{kind}")())


def _encode(method, message_type, struct):
    protocol = TCyBinaryProtocol(TCyMemoryBuffer())
    protocol.write_message_begin(method, message_type, 0)
    protocol.write_struct(struct)
    return protocol.trans.getvalue()


def _cell_sizes(operation):
    cells = getattr(operation, "columnValues", None) or getattr(operation, "columns", None) or []
    return [
        _CELL_OVERHEAD + sum(map(len, (operation.row, cell.family, cell.qualifier or b"", getattr(cell, "value", b""))))
        for cell in cells
    ]


def _units(size, unit):
    return -(-size // unit)


class Serverless:
    """`writes` lists each accepted batch, `refusals` each broken limit; `throttled` and `read_units` count.

    Set `capacity` (write units a second) to make it push back, and `idle_seconds` to drop idle sockets.
    `ignores_raw`, `omits_types` and `hides_meta` make it behave as a poorer endpoint might.
    """

    def __init__(self, gateway_port, certificates):
        self.capacity = self.idle_seconds = None
        self.ignores_raw = self.omits_types = self.hides_meta = False
        self.writes, self.refusals = [], []
        self.throttled = self.read_units = 0
        self.ca_file = str(certificates.pem("ca"))
        self._gateway_port = gateway_port
        self._lock = threading.Lock()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificates.pem("server"), certificates.pem("server-key"))
        self._server = ThreadingHTTPServer((LOOPBACK, 0), _Handler)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self._server.socket.listen(128)
        self._server.endpoint = self
        self._server.handle_error = lambda *_: None  # Clients that distrust the certificate hang up.
        self.port = self._server.server_address[1]
        self.url = f"https://{LOOPBACK}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def connection(self, conn_id="serverless", **extra):
        extra = {"tls_ca_file": self.ca_file} | extra
        return Connection(conn_id, "hbase_serverless", self.url, login=KEY_ID, password=SECRET, extra=extra)

    def airflow_connection(self, **extra):
        """The JSON form, for an AIRFLOW_CONN_ variable."""
        fields = {"conn_type": "hbase_serverless", "host": self.url, "login": KEY_ID, "password": SECRET}
        return fields | {"extra": self.connection(**extra).extra}

    @property
    def write_units(self):
        return sum(write.units for write in self.writes)

    def units_per_second(self):
        """Write units in each second since the first write."""
        seconds = Counter()
        for write in self.writes:
            seconds[int(write.time - self.writes[0].time)] += write.units
        return [seconds[second] for second in range(max(seconds, default=-1) + 1)]

    def busiest_second(self):
        """The most write units in any window of one second."""
        return max((self._units_in_second_before(write.time) for write in self.writes), default=0)

    def _units_in_second_before(self, moment):
        return sum(write.units for write in self.writes if moment - 1 < write.time <= moment)

    def answer(self, request):
        method, arguments = _decode(request, "args")
        if method in _NOT_OFFERED:
            unknown = TApplicationException(TApplicationException.UNKNOWN_METHOD, f"Invalid method name: '{method}'")
            return _encode(method, TMessageType.EXCEPTION, unknown)
        try:
            self._admit(method, arguments, len(request))
            if method in ("getScannerResults", "getMultiple"):
                return self._read(method, arguments)
            return self._forward(request)
        except Refusal as refusal:
            result = getattr(apache_idl().THBaseService, f"{method}_result")(io=apache_idl().TIOError(str(refusal)))
            return _encode(method, TMessageType.REPLY, result)

    def _admit(self, method, arguments, size):
        self._limit("request bytes", size, MAX_REQUEST)
        if self.hides_meta and getattr(arguments, "table", None) == b"hbase:meta":
            raise Refusal("System tables are not offered")
        if method == "createTable":
            self._limit("initial regions", len(arguments.splitKeys or ()) + 1, MAX_REGIONS)
        elif method == "getMultiple":
            self._limit("operations", len(arguments.tgets), MAX_OPERATIONS)
        elif method in ("putMultiple", "deleteMultiple"):
            self._meter(arguments.tputs if method == "putMultiple" else arguments.tdeletes)

    def _meter(self, operations):
        self._limit("operations", len(operations), MAX_OPERATIONS)
        cells = [_cell_sizes(operation) for operation in operations]
        size = sum(map(sum, cells))
        if sum(map(len, cells)) > 1:
            self._limit("batch bytes", size, MAX_BATCH)
        units = sum(_units(sum(sizes), WRITE_UNIT) for sizes in cells)
        with self._lock:
            now = time.monotonic()
            if self.capacity is not None and self._units_in_second_before(now) >= self.capacity:
                self.throttled += 1
                raise Refusal("RpcThrottlingException: write capacity unit exceeded - wait 200ms")
            self.writes.append(Write(now, units, len(operations), size))

    def _read(self, method, arguments):
        if self.ignores_raw:
            for query in getattr(arguments, "tgets", None) or [arguments.tscan]:
                query.attributes = None
        reply = self._forward(_encode(method, TMessageType.CALL, arguments))
        self._limit("reply bytes", len(reply), MAX_REPLY)
        _, result = _decode(reply, "result")
        if result is None or not result.success:
            return reply
        with self._lock:
            self.read_units += _units(sum(sum(_cell_sizes(row)) for row in result.success if row.row), READ_UNIT)
        if not self.omits_types:
            return reply
        for row in result.success:
            for cell in row.columnValues:
                cell.type = None
        return _encode(method, TMessageType.REPLY, result)

    def _limit(self, what, amount, limit):
        if amount > limit:
            self.refusals.append(f"{amount} {what} exceed the limit of {limit}")
            raise Refusal(self.refusals[-1])

    def _forward(self, request):
        with closing(http.client.HTTPConnection(LOOPBACK, self._gateway_port, timeout=120)) as gateway:
            gateway.request("POST", "/", request, {"Content-Type": "application/x-thrift"})
            return gateway.getresponse().read()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    @property
    def timeout(self):
        return self.server.endpoint.idle_seconds

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"]))
        is_known = (self.headers["ACCESSKEYID"], self.headers["ACCESSSIGNATURE"]) == (KEY_ID, SECRET)
        reply = self.server.endpoint.answer(request) if is_known else b""
        self.send_response(200 if is_known else 403)
        self.send_header("Content-Type", "application/x-thrift")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def http_gateway_port(hbase_sandbox):
    with hbase_sandbox.start_gateway("thrift2", {"hbase.regionserver.thrift.http": True}) as port:
        yield port


@pytest.fixture(scope="session")
def framed_gateway_port(hbase_sandbox):
    with hbase_sandbox.start_gateway("thrift2", args=["-f"]) as port:
        yield port


@pytest.fixture(scope="session")
def certificates(hbase_sandbox, tmp_path_factory):
    """`.pem(name)` is the file of "ca", "server", "server-key", "client" or "client-key"."""
    layout = hbase_sandbox.layout.model_copy(update={"directory": tmp_path_factory.mktemp("certificates")})
    layout.conf.mkdir()
    write_certificates(layout)
    return layout


@pytest.fixture
def serverless(http_gateway_port, certificates):
    """A fresh endpoint onto the sandbox's cluster, whose tables `java` sees."""
    with Serverless(http_gateway_port, certificates) as endpoint:
        yield endpoint
