"""HBase's RPC framing, and a pool of connections that each carry one call at a time."""

import getpass
import io
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
from google.protobuf.message import DecodeError, Message
from google.protobuf.proto import serialize_length_prefixed

from airflow_provider_hbase_migrate.cells.arrays import Bytes
from airflow_provider_hbase_migrate.errors import AccessError, DataError, TransientError
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint
from airflow_provider_hbase_migrate.hbase.native import hbase_pb2 as pb
from airflow_provider_hbase_migrate.hbase.native.transport import Address, Stream, check_tls
from airflow_provider_hbase_migrate.hbase.remote_errors import remote_error
from airflow_provider_hbase_migrate.hbase.wire import LARGEST_MESSAGE, BrokenError, SilenceError
from airflow_provider_hbase_migrate.stop import Stop

Response = TypeVar("Response", bound=Message)

REGION_SERVER, MASTER = "ClientService", "MasterService"

_CODEC = "org.apache.hadoop.hbase.codec.KeyValueCodecWithTags"
# Servers hold back newer behaviour, such as exceptions that ask for a scanner to be reopened, from old clients.
_VERSION = pb.ConnectionHeader.Version(
    version="2.6.0", url="", revision="", user="", date="", checksum="", major=2, minor=6
)


class Channel:
    """`send` and `receive` are apart so that the server can work while the caller does."""

    def __init__(self, address: Address, service: str, endpoint: Endpoint, stop: Stop) -> None:
        self._endpoint = endpoint
        self._call_id = 0
        self.idle = True
        """False while a reply is outstanding or half read: such a channel cannot be used again."""
        # Under Kerberos, naming a user would ask to impersonate them.
        is_simple = endpoint.auth == "simple"
        user = pb.ConnectionHeader.User(name=endpoint.login or getpass.getuser()) if is_simple else None
        header = pb.ConnectionHeader(user=user, service=service, codec=_CODEC, version=_VERSION).SerializeToString()
        self._stream = Stream(address, endpoint, stop)
        with self._stream.guarded():
            self._stream.send(len(header).to_bytes(4) + header)

    def send(self, method: str, request: Message, blocks: Sequence[Bytes] = ()) -> None:
        self._call_id += 1
        timeout_ms = int(self._endpoint.timeout * 1000)
        header = pb.RequestHeader(call_id=self._call_id, method=method, has_request=True, timeout_ms=timeout_ms)
        if blocks:
            header.cell_block.length = sum(map(len, blocks))
        messages = io.BytesIO()
        serialize_length_prefixed(header, messages)
        serialize_length_prefixed(request, messages)
        length = messages.tell() + header.cell_block.length
        self.idle = False
        with self._stream.guarded():
            self._stream.send(length.to_bytes(4) + messages.getvalue(), *(block.data for block in blocks))

    def receive(self, response_type: type[Response]) -> tuple[Response, Bytes]:
        """The reply and its cell block."""
        with self._stream.guarded():
            if (length := int.from_bytes(self._stream.receive(4))) > LARGEST_MESSAGE:
                raise DataError(f"{self._stream} announced a reply of {length:,} bytes. Is it an HBase server?")
            frame = np.empty(length, np.uint8)
            self._stream.receive_into(frame.data)
        header, rest = split_message(frame, pb.ResponseHeader)
        # A server that rejects the whole connection answers under an ID of its own.
        self.idle = header.call_id == self._call_id
        if header.HasField("failure"):
            if b"Authentication is required" in header.failure.trace:
                self.idle = False
                raise AccessError(f"{self._stream} requires Kerberos. Set auth to 'kerberos' on the connection.")
            raise remote_error(header.failure.class_name, header.failure.trace, header.failure.do_not_retry)
        response, block = split_message(rest, response_type)
        if not self.idle or len(block) != header.cell_block.length:
            raise DataError(f"A reply from {self._stream} is damaged: it does not match its header or the call.")
        return response, block

    def close(self) -> None:
        self._stream.close()


class Pool:
    def __init__(self, endpoint: Endpoint, stop: Stop) -> None:
        self._endpoint, self._stop = endpoint, stop
        self._idle: defaultdict[tuple[Address, str], list[Channel]] = defaultdict(list)
        self._lock = threading.Lock()
        self._has_answered = False

    @contextmanager
    def channel(self, address: Address, service: str = REGION_SERVER) -> Iterator[Channel]:
        try:
            with self._lend(address, service) as channel:
                yield channel
        except BrokenError as error:
            if not self._has_answered and not isinstance(error, SilenceError):
                check_tls(address, self._endpoint, self._stop)
            raise
        self._has_answered = True

    @contextmanager
    def _lend(self, address: Address, service: str) -> Iterator[Channel]:
        with self._lock:
            spare = self._idle[address, service]
            channel = spare.pop() if spare else None
        channel = channel or Channel(address, service, self._endpoint, self._stop)
        try:
            yield channel
        except TransientError:
            if not channel.idle:
                self._close(spare)  # what broke one connection has probably broken the server's others
            raise
        finally:
            if channel.idle:
                spare.append(channel)
            else:
                channel.close()

    def call(
        self, address: Address, service: str, method: str, request: Message, response_type: type[Response]
    ) -> Response:
        with self.channel(address, service) as channel:
            channel.send(method, request)
            return channel.receive(response_type)[0]

    def close(self) -> None:
        for spare in list(self._idle.values()):
            self._close(spare)

    def _close(self, spare: list[Channel]) -> None:
        with self._lock:
            while spare:
                spare.pop().close()


def split_message(frame: Bytes, message_type: type[Response]) -> tuple[Response, Bytes]:
    """The length-prefixed message at the start of `frame`, and what follows it, uncopied."""
    length = 0
    for index, byte in enumerate(frame[:5].tobytes()):
        length |= (byte & 0x7F) << 7 * index
        if byte < 0x80 and (end := index + 1 + length) <= len(frame):
            return parse(frame[index + 1 : end].tobytes(), message_type), frame[end:]
    raise DataError("A reply from HBase is damaged: it ends in the middle of a message.")


def parse(data: bytes, message_type: type[Response]) -> Response:
    try:
        return message_type.FromString(data)
    except DecodeError as error:
        raise DataError(f"A reply from HBase is damaged: {error}") from None
