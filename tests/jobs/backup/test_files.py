import random

import pytest

from airflow_provider_hbase_migrate.cells.arrays import binary_from
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS
from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.jobs.backup import files
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage.folder import open_folder


def random_cells(rng):
    def name(shortest):
        return bytes(rng.choices(b"\x00a\x80\xff", k=rng.randint(shortest, 3)))

    rows = [name(1) * rng.choice([1, 1, 1, 5000]) for _ in range(30)]
    stamps = [0, 1, 2**63 - 2]
    cells = Cells.from_tuples(
        (rng.choice(rows), name(1), name(0), rng.choice(stamps), rng.choice(list(CellType)), name(0))
        for _ in range(rng.randint(1, 300))
    ).sorted()
    tags = binary_from([name(0) if rng.random() < 0.03 else b"" for _ in range(len(cells))])
    return Cells.from_columns(cells.row, cells.family, cells.qualifier, cells.timestamp, cells.type, cells.value, tags)


def with_tags(blocks):
    return [pair for cells in blocks for pair in zip(cells.tuples(), cells.tags.to_pylist(), strict=True)]


@pytest.mark.parametrize("seed", range(25))
def test_any_key_range_reads_back_as_it_was_written(tmp_path, monkeypatch, seed):
    rng, folder = random.Random(seed), open_folder(str(tmp_path), None, Stop())
    monkeypatch.setattr(files, "_LEAST_GROUP_BYTES", rng.choice([1, 10**6, 10**8]))
    cells, file, size = random_cells(rng), files.CellFile(folder, "part-1.parquet"), rng.randint(5, 100)
    for start in range(0, len(cells), size):
        file.write(cells[start : start + size])
    assert file.finish().records == len(cells)
    for keys in [ALL_KEYS, *ALL_KEYS.split([cells.row_at(rng.randrange(len(cells))), b"a", b"\x80\x00"])]:
        expected = [pair for pair in with_tags([cells]) if pair[0][0] in keys]
        assert with_tags(files.read_cells(folder, "part-1.parquet", keys)) == expected


def test_a_file_that_is_not_parquet_is_named(tmp_path):
    (tmp_path / "part-1.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(DataError, match=r"part-1\.parquet is damaged"):
        list(files.read_cells(open_folder(str(tmp_path), None, Stop()), "part-1.parquet", ALL_KEYS))
