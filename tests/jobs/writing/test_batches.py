import itertools
import random

import pytest

from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.jobs.writing.batches import Costs, Size, markers_last, open_markers
from airflow_provider_hbase_migrate.jobs.writing.schemas import thin

UNIT = 100


def size(cell):
    return 24 + len(cell[0] + cell[1] + cell[2] + cell[5])


def operations(cells):
    """The bytes of each: a row's puts together, and each marker alone."""
    puts = itertools.groupby((cell for cell in cells if cell[4] == CellType.Put), lambda cell: cell[0])
    return [sum(map(size, row)) for _, row in puts] + [size(cell) for cell in cells if cell[4] != CellType.Put]


@pytest.mark.parametrize("seed", range(40))
def test_requests_hold_every_cell_once_within_the_limits(seed):
    generator = random.Random(seed)
    kinds = [CellType.Put] * 8 + list(CellType) * (seed % 2)
    given = [
        (b"%d" % generator.randrange(25), b"d", b"%d" % n, n, generator.choice(kinds), bytes(generator.randrange(60)))
        for n in range(150)
    ]
    cells = markers_last(Cells.from_tuples(given))
    limit = Size(*(generator.choice([least, least * 4, float("inf")]) for least in (200, 3, 2, 3)))
    costs, start, sent = Costs(cells, UNIT), 0, []
    while start < len(cells):
        end = costs.cut(start, limit, limit)
        request = cells[start:end].tuples()
        units = sum(-(-each // UNIT) for each in operations(request))
        assert costs.amount("units", start, end) == units
        assert sum(map(size, request)) <= limit.bytes
        assert len(operations(request)) <= limit.operations
        assert len({cell[0] for cell in request}) <= limit.rows
        # The rest of a row that was cut is rounded up anew.
        assert units <= limit.units + (start not in cells.row_starts)
        sent += request
        start = end
    assert sorted(sent) == sorted(given)
    for earlier, later in itertools.combinations(sent, 2):
        assert not (earlier[0] == later[0] and earlier[4] != CellType.Put and later[4] == CellType.Put)


def test_a_row_is_cut_only_above_the_largest_size():
    costs = Costs(Cells.from_tuples((row, b"d", b"%d" % n, 1, 4, b"") for row in (b"a", b"b") for n in range(4)), UNIT)
    assert costs.cut(0, Size(bytes=30), Size()) == 4
    assert costs.cut(0, Size(bytes=170), Size()) == 4
    assert costs.cut(0, Size(bytes=30), Size(bytes=60)) == 2


def test_markers_stay_open_while_they_can_mask_what_follows():
    cells = [
        (b"a", b"d", b"", 9, CellType.DeleteFamily, b""),
        (b"b", b"d", b"", 9, CellType.DeleteFamily, b""),
        (b"b", b"d", b"p", 9, CellType.DeleteColumn, b""),
        (b"b", b"d", b"q", 9, CellType.DeleteColumn, b""),
        (b"b", b"d", b"q", 8, CellType.Put, b""),
    ]
    assert open_markers(Cells.from_tuples(cells)).tolist() == [False, True, False, True, False]


@pytest.mark.parametrize("count", [0, 62, 63, 64, 65, 127, 1000])
def test_splits_are_thinned_evenly(count):
    kept = thin([b"%04d" % (number + 1) for number in range(count)], 64)
    widths = [end - start for start, end in itertools.pairwise([0, *map(int, kept), count + 1])]
    assert len(widths) == min(count + 1, 64)
    assert 0 < min(widths) >= max(widths) - 1
