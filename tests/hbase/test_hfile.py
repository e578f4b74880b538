import io
import random
import re

import pytest

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.hbase.compression import CODECS, codec_for
from airflow_provider_hbase_migrate.hbase.hfile import HFileWriter, read_hfile
from airflow_provider_hbase_migrate.hbase.schema import Family
from airflow_provider_hbase_migrate.sandbox.process import Child
from tests.cells.histories import cut, raw_cells
from tests.cells.test_visible import with_ttls


def hfile(blocks, codec=CODECS["GZ"], **options):
    out = io.BytesIO()
    writer = HFileWriter(out.write, codec, **options)
    for cells in filter(None, blocks):
        writer.write(cells)
    writer.close()
    assert writer.size == out.tell()
    return out.getvalue()


@pytest.mark.parametrize("seed", range(20))
def test_a_file_reads_back_however_it_was_cut(seed):
    rng = random.Random(seed)
    cells = [(row, b"d", *rest) for row, family, *rest in raw_cells(rng, 300) if family == b"d"]
    block = with_ttls(rng, cells, [rng.choice([None, 5]) for _ in cells]) if seed % 2 else Cells.from_tuples(cells)
    codec = list(CODECS.values())[seed // 2 % len(CODECS)]
    data = hfile(cut(rng, block), codec, tags=block.has_tags, block_size=rng.choice([1, 100, 65536]))
    read = Cells.concat(list(read_hfile(io.BytesIO(data), codec, tags=block.has_tags)))
    assert read.encoded.tobytes() == block.encoded.tobytes()


@pytest.mark.parametrize("damage", [lambda data: data[:40], lambda data: data[:50] + b"\xff\xff" + data[52:]])
@pytest.mark.parametrize("name", CODECS)
def test_a_damaged_file_is_refused(damage, name):
    data = hfile([Cells.from_tuples([(b"row", b"d", b"q", 1, 4, b"value")])], CODECS[name])
    with pytest.raises(DataError, match="damaged"):
        list(read_hfile(io.BytesIO(damage(data)), CODECS[name], tags=False))


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, "NONE"),
        ({"COMPRESSION": "snappy", "DATA_BLOCK_ENCODING": "DIFF"}, "SNAPPY"),
        ({"COMPRESSION": "NONE", "DATA_BLOCK_ENCODING": "FAST_DIFF"}, "GZ"),
        ({"COMPRESSION": "ZSTD"}, "GZ"),
    ],
)
def test_a_file_is_compressed_if_its_family_is(settings, name):
    assert codec_for(Family(name=b"d", attributes=settings)) is CODECS[name]


def test_hbases_own_tool_reads_a_file_with_a_two_level_index_and_tags(hbase_sandbox, tmp_path):
    rng = random.Random(0)
    cells = [(b"row%05d" % n + b"k" * 300, b"d", b"q", 7 + n, 4, b"value%d" % n) for n in range(2001)]
    cells[5] = (*cells[5][:5], rng.randbytes(30_000).hex().encode())
    path = tmp_path / "d" / "file"
    path.parent.mkdir()
    path.write_bytes(hfile([with_ttls(rng, cells, [60_000] * len(cells))], tags=True, block_size=1))
    tool = "org.apache.hadoop.hbase.io.hfile.HFilePrettyPrinter"
    arguments = ["--printkv", "--printmeta", "--checkrow", "--checkfamily", "--file", path.as_uri()]
    command = hbase_sandbox.java_command(tool, *arguments, jvm_options=["-XX:TieredStopAtLevel=1"])
    with Child(command, tmp_path / "tool.log") as child:
        child.wait_for_success()
    printed = (tmp_path / "tool.log").read_text()
    found = re.findall(r"^K: (\w+)/d:q/(\d+)/Put/\S+ V: (\w+) .*Tag type : 8", printed, re.MULTILINE)
    assert found == [(row.decode(), str(timestamp), value.decode()) for row, _, _, timestamp, _, value in cells]
    for fact in ("entryCount=2001", "numDataIndexLevels=2", "compressionCodec=GZ", "Mid-key: Optional[row01000"):
        assert fact in printed
    assert "WARNING, " not in printed
