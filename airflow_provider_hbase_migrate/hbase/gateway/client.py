"""Calls to one Thrift gateway, from any number of threads, each over a link of its own."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from thriftpy2.thrift import TApplicationException

from airflow_provider_hbase_migrate.errors import (
    ConfigError,
    MigrateError,
    UnreachableError,
    UnsupportedError,
)
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint
from airflow_provider_hbase_migrate.hbase.gateway.address import Address
from airflow_provider_hbase_migrate.hbase.gateway.failures import CrashError, UnexplainedError, failure
from airflow_provider_hbase_migrate.hbase.gateway.links import LINKS, Link, access_key_headers
from airflow_provider_hbase_migrate.hbase.gateway.messages import decode_reply, encode_call
from airflow_provider_hbase_migrate.hbase.ports import Port, check_port
from airflow_provider_hbase_migrate.hbase.security.tls import tls_context
from airflow_provider_hbase_migrate.hbase.thrift2.idl import idl
from airflow_provider_hbase_migrate.hbase.wire import BrokenError, ConnectError, Wire
from airflow_provider_hbase_migrate.stop import Stop

log = logging.getLogger(__name__)

LARGEST_REQUEST = 2 << 20
"""Of a hosted endpoint, and by default of a framed gateway."""

_GREETING_SECONDS = 5
_FAREWELL_SECONDS = 2
_PROTOCOLS = {1: "thrift", 2: "thrift2"}


class UnknownCallError(UnsupportedError):
    """The gateway does not have the method."""


class Client:
    """Opens nothing until the first call, and makes each call once."""

    def __init__(self, endpoint: Endpoint, stop: Stop, service: Any) -> None:
        self.address = Address.of(endpoint)
        self._endpoint, self._stop, self._service = endpoint, stop, service
        self._tls = tls_context(endpoint) if self.address.tls else None
        self._idle: deque[Link] = deque()
        self._has_greeted = False
        if access_key_headers(endpoint) and not self._tls:
            log.warning("Connection '%s' sends its AccessKey secret unencrypted, over http://.", endpoint.conn_id)

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().wire.close()

    def call(self, doing: str, method: str, *arguments: Any, in_bulk: bool = False) -> Any:
        """`doing` completes "could not ..." in an error."""
        with self.link() as link:
            return self.call_on(link, doing, method, *arguments, in_bulk=in_bulk)

    def cluster_id(self) -> str:
        with self.link() as link:
            return self.call_on(link, "name its cluster", "getClusterId", service=idl.Gateway).decode()

    @contextmanager
    def link(self) -> Iterator[Link]:
        """A scanner keeps to one link: behind a load balancer, its number means another scanner on the next."""
        link = self._idle_link() or self._new_link()
        try:
            yield link
        finally:
            self._idle.append(link)

    def call_on(
        self, link: Link, doing: str, method: str, *arguments: Any, service: Any = None, in_bulk: bool = False
    ) -> Any:
        service = service or self._service
        request = encode_call(service, method, *arguments)
        if self._endpoint.serverless and len(request) > LARGEST_REQUEST:
            raise UnsupportedError(f"Cannot {doing}: a cell is larger than a hosted endpoint's 2 MB for a request.")
        try:
            with link.wire.guarded():
                outcome = decode_reply(service, method, link.exchange(request), in_bulk)
        except BrokenError as error:
            if self.address.transport != "framed" or len(request) <= LARGEST_REQUEST:
                raise
            raise UnsupportedError(
                f"Cannot {doing}: a cell needs a frame of {len(request):,} bytes. {error} Raise the gateway's "
                "hbase.regionserver.thrift.framed.max_frame_size_in_mb, or use protocol 'native'."
            ) from None
        if isinstance(outcome, Exception):
            raise self._explain(outcome, link, doing, method)
        return outcome

    def release(self, link: Link, method: str, scanner: int) -> None:
        """Close a scanner, also after a stop. Failing to must not hide why the scan ended."""
        if link.wire.is_stale:
            return
        link.wire.stop = Stop()
        with suppress(MigrateError):
            link.wire.limit_waits(_FAREWELL_SECONDS)
            self.call_on(link, "close a scanner", method, scanner)
            link.wire.limit_waits(self._endpoint.timeout)
        link.wire.stop = self._stop

    def _idle_link(self) -> Link | None:
        with suppress(IndexError):
            while (link := self._idle.pop()).wire.is_stale:
                link.wire.close()
            link.wire.limit_waits(self._endpoint.timeout)
            return link
        return None

    def _new_link(self) -> Link:
        if self._has_greeted:
            return self._open(self._endpoint.timeout)
        # A server of another kind may wait for more bytes, so the first wait is short.
        for seconds in (min(_GREETING_SECONDS, self._endpoint.timeout), self._endpoint.timeout):
            try:
                self._idle.append(self._greet(seconds))
            except ConnectError as error:
                raise UnreachableError(f"{error}. Check the host and port of '{self._endpoint.conn_id}'.") from None
            except BrokenError as error:
                expected = Port.TLS if self._tls else LINKS[self.address.transport].port(self._endpoint)
                check_port(self._endpoint.conn_id, self.address.host, self.address.port, expected, self._stop)
                broken = error
            else:
                self._has_greeted = True
                return self._idle_link() or self._new_link()
        raise UnreachableError(f"{broken} (Is that a Thrift gateway with the binary protocol and this transport?)")

    def _open(self, seconds: float) -> Link:
        wire = Wire(self.address.host, self.address.port, self._endpoint.timeout, self._stop)
        link = LINKS[self.address.transport](wire, self._endpoint, self.address)
        with wire.guarded():
            wire.limit_waits(seconds)
            if self._tls:
                wire.start_tls(self._tls)
            link.log_in()
        return link

    def _greet(self, seconds: float) -> Link:
        link = self._open(seconds)
        kind = self._ask(link, "getThriftServerType")
        if kind not in _PROTOCOLS:
            # Before HBase 2.3, only its methods tell which gateway it is.
            kind = 1 if isinstance(self._ask(link, "getTableNames"), list) else 2
        if _PROTOCOLS[kind] != self._endpoint.protocol:
            link.wire.close()
            raise ConfigError(
                f"Connection '{self._endpoint.conn_id}' has protocol '{self._endpoint.protocol}', but {link.wire} is "
                f"a Thrift {kind} gateway. Use protocol '{_PROTOCOLS[kind]}', or the other gateway's port."
            )
        return link

    def _ask(self, link: Link, method: str) -> Any:
        if link.wire.is_stale:
            link.wire.close()
            link.wire = self._open(self._endpoint.timeout).wire
        with link.wire.guarded():
            outcome = decode_reply(idl.Gateway, method, link.exchange(encode_call(idl.Gateway, method)))
        if isinstance(outcome, idl.Failure):
            link.wire.close()
            raise self._explain(outcome, link, "list its tables", method)
        return outcome

    def _explain(self, error: Any, link: Link, doing: str, method: str) -> MigrateError:
        gateway = f"The gateway at {link.wire} (connection '{self._endpoint.conn_id}')"
        text = error.message.decode(errors="replace") if error.message else type(error).__name__
        if self._endpoint.password:
            text = text.replace(self._endpoint.password.get_secret_value().strip(), "***")
        if isinstance(error, TApplicationException):
            if error.type == TApplicationException.UNKNOWN_METHOD:
                return UnknownCallError(
                    f"{gateway} cannot {doing}: it has no {method}. "
                    "Use protocol 'native', or a gateway of HBase 2.2 or later."
                )
            if text.startswith("Internal error"):
                kind = UnexplainedError if self._endpoint.serverless else CrashError
                return kind(f"{gateway} could not {doing}: {text}. Its log has the cause.")
        return failure(text, getattr(error, "can_retry", None), gateway, link.user, doing)
