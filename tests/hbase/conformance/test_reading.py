"""What HBase's own client wrote, every protocol reads as that client does, or refuses to read."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, KeyRange, TimeRange, covers
from airflow_provider_hbase_migrate.errors import NotFoundError, StoppedError, TerminalError, UnsupportedError
from airflow_provider_hbase_migrate.hbase.scan import Scan
from tests.support.clusters import read, tuples
from tests.support.java import DELETE, DELETE_COLUMN, DELETE_FAMILY, DELETE_FAMILY_VERSION, PUT

KEYS = [b"\x00", b"\x00\x00", b"\\x00", b"a", b"g", b"m", b"n", b"z", b"\xc3\x28", b"\xff", b"\xff\xff"]
# As `family:qualifier` text, and as signed bytes, these would sort in another order than HBase's.
COLUMNS = [(b"d", b""), (b"d", b"a"), (b"d", b"a:b"), (b"d", b"\xff"), (b"d1", b"a"), (b"e", b"\x00")]


def history(java, name):
    """Three versions of each column under awkward keys, with markers in the last rows."""
    family = {"VERSIONS": 5, "KEEP_DELETED_CELLS": "TRUE"}
    java.create_table(name, {"d": family, "d1": family, "e": family}, splits=[b"g", b"n", b"t"])
    versions = {1000: b"a", 2000: b"", 3000: b"\xff\x00c"}
    puts = [(row, *column, time, PUT, value) for row in KEYS for column in COLUMNS for time, value in versions.items()]
    markers = [
        (b"n", b"d", b"a", 3000, DELETE, b""),
        (b"z", b"d", b"a", 2000, DELETE_COLUMN, b""),
        (b"z", b"d", b"\xff", 3000, DELETE_COLUMN, b""),
        (b"\xff", b"d", b"", 2000, DELETE_FAMILY_VERSION, b""),
        (b"\xff\xff", b"d", b"", 3000, DELETE_FAMILY, b""),
    ]
    java.write(name, puts + markers)


def bulky(java, name):
    """Many pages: 2,500 small rows, a row of 700 columns, and 6 MB of large cells."""
    noise = random.Random(1)
    java.create_table(name, splits=[b"r1000"])
    cells = [(b"blob%02d" % number, b"d", b"q", 1, PUT, noise.randbytes(200_000)) for number in range(30)]
    cells += [(b"r%04d" % number, b"d", b"q", 1, PUT, b"%d" % number) for number in range(2500)]
    java.write(name, cells + [(b"r0007wide", b"d", b"c%03d" % number, 1, PUT, b"v") for number in range(700)])


@pytest.fixture
def table(site):
    return site.table(history)


@pytest.fixture
def newest(site, table):
    return site.java.scan(table, versions=1)


def read_or_refuse(is_able, cluster, table, expected, **scan):
    if is_able:
        assert read(cluster, table, **scan) == expected
        assert expected
    else:
        with pytest.raises(UnsupportedError, match="Use protocol 'native'"):
            read(cluster, table, **scan)


def test_abilities(site, cluster):
    able = cluster.abilities
    assert (able.versions, able.time_ranges) == (site.has_history, site.has_history)
    assert (able.raw_scans, able.write_markers) == (site.has_markers, site.has_markers)
    assert {able.tags, able.snapshots, able.bulk_load} == {site.route == "native"}


def test_newest_versions_of_binary_keys(cluster, table, newest):
    assert read(cluster, table, versions=1) == newest
    assert list(dict.fromkeys(cell[0] for cell in newest)) == KEYS


@pytest.mark.parametrize("versions", [2, 2**31 - 1])
def test_versions(site, cluster, table, versions):
    read_or_refuse(site.has_history, cluster, table, site.java.scan(table, versions=versions), versions=versions)


def test_all_four_markers(site, cluster, table):
    expected = site.java.scan(table, raw=True)
    assert {cell[4] for cell in expected} == {PUT, DELETE, DELETE_COLUMN, DELETE_FAMILY, DELETE_FAMILY_VERSION}
    read_or_refuse(site.has_markers, cluster, table, expected, raw=True)


def test_time_ranges_are_half_open(site, cluster, table):
    before = site.java.scan(table, versions=1, time_range=(0, 3000))
    assert read(cluster, table, versions=1, times=TimeRange(0, 3000)) == before
    assert read(cluster, table, versions=1, times=TimeRange(0, 3000), rows=tuple(KEYS)) == before
    assert read(cluster, table, versions=1, times=TimeRange(0, 1000)) == []
    for raw, is_able in ((False, site.has_history), (True, site.has_markers)):
        within = site.java.scan(table, raw=raw, time_range=(2000, 3000))
        read_or_refuse(is_able, cluster, table, within, raw=raw, times=TimeRange(2000, 3000))


def test_key_ranges_are_half_open(cluster, table, newest):
    dice = random.Random(2)
    bounds = [*KEYS, b"b", b"t", b"g\x00"]
    chosen = [KeyRange(*sorted(dice.sample(bounds, 2))) for _ in range(12)]
    for keys in [*chosen, KeyRange(b"", b"g"), KeyRange(b"\xff"), KeyRange(b"\x00", b"\x00\x00")]:
        assert read(cluster, table, versions=1, keys=keys) == [cell for cell in newest if cell[0] in keys], keys


def test_regions_tile_the_keys_and_four_threads_read_each_row_once(site, cluster, table, newest):
    ranges = [region.keys for region in cluster.regions(table)]
    assert covers(ranges, ALL_KEYS)
    assert [keys.start for keys in ranges] == ([b""] if site.route == "serverless" else [b"", b"g", b"n", b"t"])
    with ThreadPoolExecutor(4) as threads:
        pieces = threads.map(lambda keys: read(cluster, table, versions=1, keys=keys), ranges)
        assert [cell for piece in pieces for cell in piece] == newest


@pytest.mark.parametrize("rows", [None, tuple(KEYS)], ids=["range", "rows"])
@pytest.mark.parametrize(
    ("families", "columns"),
    [((b"e",), ()), ((), ((b"d", b""),)), ((b"d1",), ((b"d", b"a"), (b"d", b"a:b"))), ((b"d",), ((b"d", b"a"),))],
)
def test_choice_of_columns(site, cluster, table, newest, families, columns, rows):
    def is_chosen(cell):
        is_of_family = cell[4] in (DELETE_FAMILY, DELETE_FAMILY_VERSION) and cell[1] in dict(columns)
        return cell[1] in families or cell[1:3] in columns or is_of_family

    choice = {"families": families, "columns": columns, "rows": rows}
    assert read(cluster, table, versions=1, **choice) == list(filter(is_chosen, newest))
    raw = list(filter(is_chosen, site.java.scan(table, raw=True)))
    read_or_refuse(site.has_markers, cluster, table, raw, raw=True, **choice)


def test_chosen_rows(site, cluster, table, newest):
    rows = (b"\x00", b"absent", b"g", b"z", b"\xff")
    assert read(cluster, table, versions=1, rows=rows) == [cell for cell in newest if cell[0] in rows]
    assert {cell[0] for cell in read(cluster, table, versions=1, rows=rows, keys=KeyRange(b"g", b"z"))} == {b"g"}
    assert read(cluster, table, versions=1, rows=(b"absent",)) == read(cluster, table, versions=1, rows=()) == []
    raw = [cell for cell in site.java.scan(table, raw=True, time_range=(0, 3000)) if cell[0] in rows]
    read_or_refuse(site.has_markers, cluster, table, raw, raw=True, rows=rows, times=TimeRange(0, 3000))


@pytest.mark.parametrize("limit", [1, 4, 5, 100])
def test_a_limit_counts_whole_rows(cluster, table, newest, limit):
    assert read(cluster, table, versions=1, limit=limit) == [cell for cell in newest if cell[0] in KEYS[:limit]]


def test_keys_only(cluster, table):
    assert list(dict.fromkeys(cell[0] for cell in read(cluster, table, versions=1, keys_only=True))) == KEYS


def test_many_pages_are_bounded_in_bytes(site, cluster):
    table = site.table(bulky)
    expected = site.java.scan(table)
    blocks = list(cluster.scan(Scan(table, versions=1)))
    assert tuples(blocks) == expected
    assert max(block.nbytes for block in blocks) < 5_000_000
    wide = read(cluster, table, versions=1, keys=KeyRange(b"r0007wide"), limit=1)
    assert wide == [cell for cell in expected if cell[0] == b"r0007wide"]
    rows = tuple(b"r%04d" % number for number in range(0, 2500, 7))
    assert read(cluster, table, versions=1, rows=rows) == [cell for cell in expected if cell[0] in rows]


def test_a_stop_is_never_a_short_success(site, cluster):
    blocks = cluster.scan(Scan(site.table(bulky), versions=1))
    next(blocks)
    cluster.stop.set()
    with pytest.raises(StoppedError):
        tuples(blocks)


def test_a_region_that_splits_or_moves_in_mid_scan(site, cluster, table_name):
    cells = [(b"r%02d" % number, b"d", b"q", 1, PUT, bytes([number]) * 100_000) for number in range(60)]
    site.java.create_table(table_name)
    site.java.write(table_name, cells)
    blocks = cluster.scan(Scan(table_name, versions=1))
    first = next(blocks).tuples()
    site.java.split(table_name, b"r30")
    second = next(blocks).tuples()
    site.java.move(table_name, b"r50")
    assert first + second + tuples(blocks) == cells
    site.java.drop_table(table_name)


@pytest.mark.parametrize("rows", [None, (b"a",)], ids=["range", "rows"])
def test_a_missing_table_or_family_is_never_an_empty_success(site, cluster, table, rows):
    for missing in ("absent", f"shpo:{table}"):
        with pytest.raises(NotFoundError, match=missing):
            read(cluster, missing, versions=1, rows=rows)
    with pytest.raises(NotFoundError, match="nope"):
        read(cluster, table, versions=1, families=(b"nope",), rows=rows)


def test_a_missing_table_has_no_regions(cluster):
    with pytest.raises(TerminalError, match="absent"):
        cluster.regions("absent")


def namesakes(java, name):
    for table, rows in ((name, 5), (f"shop:{name}", 2)):
        java.create_table(table)
        java.write(table, [(b"%d" % row, b"d", b"q", 1, PUT, b"v") for row in range(rows)])


def test_a_namespace_tells_tables_apart(site, cluster):
    name = site.table(namesakes)
    assert [len(read(cluster, table, versions=1)) for table in (name, f"shop:{name}")] == [5, 2]
