"""Thrift calls as bytes, through thriftpy2's Cython protocol."""

from functools import cache
from types import SimpleNamespace
from typing import Any

from thriftpy2.protocol.cybin import ProtocolError, TCyBinaryProtocol
from thriftpy2.thrift import TApplicationException, TMessageType
from thriftpy2.transport import TTransportException
from thriftpy2.transport.buffered import TCyBufferedTransport
from thriftpy2.transport.memory import TCyMemoryBuffer

from airflow_provider_hbase_migrate.hbase.gateway.links import Read

_BUFFER_SIZE = 1 << 18
_HEAD_SIZE = 15  # version, length of the name, sequence number, head of the result's field


def encode_call(service: Any, method: str, *arguments: Any) -> bytes:
    protocol = TCyBinaryProtocol(TCyMemoryBuffer(buf_size=_BUFFER_SIZE))
    protocol.write_message_begin(method, TMessageType.CALL, 0)
    protocol.write_struct(getattr(service, f"{method}_args")(*arguments))
    return protocol.trans.getvalue()


def decode_reply(service: Any, method: str, read: Read, in_bulk: bool = False) -> Any:
    """The method's result, or the exception that the gateway sent. Strings stay bytes.

    `in_bulk` only checks the result and finds its end, and gives it as it is encoded.
    """
    pieces: list[bytes] = []

    def record(size: int) -> bytes:
        pieces.append(read(size))
        return pieces[-1]

    result = getattr(service, f"{method}_result")
    # Unlike the memory transport, which goes on with zeros, this one notices a reply that ends early.
    transport = TCyBufferedTransport(SimpleNamespace(read=record if in_bulk else read), _BUFFER_SIZE)
    protocol = TCyBinaryProtocol(transport, decode_response=False)
    try:
        name, kind, _ = protocol.read_message_begin()
        if kind == TMessageType.EXCEPTION:
            return protocol.read_struct(TApplicationException())
        if (name, kind) != (method, TMessageType.REPLY):
            raise ConnectionError("it answered another call")
        reply = protocol.read_struct((_only_errors if in_bulk else _light)(result)())
    except (ProtocolError, TTransportException, RecursionError, SystemError, MemoryError, TypeError):
        raise ConnectionError("its reply is not a whole Thrift message") from None
    outcome = next(iter(vars(reply).values()), None)
    if outcome is None and in_bulk:
        return b"".join(pieces)[_HEAD_SIZE + len(method) :]
    if outcome is None and hasattr(reply, "success"):
        raise ConnectionError("its reply holds no result")
    return outcome


@cache
def _only_errors(result: Any) -> Any:
    return type(result.__name__, (), {"thrift_spec": {key: field for key, field in result.thrift_spec.items() if key}})


@cache
def _light(spec: Any) -> Any:
    """The same structs without `__init__`, which would run once a cell."""
    if isinstance(spec, tuple):
        return tuple(map(_light, spec))
    if not hasattr(spec, "thrift_spec") or issubclass(spec, Exception):
        return spec
    fields = {number: _light(field) for number, field in spec.thrift_spec.items()}
    return type(spec.__name__, (), {"thrift_spec": fields} | {field[1]: None for field in fields.values()})
