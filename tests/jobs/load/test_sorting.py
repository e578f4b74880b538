import random
import tempfile

import pyarrow as pa
import pytest

from airflow_provider_hbase_migrate.errors import TransientError
from airflow_provider_hbase_migrate.jobs.load import sorting
from airflow_provider_hbase_migrate.jobs.writing.bulk import Staging

SCHEMA = pa.schema(dict.fromkeys(["id", "a", "b"], pa.string()))


@pytest.fixture
def bulk_load(load, tmp_path, monkeypatch):
    """Loads batches in runs of two or three, and gives the number of files."""

    def bulk_load(batches, **arguments):
        files.clear()
        tables = [pa.Table.from_pylist(rows, SCHEMA) for rows in batches]
        load(tables, row_key="id", columns=["d:a", "e:b"], splits=["4"], staging=tmp_path.as_uri(), **arguments)
        return len(files)

    files, offer = [], Staging.load
    monkeypatch.setattr(Staging, "load", lambda *arguments: files.append(arguments) or offer(*arguments))
    for name, size in {"_RUN_BYTES": 2000, "_SPILLED_BLOCK_BYTES": 100, "_MERGED_BYTES": 300}.items():
        monkeypatch.setattr(sorting, name, size)
    return bulk_load


def batches_of(rng, null_share):
    def value():
        return None if rng.random() < null_share else str(rng.random())

    return [[{"id": str(rng.randrange(80)), "a": value(), "b": value()} for _ in range(10)] for _ in range(20)]


def shown(batches):
    rows = {row["id"]: row for rows in batches for row in rows}
    return sorted(
        (key.encode(), name.encode(), row[name].encode()) for key, row in rows.items() for name in "ab" if row[name]
    )


def scanned(java, table):
    return [(cell[0], cell[2], cell[5]) for cell in java.scan(table)]


@pytest.mark.parametrize("version", [None, 5])
def test_rows_in_any_order_make_one_file_for_each_store(bulk_load, java, table_name, version):
    batches = batches_of(random.Random(1), 0)
    assert bulk_load(batches, version=version) == 4
    assert scanned(java, table_name) == shown(batches)


@pytest.mark.parametrize(
    ("setting", "value"), [("_MOST_RUNS", 3), ("_MOST_HELD_BYTES", 300), ("_SECONDS_PER_STAMP", 0)]
)
def test_the_last_row_wins_across_loads_even_if_it_deletes(bulk_load, java, table_name, monkeypatch, setting, value):
    monkeypatch.setattr(sorting, setting, value)
    monkeypatch.setattr(sorting, "_MERGED_BYTES", 2000)
    batches = batches_of(random.Random(2), 0.3)
    assert bulk_load(batches, nulls="delete") > 4
    assert scanned(java, table_name) == shown(batches)


def test_a_failing_temporary_folder_is_named(bulk_load, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(TransientError, match="TMPDIR"):
        bulk_load(batches_of(random.Random(3), 0))
