"""Finds out what listens on a port that did not answer as expected, so that the error can say what to change."""

import ssl
import struct
from contextlib import closing, suppress
from enum import Enum

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.hbase.wire import BrokenError, ConnectError, SilenceError, Wire
from airflow_provider_hbase_migrate.stop import Stop

_PROBE_SECONDS = 2
_THRIFT = b"\x80\x01\x00"
_METHOD = b"getThriftServerType"
# A Thrift server takes the first four bytes of any text for a length, and may run out of memory. So no probe is text:
# web servers are made to answer by the line ends that stand in this call's sequence number.
_CALL = _THRIFT + b"\x01" + len(_METHOD).to_bytes(4) + _METHOD + b"\r\n\r\n" + b"\x00"
_FRAMED_CALL = len(_CALL).to_bytes(4) + _CALL
_RESUME_ZOOKEEPER_SESSION = struct.pack(">iiqiqi16s?", 45, 0, 0, 4000, 1, 16, b"", False)
_UNKNOWN_SASL_MECHANISM = b"\x01\x00\x00\x00\x01?"
_ZOOKEEPER_REPLY = struct.pack(">ii", 37, 0)


class Port(Enum):
    ZOOKEEPER = "is ZooKeeper. Use protocol 'native', or give the port of a Thrift gateway (9090 by default)"
    RPC = (
        "is the RPC port of a master or region server. Give ZooKeeper's port (2181 by default) for protocol 'native', "
        "or a gateway's (9090 by default) for 'thrift2' and 'thrift'"
    )
    BUFFERED = (
        "is a Thrift gateway without TLS or Kerberos. Use protocol 'thrift2' or 'thrift' with transport 'buffered'"
    )
    FRAMED = "is a Thrift gateway without TLS or Kerberos. Use protocol 'thrift2' or 'thrift' with transport 'framed'"
    KERBEROS = (
        "is a Thrift gateway that requires Kerberos. "
        "Use protocol 'thrift2' or 'thrift' with transport 'buffered' and auth 'kerberos'"
    )
    HTTP = "speaks plain HTTP. If it is a Thrift gateway, use protocol 'thrift2' or 'thrift' with transport 'http'"
    TLS = "speaks TLS. Set tls to true or, for a gateway, give an https:// URL as the host"


def check_port(conn_id: str, host: str, port: int, expected: Port, stop: Stop) -> None:
    """Raise `ConfigError` if something other than `expected` can be recognised there."""
    found = identify(host, port, stop)
    if found not in (None, expected):
        raise ConfigError(f"Connection '{conn_id}' does not fit its port: {host}:{port} {found.value}.")


def identify(host: str, port: int, stop: Stop) -> Port | None:
    replies = []
    for probe in (_CALL, _FRAMED_CALL, _RESUME_ZOOKEEPER_SESSION, _UNKNOWN_SASL_MECHANISM):
        replies.append(_ask(host, port, probe, stop))
        if found := _recognise(replies[-1] or b""):
            return found
    # A server that was silent may be a slow gateway, for which TLS's first bytes would be a huge length too.
    return Port.TLS if None not in replies and speaks_tls(host, port, stop) else None


def speaks_tls(host: str, port: int, stop: Stop) -> bool:
    hello = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), hello, server_hostname=host).do_handshake()
    return _recognise(_ask(host, port, hello.read(), stop) or b"") is Port.TLS


def _ask(host: str, port: int, probe: bytes, stop: Stop) -> bytes | None:
    """The start of the reply: empty if the server hangs up, None if it is silent."""
    try:
        with closing(Wire(host, port, _PROBE_SECONDS, stop)) as wire, wire.guarded():
            wire.send(probe)
            reply = wire.receive_some(4096)
            return reply if len(reply) > 4 else reply + wire.receive_some(4096)
    except (ConnectError, SilenceError):
        return None
    except BrokenError:
        return b""


def _recognise(reply: bytes) -> Port | None:
    signs = {
        Port.BUFFERED: reply.startswith(_THRIFT),
        Port.FRAMED: reply[4:].startswith(_THRIFT),
        Port.KERBEROS: reply.startswith((b"\x03\x00", b"\x04\x00")),
        Port.HTTP: reply.startswith(b"HTTP/"),
        Port.TLS: reply.startswith((b"\x15\x03", b"\x16\x03")),
        Port.RPC: b"org.apache.hadoop.hbase.ipc" in reply,
        Port.ZOOKEEPER: reply.startswith(_ZOOKEEPER_REPLY),
    }
    return next((kind for kind, fits in signs.items() if fits), None)
