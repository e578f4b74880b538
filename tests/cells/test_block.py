import random
import struct

import numpy as np
import pytest

from airflow_provider_hbase_migrate.cells.arrays import binary_from
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.digest import Tally
from airflow_provider_hbase_migrate.errors import DataError


def encode(cell, tags=b""):
    row, family, qualifier, timestamp, kind, value = cell
    key = struct.pack(">h", len(row)) + row + bytes([len(family)]) + family + qualifier
    key += struct.pack(">qB", timestamp, kind)
    rest = struct.pack(">ii", len(key), len(value)) + key + value + (tags and struct.pack(">H", len(tags)) + tags)
    return struct.pack(">i", len(rest)) + rest


def parse(block, count):
    return Cells.parse(np.frombuffer(block, np.uint8), count)


def order(cell):
    return (*cell[:3], -cell[3], -cell[4])


def random_cells(rng, count, value=lambda rng: rng.randbytes(rng.choice([0, 1, 8, 40]))):
    rows = [rng.randbytes(rng.randint(1, 6)) for _ in range(count // 5 + 1)]
    return [
        (
            rng.choice(rows),
            rng.choice([b"d", b"dd", b"meta"]),
            rng.choice([b"", b"d", b"\x00", b"name"]),
            rng.choice([0, 5, 2**62, rng.getrandbits(41)]),
            int(rng.choice(list(CellType))),
            value(rng),
        )
        for _ in range(count)
    ]


@pytest.mark.parametrize("count", [0, 1, 2, 50, 1023, 1024, 5000])
def test_cells_survive_encoding_and_parsing(count):
    cells = random_cells(random.Random(count), count)
    block = b"".join(map(encode, cells))
    assert Cells.from_tuples(cells).encoded.tobytes() == block
    assert parse(block, count).tuples() == cells


@pytest.mark.parametrize("seed", range(5))
def test_values_that_look_like_cells_are_not_taken_for_cells(seed):
    rng = random.Random(seed)
    cells = random_cells(rng, 3000, value=lambda rng: b"".join(map(encode, random_cells(rng, rng.randint(0, 2)))))
    assert parse(b"".join(map(encode, cells)), len(cells)).tuples() == cells


@pytest.mark.parametrize("seed", range(10))
def test_a_few_cells_that_mislead_the_guess_are_still_found(seed):
    rng = random.Random(seed)
    cells, tags = random_cells(rng, 3000), [b""] * 3000
    for index in [*rng.sample(range(3000), 20), *[0, 2999][: seed % 3]]:
        if rng.random() < 0.5:
            cells[index] = (*cells[index][:5], b"".join(map(encode, random_cells(rng, 2))))
        else:
            tags[index] = b"\x00\x09\x08" + rng.randbytes(8)
    parsed = parse(b"".join(map(encode, cells, tags)), len(cells))
    assert (parsed.tuples(), parsed.tags.to_pylist()) == (cells, tags)


def test_tags_are_kept_and_stay_out_of_the_digest():
    rng = random.Random(1)
    cells = random_cells(rng, 2000)
    tags = [rng.choice([b"", b"\x00\x09\x08" + rng.randbytes(8)]) for _ in cells]
    block = b"".join(map(encode, cells, tags))
    parsed = parse(block, len(cells))
    assert parsed.tags.to_pylist() == tags
    columns = parsed.row, parsed.family, parsed.qualifier, parsed.timestamp, parsed.type, parsed.value
    assert Cells.from_columns(*columns, binary_from(tags)).encoded.tobytes() == block
    assert parsed.without_tags().encoded.tobytes() == b"".join(map(encode, cells))


def test_slices_selections_and_order():
    cells = random_cells(random.Random(2), 500)
    block = Cells.from_tuples(cells)
    assert block[100:300][5:-5].tuples() == cells[105:295]
    assert block[7:7].tuples() == []
    assert block[10:].filter(block.type[10:] == CellType.Put).tuples() == [cell for cell in cells[10:] if cell[4] == 4]
    assert Cells.concat([block[400:], block[:0], block[:9]]).tuples() == cells[400:] + cells[:9]
    assert block.sorted().tuples() == sorted(cells, key=order)
    assert [block.sort_key(index) for index in range(500)] == list(map(order, cells))


@pytest.mark.parametrize("seed", range(5))
def test_a_tally_does_not_depend_on_block_boundaries(seed):
    rng = random.Random(seed)
    cells = sorted(random_cells(rng, 300), key=order)
    block, whole, cut = Cells.from_tuples(cells), Tally(), Tally()
    whole.add(block)
    bounds = sorted(rng.choices(range(300), k=20))
    for start, stop in zip([0, *bounds], [*bounds, 300], strict=True):
        cut.add(block[start:stop])
    assert (cut.rows, cut.cells, cut.digest) == (len({cell[0] for cell in cells}), 300, whole.digest)
    assert cut.bytes == sum(24 + len(row + family + qualifier + value) for row, family, qualifier, *_, value in cells)


@pytest.mark.parametrize("count", [20, 1500])
def test_a_damaged_block_gives_our_error_or_whole_cells(count):
    rng = random.Random(count)
    block = b"".join(map(encode, random_cells(rng, count)))
    refused = 0
    for _ in range(300):
        damaged = bytearray(block[: rng.choice([len(block), len(block), rng.randrange(len(block))])])
        for _ in range(rng.randint(1, 3)):
            damaged[rng.randrange(len(damaged))] = rng.choice([0, 1, 127, 128, 255])
        try:
            assert len(parse(bytes(damaged), count).tuples()) == count
        except DataError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("row", [b"", b"x" * 32768])
def test_impossible_row_keys_are_refused(row):
    with pytest.raises(DataError, match="row key"):
        Cells.from_tuples([(row, b"d", b"q", 1, 4, b"")])
