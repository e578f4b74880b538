import random

import numpy as np
import pyarrow as pa
import pytest

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.pivot import MISSING, Pivot, spread, whole_rows
from airflow_provider_hbase_migrate.errors import DataError
from tests.cells.histories import cut, raw_cells, tuples


@pytest.mark.parametrize("seed", range(30))
def test_blocks_end_with_rows(seed):
    rng = random.Random(seed)
    cells = raw_cells(rng, 100)
    blocks = list(whole_rows(cut(rng, cells), 10**6, smallest=rng.choice([1, 500, 10**6])))
    assert tuples(blocks) == cells
    assert sum(len(block.row_starts) for block in blocks) == len({cell[0] for cell in cells})
    for block in blocks:
        assert block.row_starts.tolist() == Cells(block.data, block.offsets).row_starts.tolist()


@pytest.mark.parametrize("seed", range(10))
def test_the_row_limit_does_not_depend_on_blocks(seed):
    wide = [(b"m", b"d", b"%02d" % number, 1, 4, b"x") for number in range(20)]
    cells = [(b"a", b"d", b"q", 1, 4, b""), *wide, (b"z", b"d", b"q", 1, 4, b"")]
    size, blocks = Cells.from_tuples(wide).nbytes, cut(random.Random(seed), cells)
    assert tuples(whole_rows(blocks, size, smallest=1)) == cells
    with pytest.raises(DataError, match=f"row 'm' hold more than {size - 1} bytes"):
        list(whole_rows(blocks, size - 1, smallest=1))


@pytest.mark.parametrize("seed", range(30))
def test_each_put_finds_its_slot(seed):
    rng = random.Random(seed)
    stem = rng.choice([b"", b"12345", b"a long common beginning"])
    names = [(family, stem + end) for family in (b"d", b"d\0") for end in (b"", b"\0", b"\0\0", b"a", b"ab" + stem)]
    chosen, share = rng.sample(names, rng.randint(1, len(names))), rng.choice([0.3, 0.97, 1])
    rows = [b"%03d" % number for number in range(rng.choice([1, 2, 40]))]
    read = sorted(rng.choice([names, chosen]))
    cells = [(row, *name, 1, 4 if rng.random() < share else 12, b"") for row in rows for name in read]
    cells = cells[:1] + [cell for cell in cells[1:] if rng.random() < share]
    puts = {cell[:3]: index for index, cell in enumerate(cells) if cell[4] == 4}
    rows = sorted({cell[0] for cell in cells})
    expected = [[puts.get((row, *name), MISSING) for row in rows] for name in chosen]
    assert Pivot(chosen).slots(Cells.from_tuples(cells)).tolist() == expected


@pytest.mark.parametrize("kind", [pa.string(), pa.binary(), pa.bool_(), pa.int16(), pa.float64(), pa.decimal128(20, 0)])
@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_spreading_puts_nulls_between(kind, share):
    rng = random.Random(1)
    filled = np.array([rng.random() < share for _ in range(50)])
    numbers = pa.array([rng.choice([None, 0, 7, 123]) for _ in range(filled.sum() + 3)], pa.int32())
    values = (numbers.cast(pa.string()) if kind == pa.binary() else numbers).cast(kind)[3:]
    result, remaining = spread(values, filled), iter(values.to_pylist())
    result.validate(full=True)
    assert result.to_pylist() == [next(remaining) if there else None for there in filled]
