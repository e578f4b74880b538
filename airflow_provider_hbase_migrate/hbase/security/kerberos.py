"""Kerberos through GSSAPI. Credentials are fetched anew for each socket, so a job may outlive any ticket."""

import threading
import uuid
from base64 import b64encode
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from airflow_provider_hbase_migrate.errors import AccessError, ConfigError, TransientError, missing_extra
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint
from airflow_provider_hbase_migrate.stop import Stop

try:
    import gssapi
except ImportError:
    raise missing_extra("kerberos") from None

# SASL's bits for the security layers (RFC 4752), weakest first.
_LAYERS = {"authentication": 1, "integrity": 2, "privacy": 4}
_LARGEST_TOKEN = 2**24 - 1
_TOKEN_OVERHEAD = 128
_KDC_UNREACHABLE = 0x96C73A9C


class Session:
    """One mutually authenticated exchange with a server. `first_token` opens it."""

    def __init__(self, endpoint: Endpoint, stop: Stop, service: str, host: str) -> None:
        self.protection = "authentication"
        self._endpoint = endpoint
        self._server = service.replace("_HOST", host.lower()) if "/" in service else f"{service}@{host}"
        self._chunk_size = 0
        self.user = ""
        self.first_token = self._unless_stopped(stop, self._begin)

    @property
    def http_header(self) -> str:
        return f"Negotiate {b64encode(self.first_token).decode()}"

    def negotiate(self, exchange: Callable[[bytes], bytes]) -> bytes:
        """Run SASL's GSSAPI mechanism, and give the last token to send. Takes the strongest protection on offer."""
        with self._explained():
            challenge = exchange(self.first_token)
            while not self._context.complete:
                challenge = exchange(self._context.step(challenge) or b"")
            offer = self._context.unwrap(challenge).message
            offered = [name for name, bit in _LAYERS.items() if int.from_bytes(offer[:1]) & bit]
            if not offered or _LAYERS[offered[-1]] < _LAYERS[self._endpoint.protection]:
                raise AccessError(
                    f"Connection '{self._endpoint.conn_id}' requires protection '{self._endpoint.protection}', but "
                    f"{self._server} offers only {', '.join(offered) or 'unknown kinds'}. Raise hbase.rpc.protection "
                    "(for a gateway, hbase.thrift.security.qop) on the server, or lower the connection's protection."
                )
            self.protection = offered[-1]
            self._chunk_size = max(int.from_bytes(offer[1:4]) - _TOKEN_OVERHEAD, _TOKEN_OVERHEAD)
            size = _LARGEST_TOKEN if self.wraps else 0
            return self._context.wrap(bytes([_LAYERS[self.protection]]) + size.to_bytes(3), False).message

    @property
    def wraps(self) -> bool:
        return self.protection != "authentication"

    def wrap(self, data: bytes | memoryview) -> Iterator[bytes]:
        """As tokens of a size that the server accepts."""
        if not self.wraps:
            yield bytes(data)
            return
        with self._explained():
            for start in range(0, len(data), self._chunk_size):
                chunk = bytes(data[start : start + self._chunk_size])
                yield self._context.wrap(chunk, self.protection == "privacy").message

    def unwrap(self, token: bytes) -> bytes:
        if not self.wraps:
            return token
        try:
            plain = self._context.unwrap(token)
        except gssapi.exceptions.GSSError as error:
            raise ConnectionError(f"a reply failed its integrity check: {error}") from None
        if self.protection == "privacy" and not plain.encrypted:
            raise AccessError(f"{self._server} agreed to protection 'privacy', but sent a reply that is not encrypted.")
        return plain.message

    def _begin(self) -> bytes:
        principal, keytab = self._endpoint.kerberos_principal, self._endpoint.kerberos_keytab
        if keytab and not Path(keytab).is_file():
            raise ConfigError(f"Connection '{self._endpoint.conn_id}': the keytab {keytab} is not on this machine.")
        names, flags = gssapi.NameType, gssapi.RequirementFlag
        with self._explained():
            credentials = gssapi.Credentials(
                name=gssapi.Name(principal, names.kerberos_principal) if principal else None,
                usage="initiate",
                mechs=[gssapi.MechType.kerberos],
                store={"client_keytab": keytab, "ccache": _private_cache(principal, keytab)} if keytab else None,
            )
            self.user = str(credentials.name)
            self._context = gssapi.SecurityContext(
                name=gssapi.Name(
                    self._server, names.kerberos_principal if "/" in self._server else names.hostbased_service
                ),
                creds=credentials,
                mech=gssapi.MechType.kerberos,
                flags=flags.mutual_authentication | flags.out_of_sequence_detection | flags.confidentiality,
            )
            # By default an error waits for the next call, so that a token can tell the other side of it.
            self._context.__DEFER_STEP_ERRORS__ = False
            return self._context.step() or b""

    def _unless_stopped(self, stop: Stop, call: Callable[[], bytes]) -> bytes:
        """The library's wait for the KDC cannot be interrupted, so it gets a thread that may be left behind."""
        outcome: Future[bytes] = Future()
        ended = threading.Event()

        def run() -> None:
            try:
                outcome.set_result(call())
            except Exception as error:
                outcome.set_exception(error)
            ended.set()

        with stop.interrupting(ended.set):
            threading.Thread(target=run, daemon=True).start()
            ended.wait(self._endpoint.timeout)
        stop.check()
        if not outcome.done():
            raise TransientError(f"The Kerberos KDC did not answer in {self._endpoint.timeout:g} s.")
        return outcome.result()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except gssapi.exceptions.GSSError as error:
            endpoint = self._endpoint
            cause = "; ".join(error.get_all_statuses(error.min_code or error.maj_code, not error.min_code))
            who = f"{endpoint.kerberos_principal or 'the default principal'} (connection '{endpoint.conn_id}')"
            message = f"The Kerberos login of {who} to {self._server} failed: {cause}."
            if error.min_code == _KDC_UNREACHABLE:
                raise TransientError(message) from None
            source = "kerberos_keytab holds its key" if endpoint.kerberos_keytab else "it has a ticket (kinit)"
            raise AccessError(f"{message} Check kerberos_principal, that {source}, and kerberos_service.") from None


@cache
def _private_cache(principal: str | None, keytab: str) -> str:
    """The library refills it from the keytab when half of a ticket's life has passed."""
    return f"MEMORY:{uuid.uuid4().hex}"
