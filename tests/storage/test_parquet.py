import gc
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage import parquet
from airflow_provider_hbase_migrate.storage.parquet import ParquetFile


def batch(first):
    rng = random.Random(first)
    keys = [f"r{number:06d}" for number in range(first, first + 1000)]
    columns = {"status": rng.choices(["new", "paid"], k=1000), "token": [rng.randbytes(50) for _ in keys]}
    return pa.record_batch({"rowkey": keys} | columns)


def test_row_groups_are_bounded_and_only_repeating_columns_get_a_dictionary(folder, monkeypatch):
    monkeypatch.setattr(parquet, "FILE_BYTES", 400_000)
    batches = [batch(first) for first in range(0, 10_000, 1000)]
    file, full = ParquetFile(folder, "a.parquet", batches[0].schema, group_bytes=100_000), []
    for item in batches:
        file.write(item)
        full.append(file.full)
    folder.complete(file.finish())
    assert (full[0], full[-1]) == (False, True)
    with folder.open("a.parquet") as stream:
        stored = pq.ParquetFile(stream)
        assert (stored.read(), stored.num_row_groups) == (pa.Table.from_batches(batches), 5)
    columns = [stored.metadata.row_group(1).column(index) for index in range(3)]
    assert [column.has_dictionary_page for column in columns] == [False, True, False]
    assert (columns[0].compression, columns[0].statistics.min) == ("ZSTD", "r002000")


def test_columns_that_come_as_dictionaries_are_read_as_plain_ones(folder):
    plain = [batch(first).select(["rowkey", "status"]) for first in (0, 1000)]
    schema = pa.schema([pa.field("rowkey", pa.string(), metadata={"a": "b"}), ("status", pa.string())], {"c": "d"})
    file = ParquetFile(folder, "a.parquet", schema)
    for item in plain:
        file.write(pa.record_batch([column.dictionary_encode() for column in item.columns], schema.names))
    folder.complete(file.finish())
    with folder.open("a.parquet") as stream:
        stored = pq.ParquetFile(stream)
        assert stored.schema_arrow.equals(schema, check_metadata=True)
        assert stored.read() == pa.Table.from_batches(plain)
    assert [stored.metadata.row_group(0).column(index).has_dictionary_page for index in (0, 1)] == [False, True]


def test_row_groups_are_bounded_by_what_dictionaries_decode_to(folder):
    file = ParquetFile(folder, "a.parquet", pa.schema({"rowkey": pa.string()}), group_bytes=100_000)
    for letter in "abc":
        file.write(pa.record_batch({"rowkey": pa.array([letter * 1000] * 100).dictionary_encode()}))
    folder.complete(file.finish())
    with folder.open("a.parquet") as stream:
        assert pq.ParquetFile(stream).num_row_groups == 3


@pytest.mark.filterwarnings("error")
def test_an_aborted_file_leaves_nothing_even_after_a_stop(folder):
    file = ParquetFile(folder, "a.parquet", batch(0).schema, group_bytes=1)
    file.write(batch(0))
    assert len(folder.unfinished()) == 1
    folder.stop.set()
    file.abort()
    del file
    gc.collect()
    folder.stop = Stop()
    assert not folder.unfinished() and not folder.list()
