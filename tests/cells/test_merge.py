import random

import pytest

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.merge import in_order, merge
from tests.cells.histories import cut, raw_cells, tuples
from tests.cells.test_block import order


def last_of_each_key(cells):
    return sorted({cell[:5]: cell for cell in cells}.values(), key=order)


@pytest.mark.parametrize("seed", range(60))
def test_streams_merge_and_the_later_one_wins(seed):
    rng = random.Random(seed)
    streams = [raw_cells(rng, rng.choice([0, 1, 10, 120])) for _ in range(rng.randint(0, 4))]
    everything = [cell for stream in streams for cell in stream]
    merged = list(merge((cut(rng, stream) for stream in streams), rng.choice([0, 500, 10**6])))
    assert tuples(merged) == last_of_each_key(everything)
    for block in merged:
        assert block.row_starts.tolist() == Cells(block.data, block.offsets).row_starts.tolist()
    assert in_order(Cells.from_tuples(everything)).tuples() == last_of_each_key(everything)


def test_blocks_that_meet_no_other_pass_untouched():
    a, b, c = (Cells.from_tuples([(row, b"d", b"q", 1, 4, b"")]) for row in (b"a", b"b", b"c"))
    assert list(merge([[a, c], [b], []])) == [a, b, c]


def test_a_wide_row_is_merged_block_by_block():
    handed_out = []

    def stream(parity):
        for start in range(0, 5000, 100):
            handed_out.append(50)
            yield Cells.from_tuples((b"r", b"d", b"%05d" % q, 1, 4, b"") for q in range(start + parity, start + 100, 2))

    merged = 0
    for block in merge([stream(0), stream(1)]):
        merged += len(block)
        assert sum(handed_out) - merged <= 100
    assert merged == 5000
