import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.hbase.compression import CODECS
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.jobs.copy.spec import CopySpec
from airflow_provider_hbase_migrate.jobs.writing.bulk import Staging
from tests.cells.histories import cut, raw_cells, tuples
from tests.cells.test_visible import model, with_ttls
from tests.support.jobs import make_run
from tests.support.storage import storage_connection

FAMILIES = {name: {"VERSIONS": 99} for name in ("d", "dd", "e")}


@pytest.fixture
def staging_for(hbase_sandbox, java, table_name, tmp_path):
    def staging_for(uri=f"file://{tmp_path}", owner="run", **table):
        if table:
            java.create_table(table_name, **table)
        cluster = run.cluster("hbase_default")
        return Staging(run.folder(uri, "lake"), owner, cluster, cluster.describe(table_name))

    with make_run(hbase_sandbox, storage_connection(hbase_sandbox)) as run:
        yield staging_for
    java.drop_table(table_name)


def load(staging, blocks):
    sink = staging.sink()
    for cells in filter(None, blocks):
        sink.write(cells)
    return sink.finish(None)


def rows(count, width=0):
    return [(b"%05d" % n + b"k" * width, b"d", b"q", 5, 4, b"%d" % n) for n in range(count)]


@pytest.mark.parametrize("store", ["file", "s3"])
def test_loaded_cells_survive_a_major_compaction(staging_for, java, table_name, tmp_path, bucket, store):
    rng = random.Random(5)
    cells = raw_cells(rng, 1500, 0.1)
    uri = f"s3://{bucket}/a b" if store == "s3" else f"file://{tmp_path}/a b%20"
    staging = staging_for(uri, families=FAMILIES, splits=[b"r\0\0", b"r" + b"\0" * 9])
    assert load(staging, cut(rng, cells)) == {"hfiles": 9}
    assert java.scan(table_name, raw=True) == cells
    java.major_compact(table_name)
    assert java.scan(table_name) == model(cells, [None] * len(cells), {}, None, False)[0]
    assert not staging.folder.list()
    assert not staging.folder.unfinished()


@pytest.mark.parametrize("codec", CODECS)
def test_a_server_reads_blocks_of_any_size_in_its_familys_codec(staging_for, java, table_name, codec):
    rng = random.Random(1)
    values = [b"", rng.randbytes(700_000), b"a" * 700_000, *(rng.randbytes(2**17 - n) for n in range(26, 31))]
    cells = [(b"%05d" % n, b"d", b"q", 5, 4, value) for n, value in enumerate(values)]
    load(staging_for(families={"d": {"COMPRESSION": codec}}), [Cells.from_tuples(cells)])
    assert java.scan(table_name) == cells


def test_a_marker_in_a_file_masks_a_read_of_earlier_times(staging_for, java, table_name):
    staging = staging_for(families=FAMILIES)
    java.write(table_name, [(b"r", b"d", b"q", 5, 4, b"old")])
    load(staging, [Cells.from_tuples([(b"r", b"d", b"", 100, 14, b"")])])
    assert java.scan(table_name, time_range=(0, 10)) == []


def test_cells_keep_their_own_ttl_even_if_the_first_have_none(staging_for, java, table_name):
    now = time.time_ns() // 1_000_000
    plain, lasting, expired = ((row, b"d", b"q", now - 60_000, 4, b"v") for row in (b"a", b"b", b"c"))
    tagged = with_ttls(random.Random(1), [lasting, expired], [3_600_000, 1000])
    load(staging_for(families=FAMILIES), [Cells.from_tuples([plain]), tagged])
    assert java.scan(table_name) == [plain, lasting]


@pytest.mark.parametrize("store", ["file", "s3"])
def test_a_file_is_cut_again_if_its_region_splits(staging_for, java, table_name, tmp_path, bucket, store):
    staging = staging_for(f"s3://{bucket}" if store == "s3" else str(tmp_path), families=FAMILIES)
    cells, sink = rows(3000), staging.sink()
    sink.write(Cells.from_tuples(cells))
    java.split(table_name, b"01234")
    sink.finish(None)
    assert java.scan(table_name) == cells
    assert not staging.folder.list()


def test_a_server_seeks_through_a_two_level_index_and_splits_the_file(staging_for, java, table_name):
    staging, cells = staging_for(families={"d": {"BLOCKSIZE": 1024}}), rows(3000, width=600)
    load(staging, [Cells.from_tuples(cells)])
    wanted = cells[::97]
    assert tuples(staging.cluster.scan(Scan(table_name, rows=tuple(cell[0] for cell in wanted)))) == wanted
    java.split(table_name, b"02000")
    assert java.scan(table_name) == cells


def test_files_that_are_loaded_together_all_overwrite_the_regions_cells(staging_for, java, table_name):
    staging, cells = staging_for(families=FAMILIES), rows(6)
    java.write(table_name, [(*cell[:5], b"old") for cell in cells])
    with ThreadPoolExecutor(len(cells)) as pool:
        list(pool.map(lambda cell: load(staging, [Cells.from_tuples([cell])]), cells))
    assert java.scan(table_name) == cells


def test_cleaning_removes_own_and_abandoned_files_only(staging_for, bucket):
    ours, theirs = staging_for(f"s3://{bucket}", families=FAMILIES), staging_for(f"s3://{bucket}", "another run")
    kept, abandoned = ["notes.txt", theirs.new_name()], f"{'0' * 16}-1000-{'0' * 12}.hfile"
    for name in (*kept, abandoned, ours.new_name()):
        ours.folder.write(name, b"x")
    for staging in (ours, theirs):
        staging.sink().write(Cells.from_tuples(rows(1)))
    ours.clean()
    assert list(ours.folder.list()) == sorted(kept)
    assert [upload.name[:16] for upload in ours.folder.unfinished()] == [theirs.new_name()[:16]]


@pytest.mark.parametrize("scheme", ["file", "nothing"])
def test_a_location_that_the_servers_cannot_read_is_named(staging_for, tmp_path, scheme):
    staging = staging_for(families=FAMILIES)
    staging.folder.uri = f"{scheme}://{tmp_path}/only-on-the-worker"
    sink = staging.sink()
    sink.write(Cells.from_tuples(rows(1)))
    with pytest.raises(ConfigError, match=r"only-on-the-worker.*read and write the staging location"):
        sink.finish(None)
    sink.abort()
    assert not staging.folder.list()


def test_a_copy_through_s3_is_cut_to_the_targets_regions(hbase_sandbox, java, table_name, bucket):
    cells, target = raw_cells(random.Random(5), 600, 0), f"{table_name}_copy"
    java.create_table(table_name, families=FAMILIES, splits=[b"r\0"])
    java.create_table(target, families=FAMILIES, splits=[b"r\0\0", b"r\0\0\0"])
    java.write(table_name, cells)
    tables = {"table": table_name, "target_table": target}
    connections = {"source_conn_id": "hbase_default", "target_conn_id": "hbase_default", "staging_conn_id": "lake"}
    spec = CopySpec.parse(staging=f"s3://{bucket}", **tables, **connections)
    assert spec.execute(make_run(hbase_sandbox, storage_connection(hbase_sandbox)))["path"] == "bulk"
    assert len({cell[0] for cell in cells}) > 3
    assert java.scan(target) == cells
    assert not hbase_sandbox.s3_client().list_objects_v2(Bucket=bucket).get("Contents")
    for name in tables.values():
        java.drop_table(name)
