import random

import pytest

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.jobs.verify.differences import differences


def random_table(generator):
    rows, names = [b"\x00", b"a", b"a\x00", b"ab", b"\xff"], [b"", b"q", b"qq"]
    keys = [(row, family, name, time) for row in rows for family in (b"d", b"dd") for name in names for time in (2, 1)]
    return {key: generator.choice([b"", b"v", b"v", b"w"]) for key in keys if generator.random() < 0.8}


def blocks(generator, table):
    cells, start = Cells.from_tuples((*key, 4, value) for key, value in table.items()), 0
    while start < len(cells):
        end = start + generator.randrange(12)
        yield cells[start:end]
        start = end


@pytest.mark.parametrize("seed", range(30))
def test_differences_do_not_depend_on_where_blocks_end(seed):
    generator = random.Random(seed)
    expected = random_table(generator) if seed else {}
    actual = dict(expected) if seed % 5 == 1 else random_table(generator)
    found = list(differences(blocks(generator, expected), blocks(generator, actual)))

    def listed(kind):
        return [(cell[:4], cell[5]) for each in found for cell in getattr(each, kind).tuples()]

    assert listed("missing") == [item for item in expected.items() if item[0] not in actual]
    assert listed("extra") == [item for item in actual.items() if item[0] not in expected]
    assert listed("differing") == [(key, value) for key, value in expected.items() if actual.get(key, value) != value]
    assert listed("found") == [(key, value) for key, value in actual.items() if expected.get(key, value) != value]
