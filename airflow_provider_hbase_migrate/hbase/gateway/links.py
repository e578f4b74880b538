"""The transports of a gateway. A link sends a request, and gives a function that reads the reply."""

import http.client
import io
import re
import struct
from collections.abc import Callable
from typing import TYPE_CHECKING

from airflow_provider_hbase_migrate.errors import AccessError, BusyError, ConfigError, TransientError, UnsupportedError
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint
from airflow_provider_hbase_migrate.hbase.gateway.address import Address
from airflow_provider_hbase_migrate.hbase.ports import Port
from airflow_provider_hbase_migrate.hbase.wire import Wire

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.hbase.security.kerberos import Session

Read = Callable[[int], bytes]

_START, _OK, _BAD, _ERROR, _COMPLETE = range(1, 6)
_SASL_HEAD = struct.Struct(">BI")


class Link:
    """Transport "buffered": bare messages or, after a Kerberos login, SASL's chunks."""

    def __init__(self, wire: Wire, endpoint: Endpoint, address: Address) -> None:
        self.wire = wire
        self.user = endpoint.login
        self._endpoint, self._address = endpoint, address

    @staticmethod
    def port(endpoint: Endpoint) -> Port:
        return Port.KERBEROS if endpoint.auth == "kerberos" else Port.BUFFERED

    def log_in(self) -> None:
        if self._endpoint.auth != "kerberos":
            return
        session = self._session(self._endpoint.kerberos_service)
        self.wire.send(_SASL_HEAD.pack(_START, len(b"GSSAPI")) + b"GSSAPI")
        self._sasl(_COMPLETE, session.negotiate(lambda token: self._sasl(_OK, token)))
        self.wire.start_sasl(session)

    def exchange(self, request: bytes) -> Read:
        self.wire.send(request)
        return self.wire.receive_some

    def _session(self, service: str) -> "Session":
        from airflow_provider_hbase_migrate.hbase.security.kerberos import Session

        session = Session(self._endpoint, self.wire.stop, service, self.wire.host)
        self.user = session.user
        return session

    def _sasl(self, status: int, token: bytes) -> bytes:
        self.wire.send(_SASL_HEAD.pack(status, len(token)) + token)
        status, size = _SASL_HEAD.unpack(self.wire.receive(_SASL_HEAD.size))
        if not _OK <= status <= _COMPLETE:
            raise ConnectionError("it does not speak SASL")
        reply = self.wire.receive(size)
        if status in (_BAD, _ERROR):
            raise AccessError(
                f"{self.wire} refused the Kerberos login of {self.user}: {reply.decode(errors='replace')}"
            )
        return reply


class FramedLink(Link):
    @staticmethod
    def port(endpoint: Endpoint) -> Port:
        return Port.FRAMED

    def exchange(self, request: bytes) -> Read:
        self.wire.send(len(request).to_bytes(4) + request)
        return io.BytesIO(self.wire.receive(int.from_bytes(self.wire.receive(4)))).read


class HttpLink(Link):
    """Follows no redirect and uses no proxy, so credentials go only to the host that was named."""

    @staticmethod
    def port(endpoint: Endpoint) -> Port:
        return Port.HTTP

    def log_in(self) -> None:
        """Each request carries its own credentials."""

    def exchange(self, request: bytes) -> Read:
        headers = {"Host": str(self.wire), "Content-Type": "application/x-thrift", **access_key_headers(self._endpoint)}
        if self._endpoint.auth == "kerberos":
            service = self._endpoint.kerberos_service
            headers["Authorization"] = self._session(service if "/" in service else "HTTP").http_header
        connection = http.client.HTTPConnection(self.wire.host, self.wire.port)
        connection.sock = self.wire.socket
        try:
            connection.request("POST", self._address.path, request, headers)
            with connection.getresponse() as response:
                self._check(response)
                return io.BytesIO(response.read()).read
        except http.client.HTTPException as error:
            raise ConnectionError(f"its HTTP reply is missing or incomplete ({type(error).__name__})") from None

    def _check(self, response: http.client.HTTPResponse) -> None:
        status = response.status
        answered = f"{self.wire} (connection '{self._endpoint.conn_id}') answered HTTP {status}."
        if status in (401, 403):
            if response.getheader("WWW-Authenticate", "").startswith("Negotiate") and self._endpoint.auth != "kerberos":
                raise AccessError(f"{answered} It requires Kerberos: set auth to 'kerberos'.")
            what = "the AccessKey ID (login) and secret (password)" if self._endpoint.serverless else "the credentials"
            raise AccessError(f"{answered} Check {what}.")
        if status in (429, 503):
            wait = response.getheader("Retry-After", "")
            raise BusyError(f"{answered} It is busy.", int(wait) if wait.isdecimal() else 0)
        if status == 413:
            raise UnsupportedError(f"{answered} The request is too large for it: lower write_buffer_size.")
        if status >= 500 or status == 408:
            raise TransientError(answered)
        if status != 200 or "html" in response.getheader("Content-Type", ""):
            raise ConfigError(f"{answered} That is a web server, but no Thrift gateway: check the URL and the port.")


LINKS = {"buffered": Link, "framed": FramedLink, "http": HttpLink}


def access_key_headers(endpoint: Endpoint) -> dict[str, str]:
    """An instance whose access control is off takes none."""
    if not endpoint.serverless or not (endpoint.login or endpoint.password):
        return {}
    values = {
        "login": endpoint.login or "",
        "password": endpoint.password.get_secret_value() if endpoint.password else "",
    }
    for field, value in values.items():
        if not re.fullmatch(r"[ -~]+", value.strip()):
            raise ConfigError(
                f"The {field} of connection '{endpoint.conn_id}' is empty, or has a line break or a character outside "
                "ASCII. The login is the AccessKey ID, and the password is its secret."
            )
    return {"ACCESSKEYID": values["login"].strip(), "ACCESSSIGNATURE": values["password"].strip()}
