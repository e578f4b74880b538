"""The bulk reader of Thrift 1 pages, against thriftpy2's own encoder."""

import io
import random

import pytest
from thriftpy2.protocol.cybin import TCyBinaryProtocol
from thriftpy2.thrift import TMessageType
from thriftpy2.transport.memory import TCyMemoryBuffer

from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.hbase.gateway.messages import decode_reply
from airflow_provider_hbase_migrate.hbase.thrift1.cells import from_page
from airflow_provider_hbase_migrate.hbase.thrift1.idl import idl

HEAD = b"\x0b\x00\x01"
LOOKALIKES = [HEAD, HEAD + bytes(4), HEAD + b"\x00\x00\x00\x01x\x0a", b"\x0f", b"\x0c\x00\x02", b"\xff", b":", b"\x00"]


def encode(results):
    protocol = TCyBinaryProtocol(TCyMemoryBuffer())
    protocol.write_message_begin("scannerGetList", TMessageType.REPLY, 0)
    protocol.write_struct(idl.Hbase.scannerGetList_result(results))
    return protocol.trans.getvalue()


def decode(data):
    page = decode_reply(idl.Hbase, "scannerGetList", io.BytesIO(data).read, in_bulk=True)
    if isinstance(page, Exception):
        raise DataError("The gateway's own error")
    results, cells = from_page(page)
    return results, cells.tuples()


def sample(dice, rows):
    """Keys, names, values and timestamps that look like Thrift themselves."""

    def noise():
        return b"".join(dice.choices(LOOKALIKES, k=dice.randrange(5)))

    results, cells = [], []
    for _ in range(rows):
        row = noise() + b"r"
        own = [(row, b"d", noise(), dice.choice([0, 0x0B0001 << 32, 0x0B0001]), 4, noise()) for _ in range(3)]
        cells += (own := own[: dice.randint(1, 3)])
        columns = [idl.TColumn(b"d:" + name, idl.TCell(value, time)) for _, _, name, time, _, value in own]
        results.append(idl.TRowResult(row, sortedColumns=columns))
    return encode(results), cells


def test_bytes_that_look_like_thrift_are_only_bytes():
    dice = random.Random(5)
    for rows in [0, 1, 2, 30] * 40:
        data, cells = sample(dice, rows)
        assert decode(data) == (rows, cells)


def test_unsorted_columns_are_never_an_empty_page():
    with pytest.raises(DataError):
        decode(encode([idl.TRowResult(b"row", {b"d:q": idl.TCell(b"v", 1)})]))


def test_damage_gives_our_errors():
    dice, refused = random.Random(6), 0
    for _ in range(1000):
        data = bytearray(sample(dice, 3)[0])
        data[dice.randrange(len(data))] = dice.choice([0, 1, 10, 11, 12, 15, 255])
        try:
            decode(bytes(data))
        except (ConnectionError, DataError):
            refused += 1
    assert refused > 300
