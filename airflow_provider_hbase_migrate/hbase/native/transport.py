"""A byte stream to one HBase server, ready for the connection header."""

import socket
from contextlib import suppress

from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint

Address = tuple[str, int]

_PREAMBLE = b"HBas\x00"
_SIMPLE_AUTH = b"\x50"
_CONNECT_SECONDS = 10


class Stream:
    """Raises `OSError` when the connection fails."""

    def __init__(self, address: Address, endpoint: Endpoint) -> None:
        self._socket = socket.create_connection(address, min(endpoint.timeout, _CONNECT_SECONDS))
        self._socket.settimeout(endpoint.timeout)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.send(_PREAMBLE + _SIMPLE_AUTH)

    def send(self, *chunks: bytes | memoryview) -> None:
        for chunk in chunks:
            self._socket.sendall(chunk)

    def fill(self, buffer: memoryview) -> None:
        while buffer:
            received = self._socket.recv_into(buffer)
            if not received:
                raise ConnectionResetError("the server closed the connection")
            buffer = buffer[received:]

    def interrupt(self) -> None:
        """End a wait in another thread."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()
