import random
import tempfile

import pytest

from airflow_provider_hbase_migrate.cells.merge import merge
from airflow_provider_hbase_migrate.errors import TransientError
from airflow_provider_hbase_migrate.jobs import spill
from tests.cells.histories import cut, raw_cells, tuples
from tests.cells.test_merge import last_of_each_key


def test_a_long_chain_is_merged_with_few_records_open(monkeypatch):
    monkeypatch.setattr(spill, "_BLOCK_BYTES", 2000)
    rng, reading, most = random.Random(1), set(), []
    records = [raw_cells(rng, rng.choice([0, 1, 5])) for _ in range(100)]

    def read(number):
        reading.add(number)
        most.append(len(reading))
        yield from cut(rng, records[number])
        reading.remove(number)

    streams = spill.few_streams([read(number) for number in range(len(records))])
    assert tuples(merge(streams)) == last_of_each_key(cell for record in records for cell in record)
    assert max(len(streams), *most) <= spill.MOST_OPEN


def test_a_failing_temporary_folder_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(TransientError, match="TMPDIR"):
        list(merge(spill.few_streams([iter(()) for _ in range(9)])))
