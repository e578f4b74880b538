"""A byte stream to one HBase server, secured as the connection asks and ready for the connection header."""

from typing import TYPE_CHECKING

from airflow_provider_hbase_migrate.errors import AccessError, ConfigError, TransientError
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint
from airflow_provider_hbase_migrate.hbase.ports import Port, identify, speaks_tls
from airflow_provider_hbase_migrate.hbase.security.tls import tls_context
from airflow_provider_hbase_migrate.hbase.wire import Wire
from airflow_provider_hbase_migrate.stop import Stop

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.hbase.security.kerberos import Session

Address = tuple[str, int]

_PREAMBLE = b"HBas\x00"
_SIMPLE_AUTH, _KERBEROS_AUTH = b"\x50", b"\x51"
_SWITCH_TO_SIMPLE_AUTH = -88


class Stream(Wire):
    def __init__(self, address: Address, endpoint: Endpoint, stop: Stop) -> None:
        context = tls_context(endpoint) if endpoint.uses_tls else None
        super().__init__(*address, endpoint.timeout, stop)
        self._endpoint = endpoint
        with self.guarded():
            if context:
                self.start_tls(context)
            if endpoint.auth == "kerberos":
                self._log_in()
            else:
                self.send(_PREAMBLE + _SIMPLE_AUTH)

    def _log_in(self) -> None:
        from airflow_provider_hbase_migrate.hbase.security.kerberos import Session

        session = Session(self._endpoint, self.stop, self._endpoint.kerberos_service, self.host)
        self.send(_PREAMBLE + _KERBEROS_AUTH)
        last = session.negotiate(lambda token: self._exchange(session, token))
        self.send(len(last).to_bytes(4) + last)
        if session.wraps:
            self.start_sasl(session)

    def _exchange(self, session: "Session", token: bytes) -> bytes:
        self.send(len(token).to_bytes(4) + token)
        status, length = self._number(), self._number()
        if status:
            self.receive(length)  # the exception's class
            cause = self.receive(self._number()).decode(errors="replace")
            # A server takes two logins in the same instant for a replay.
            kind = TransientError if "replay" in cause else AccessError
            raise kind(f"{self} refused the Kerberos login of {session.user}: {cause}")
        if length == _SWITCH_TO_SIMPLE_AUTH:
            raise AccessError(
                f"Connection '{self._endpoint.conn_id}' has auth 'kerberos', but {self} does not use Kerberos. "
                "If that is as it should be, set auth to 'simple'."
            )
        return self.receive(length)

    def _number(self) -> int:
        return int.from_bytes(self.receive(4), signed=True)


def check_tls(address: Address, endpoint: Endpoint, stop: Stop) -> None:
    """Raise `ConfigError` if only one side speaks TLS, which shows as no more than a broken connection."""
    found, server = identify(*address, stop), "HBase server {}:{}".format(*address)
    if found is Port.TLS and not endpoint.uses_tls:
        raise ConfigError(f"{server} requires TLS. Set tls to true on connection '{endpoint.conn_id}'.")
    if found is Port.RPC and endpoint.uses_tls and not speaks_tls(*address, stop):
        raise ConfigError(f"Connection '{endpoint.conn_id}' has TLS settings, but {server} does not speak TLS.")
