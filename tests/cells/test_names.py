import random

import pytest

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.names import families_and_qualifiers, row_keys
from tests.cells.histories import cut, raw_cells


@pytest.mark.parametrize("seed", range(30))
def test_dictionaries_give_each_cells_key_and_names(seed):
    rng = random.Random(seed)
    columns = [(b"d", b"a"), (b"d", b"a"), (b"da", b""), (b"e", b"a")]
    regular = [(b"%02d" % row, *column, 1, 4, b"") for row in range(20) for column in columns]
    if seed % 3 == 1:
        del regular[rng.randrange(len(regular))]
    whole = Cells.from_tuples(regular if seed % 3 else raw_cells(rng, 200))
    assert len(whole.row_starts)  # slices inherit them
    for block in cut(rng, whole):
        rows, families, qualifiers = row_keys(block), *families_and_qualifiers(block)
        found = zip(rows.to_pylist(), families.to_pylist(), qualifiers.to_pylist(), strict=True)
        assert list(found) == [cell[:3] for cell in block.tuples()]
        assert len(rows.dictionary) == len(set(rows.to_pylist()))
        again = Cells.from_columns(rows, families, qualifiers, 0, block.type, block.value)
        assert again.with_timestamps(block.timestamp).encoded.tobytes() == block.encoded.tobytes()
