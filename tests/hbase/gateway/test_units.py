"""Addresses, batches and replies, without a server."""

import io
import random
import time

import numpy as np
import pytest
from thriftpy2.protocol.cybin import TCyBinaryProtocol
from thriftpy2.thrift import TMessageType
from thriftpy2.transport.memory import TCyMemoryBuffer

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.errors import ConfigError, MigrateError
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint
from airflow_provider_hbase_migrate.hbase.gateway.address import Address
from airflow_provider_hbase_migrate.hbase.gateway.messages import decode_reply
from airflow_provider_hbase_migrate.hbase.gateway.pages import batches
from airflow_provider_hbase_migrate.hbase.thrift2.cells import from_page
from airflow_provider_hbase_migrate.hbase.thrift2.idl import idl


def address(host, port=None, type="hbase_cluster", **extra):
    return Address.of(Endpoint.of(Connection("c", type, host, port, extra={"protocol": "thrift2"} | extra)))


def test_addresses():
    assert address(" gateway ") == Address("gateway", 9090, "/", "buffered", False)
    assert address("gateway:1", 1, transport="Framed") == Address("gateway", 1, "/", "framed", False)
    assert address("::1", 2) == address("[::1]:2") == Address("::1", 2, "/", "buffered", False)
    assert address("HTTPS://Gateway/thrift") == Address("gateway", 443, "/thrift", "http", True)
    assert address("gateway", tls_ca_file="ca.pem").tls
    assert address("hosted", type="hbase_serverless") == Address("hosted", 443, "/", "http", True)
    assert address("http://hosted/", type="hbase_serverless") == Address("hosted", 9190, "/", "http", False)


@pytest.mark.parametrize(
    ("host", "settings", "cause"),
    [
        ("a,b", {}, "one name"),
        ("https://me:secret@gateway", {}, "no login"),
        ("ftp://gateway", {}, "URL"),
        ("gateway:99999", {}, "port"),
        ("gateway", {"port": 70000}, "1 to 65535"),
        ("gateway:1", {"port": 2}, "Keep one"),
        ("http://gateway", {"tls": True}, "Write https"),
        ("gateway", {"auth": "kerberos", "transport": "framed"}, "Use 'buffered'"),
        ("http://gateway", {"auth": "kerberos", "protection": "privacy"}, "only TLS"),
        ("gateway", {"kerberos_keytab": "k"}, "need auth 'kerberos'"),
        ("gateway", {"protection": "privacy"}, "need auth 'kerberos'"),
        ("gateway", {"tls_key_file": "k"}, "needs tls_cert_file"),
    ],
)
def test_wrong_addresses_and_security_that_would_go_unused(host, settings, cause):
    with pytest.raises(ConfigError, match=cause) as caught:
        address(host, **settings)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("seed", range(20))
def test_batches_keep_every_cell_within_both_limits(seed):
    dice = random.Random(seed)
    rows = sorted(b"%d" % dice.randrange(30) for _ in range(dice.randrange(80)))
    cells = Cells.from_tuples((row, b"d", b"q", 1, 4, bytes(dice.choice([0, 9, 400]))) for row in rows)
    operations, size = dice.randint(1, 9), dice.randint(30, 900)
    pieces = list(batches(cells, cells.row_starts, operations, size))
    assert [cell for piece in pieces for cell in piece.tuples()] == cells.tuples()
    assert all(len(piece.row_starts) <= operations and (piece.nbytes <= size or len(piece) == 1) for piece in pieces)
    assert len(list(batches(cells, np.arange(len(cells)), None, None))) == bool(rows)


def reply():
    results = [idl.Result(b"row%d" % row, [idl.Cell(b"d", b"q", b"value", 5, 4)] * 2) for row in range(3)]
    protocol = TCyBinaryProtocol(TCyMemoryBuffer())
    protocol.write_message_begin("getMultiple", TMessageType.REPLY, 0)
    protocol.write_struct(idl.Gateway.getMultiple_result(results))
    return protocol.trans.getvalue()


def decode(data):
    outcome = decode_reply(idl.Gateway, "getMultiple", io.BytesIO(data).read, in_bulk=True)
    return outcome if isinstance(outcome, Exception) else from_page(outcome, raw=True)[1].tuples()


def test_a_reply_that_ends_early_is_never_a_short_page():
    whole = reply()
    assert len(decode(whole)) == 6
    for length in range(len(whole)):
        with pytest.raises(ConnectionError):
            decode(whole[:length])


def test_damaged_replies_give_our_errors_quickly():
    dice, began, refused = random.Random(4), time.monotonic(), 0
    for _ in range(1500):
        data = bytearray(reply())
        for _ in range(dice.randint(1, 3)):
            data[dice.randrange(len(data))] = dice.choice([0, 1, 11, 12, 15, 127, 255, dice.randrange(256)])
        try:
            decode(bytes(data))
        except (ConnectionError, MigrateError):
            refused += 1
    assert refused > 500
    assert time.monotonic() - began < 30
