"""One socket to a server: each wait has a time limit and ends on `Stop`; TLS and Kerberos protect it if asked."""

import select
import socket
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, NoReturn

from airflow_provider_hbase_migrate.errors import AccessError, TransientError
from airflow_provider_hbase_migrate.stop import Stop

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.hbase.security.kerberos import Session

LARGEST_MESSAGE = 1 << 30

_CONNECT_SECONDS = 10
_CERTIFICATE_ALERTS = ("CERTIFICATE", "UNKNOWN_CA")


class ConnectError(TransientError):
    """No socket could be opened."""


class BrokenError(TransientError):
    """An open socket failed."""


class SilenceError(BrokenError):
    """An open socket stayed silent."""


class Wire:
    """For one thread at a time. Send and receive inside `with wire.guarded():`."""

    socket: socket.socket

    def __init__(self, host: str, port: int, timeout: float, stop: Stop) -> None:
        self.host, self.port, self.stop = host, port, stop
        self._timeout = timeout
        self._session: Session | None = None
        self._unread = memoryview(b"")
        try:
            self._connect()
        except (OSError, UnicodeError) as error:
            stop.check()
            raise ConnectError(f"Cannot reach {self}: {error}") from None

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def close(self) -> None:
        self.socket.close()

    def limit_waits(self, seconds: float) -> None:
        self._timeout = seconds
        self.socket.settimeout(seconds)

    def start_tls(self, context: ssl.SSLContext) -> None:
        self.socket = context.wrap_socket(self.socket, server_hostname=self.host, do_handshake_on_connect=False)
        self.socket.do_handshake()

    def start_sasl(self, session: "Session") -> None:
        """From now on, bytes travel in chunks that begin with their length, wrapped if `session` agreed to that."""
        self._session = session

    @property
    def is_stale(self) -> bool:
        """Between calls, a socket has something to read only if the server has hung up."""
        if self.socket.fileno() < 0:
            return True
        poll = select.poll()
        poll.register(self.socket, select.POLLIN)
        return bool(poll.poll(0))

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Any error closes the socket, since half a message may be left in it."""
        try:
            with self.stop.interrupting(self._hang_up):
                yield
        except BaseException as error:
            self.close()
            if not isinstance(error, OSError):
                raise
            self.stop.check()
            raise self._explain(error) from None

    def send(self, *pieces: bytes | memoryview) -> None:
        for piece in pieces:
            if not self._session:
                self.socket.sendall(piece)
                continue
            for chunk in self._session.wrap(piece):
                self.socket.sendall(len(chunk).to_bytes(4) + chunk)

    def receive(self, size: int) -> bytes:
        """Exactly `size` bytes."""
        if not 0 <= size <= LARGEST_MESSAGE:
            raise ConnectionError(f"it announced a message of {size:,} bytes")
        return b"".join(self._pieces(size))

    def receive_some(self, size: int) -> bytes:
        """At least one byte, and at most `size`."""
        if not self._session:
            return self.socket.recv(size) or _closed()
        while not self._unread:
            session, self._session = self._session, None
            chunk = self.receive(int.from_bytes(self.receive(4)))
            self._session, self._unread = session, memoryview(session.unwrap(chunk))
        piece, self._unread = self._unread[:size], self._unread[size:]
        return bytes(piece)

    def receive_into(self, view: memoryview) -> None:
        """Fill `view`."""
        while view:
            if self._session:
                piece = self.receive_some(len(view))
                count = len(piece)
                view[:count] = piece
            elif not (count := self.socket.recv_into(view)):
                _closed()
            view = view[count:]

    def _pieces(self, size: int) -> Iterator[bytes]:
        while size:
            yield (piece := self.receive_some(min(size, 1 << 20)))
            size -= len(piece)

    def _connect(self) -> None:
        addresses = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        for family, kind, protocol, _, address in addresses:
            try:
                self.socket = socket.socket(family, kind, protocol)
                self.socket.settimeout(min(self._timeout, _CONNECT_SECONDS))
                self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                with ExitStack() as failure, self.stop.interrupting(self._hang_up):
                    failure.callback(self.close)
                    self.socket.connect(address)
                    failure.pop_all()
                self.socket.settimeout(self._timeout)
                return
            except OSError:
                if address == addresses[-1][-1]:
                    raise

    def _hang_up(self) -> None:
        # SSLSocket's own method would drop the encryption under the thread that is waiting.
        with suppress(OSError):
            socket.socket.shutdown(self.socket, socket.SHUT_RDWR)

    def _explain(self, error: OSError) -> Exception:
        if isinstance(error, ssl.SSLCertVerificationError):
            return AccessError(
                f"The certificate of {self} cannot be trusted: {error.verify_message}. "
                "Set tls_ca_file to its authority's certificate, and connect by a name that the certificate lists."
            )
        if isinstance(error, ssl.SSLError) and any(alert in (error.reason or "") for alert in _CERTIFICATE_ALERTS):
            return AccessError(
                f"{self} wants a trusted client certificate ({error.reason}). Set tls_cert_file and tls_key_file."
            )
        if isinstance(error, TimeoutError):
            return SilenceError(f"{self} timed out: it did not answer in {self._timeout:g} s.")
        return BrokenError(f"The connection to {self} broke: {error}.")


def _closed() -> NoReturn:
    raise ConnectionResetError("the server closed it")
