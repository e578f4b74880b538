import random
import struct
from collections import Counter

import pytest

from airflow_provider_hbase_migrate.cells.arrays import binary_from
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.visible import Retention, Visibility, visible
from tests.cells.histories import cut, raw_cells, tuples


def masks(marker, put):
    if marker[:2] != put[:2] or (marker[4] in (8, 12) and marker[2] != put[2]):
        return False
    return marker[3] == put[3] if marker[4] in (8, 10) else marker[3] >= put[3]


def model(cells, ttls, families, now, keep_markers):
    markers, seen, kept, expired = [cell for cell in cells if cell[4] != 4], Counter(), [], 0
    for cell, ttl in zip(cells, ttls, strict=True):
        rule = families.get(cell[1], Retention())
        if rule.raw or (cell[4] != 4 and keep_markers):
            kept.append(cell)
        elif cell[4] == 4 and not any(masks(marker, cell) for marker in markers):
            if now and ttl and cell[3] + ttl < now:
                expired += 1
                continue
            seen[cell[:3]] += 1
            if seen[cell[:3]] > rule.versions:
                continue
            if (
                now
                and rule.ttl_seconds
                and cell[3] < now - 1000 * rule.ttl_seconds
                and seen[cell[:3]] > rule.min_versions
            ):
                expired += 1
            else:
                kept.append(cell)
    return kept, expired


def with_ttls(rng, cells, ttls):
    other = b"\x00\x04\x01acl"
    tags = [rng.choice([b"", other]) + (struct.pack(">HBq", 9, 8, ttl) if ttl else b"") for ttl in ttls]
    block = Cells.from_tuples(cells)
    columns = block.row, block.family, block.qualifier, block.timestamp, block.type, block.value
    return Cells.from_columns(*columns, binary_from(tags))


@pytest.mark.parametrize("seed", range(150))
def test_a_stream_shows_what_the_model_shows_however_it_is_cut(seed):
    rng = random.Random(seed)
    cells = raw_cells(rng, rng.choice([1, 20, 150]), rng.choice([0, 0.05, 0.3]))
    ttls = [rng.choice([None, None, 2000, 6000]) if seed % 3 == 0 else None for _ in cells]
    families = {
        name: Retention(rng.choice([1, 2, 99]), rng.choice([None, 5]), rng.choice([0, 1]), rng.random() < 0.15)
        for name in rng.sample([b"d", b"dd", b"e"], rng.randint(0, 3))
    }
    now, keep_markers = rng.choice([None, 11_000]), rng.random() < 0.3
    visibility = Visibility(families, now=now, keep_markers=keep_markers)
    block = with_ttls(rng, cells, ttls) if any(ttls) else cells
    shown = tuples(map(visibility.apply, cut(rng, block)))
    assert (shown, visibility.expired) == model(cells, ttls, families, now, keep_markers)


def test_blocks_with_nothing_to_hide_pass_untouched():
    blocks = [Cells.from_tuples((row, b"d", q, 9000, 4, b"v") for q in (b"a", b"b")) for row in (b"1", b"2")]
    assert list(visible(blocks, {b"d": Retention(1, 5)}, now=10_000)) == blocks


@pytest.mark.parametrize("seed", [0])
def test_hbase_shows_the_same(java, table_name, seed):
    rng = random.Random(seed)
    cells = raw_cells(rng, 400, 0.15)
    java.create_table(table_name, families={"d": {"VERSIONS": 1}, "dd": {"VERSIONS": 3}, "e": {"VERSIONS": 99}})
    java.write(table_name, cells)
    families = {b"d": Retention(1), b"dd": Retention(3)}
    assert tuples(visible(cut(rng, cells), families)) == java.scan(table_name)
    java.drop_table(table_name)
