"""The bulk readers of pages, against thriftpy2's own encoder."""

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
from airflow_provider_hbase_migrate.hbase.thrift2 import cells as thrift2
from tests.support.serverless import apache_idl

HEAD = b"\x0b\x00\x01"
LOOKALIKES = [HEAD, HEAD + bytes(4), HEAD + b"\x00\x00\x00\x01x\x0a", b"\x0f", b"\x0c\x00\x02", b"\xff", b":", b"\x00"]


def encode(results, service=idl.Hbase, method="scannerGetList"):
    protocol = TCyBinaryProtocol(TCyMemoryBuffer())
    protocol.write_message_begin(method, TMessageType.REPLY, 0)
    protocol.write_struct(getattr(service, f"{method}_result")(results))
    return protocol.trans.getvalue()


def decode(data):
    page = decode_reply(idl.Hbase, "scannerGetList", io.BytesIO(data).read, in_bulk=True)
    if isinstance(page, Exception):
        raise DataError("The gateway's own error")
    results, cells = from_page(page)
    return results, cells.tuples()


def noise(dice):
    return b"".join(dice.choices(LOOKALIKES, k=dice.randrange(5)))


def random_row(dice):
    """Keys, names, values and timestamps that look like Thrift themselves."""
    row, times = noise(dice) + b"r", [0, 0x0B0001 << 32, 0x0B0001]
    return [(row, b"d", noise(dice), dice.choice(times), 4, noise(dice)) for _ in range(dice.randint(1, 3))]


def sample(dice, rows):
    results, cells = [], []
    for _ in range(rows):
        cells += (own := random_row(dice))
        columns = [idl.TColumn(b"d:" + name, idl.TCell(value, time)) for _, _, name, time, _, value in own]
        results.append(idl.TRowResult(own[0][0], sortedColumns=columns))
    return encode(results), cells


def test_bytes_that_look_like_thrift_are_only_bytes():
    dice = random.Random(5)
    for rows in [0, 1, 2, 30] * 40:
        data, cells = sample(dice, rows)
        assert decode(data) == (rows, cells)


@pytest.mark.parametrize("raw", [True, False])
def test_thrift2_pages_with_and_without_their_optional_fields(raw):
    dice, apache = random.Random(7), apache_idl()
    for rows in [0, 1, 2, 30, 100] * 20:
        results, cells, found = [], [], dice.choice([0, 0.5, 1])
        for _ in range(rows):
            own = random_row(dice) if dice.random() < found else []
            cells += (own := [(*cell[:4], dice.choice([4, 8, 10, 12, 14]) if raw else 4, cell[5]) for cell in own])
            values = [
                apache.TColumnValue(family, name, value, time, dice.choice([None, noise(dice)]), kind if raw else None)
                for _, family, name, time, kind, value in own
            ]
            results.append(apache.TResult(own[0][0] if own else None, values, *dice.choices([None, False, True], k=2)))
        data = encode(results, apache.THBaseService, "getMultiple")
        page = decode_reply(apache.THBaseService, "getMultiple", io.BytesIO(data).read, in_bulk=True)
        count, parsed = thrift2.from_page(page, raw)
        assert (count, parsed.tuples()) == (rows, cells)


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
