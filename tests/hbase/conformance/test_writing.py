"""What a protocol writes, HBase's own client reads back."""

import random
import uuid

import pytest

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.errors import ConflictError, NotFoundError, UnsupportedError
from airflow_provider_hbase_migrate.hbase.schema import Family, Table
from tests.hbase.conformance.test_reading import COLUMNS, KEYS, namesakes
from tests.support.java import DELETE, DELETE_COLUMN, DELETE_FAMILY, DELETE_FAMILY_VERSION, PUT

SETTINGS = {"TTL": "7200", "VERSIONS": "4", "KEEP_DELETED_CELLS": "TRUE", "BLOOMFILTER": "ROWCOL"}


@pytest.fixture
def table(site, table_name):
    family = {"VERSIONS": 5, "KEEP_DELETED_CELLS": "TRUE"}
    site.java.create_table(table_name, {"d": family, "d1": family, "e": family}, splits=[b"n"])
    return table_name


def shuffled(cells):
    return Cells.from_tuples(random.Random(3).sample(cells, len(cells)))


def test_versions_markers_and_binary_keys(site, cluster, table):
    versions = {3000: b"c", 2000: b"", 0: b"\xff\x00"}
    puts = [(row, *column, time, PUT, value) for row in KEYS for column in COLUMNS for time, value in versions.items()]
    cluster.write(table, Cells.from_tuples([]))
    cluster.write(table, shuffled(puts[:100]))
    cluster.write(table, shuffled(puts[100:]), wal=False)
    assert site.java.scan(table, raw=True) == puts

    kinds = [(b"", 9, DELETE_FAMILY), (b"", 8, DELETE_FAMILY), (b"", 7, DELETE_FAMILY_VERSION)]
    kinds += [(b"", 6, DELETE_COLUMN), (b"q", 20, DELETE), (b"q", 20, PUT), (b"q", 10, DELETE_COLUMN)]
    mixed = [(row, b"d", qualifier, time, kind, b"") for row in (b"b", b"y") for qualifier, time, kind in kinds]
    if not site.has_markers:
        with pytest.raises(UnsupportedError, match="delete marker"):
            cluster.write(table, shuffled(mixed))
        assert site.java.scan(table, raw=True) == puts
        writable = (PUT, DELETE_COLUMN, DELETE_FAMILY) if site.route == "thrift" else (PUT,)
        mixed = [cell for cell in mixed if cell[4] in writable]
    cluster.write(table, shuffled(mixed))
    assert [cell for cell in site.java.scan(table, raw=True) if cell[0] in (b"b", b"y")] == mixed


def test_a_batch_past_the_limits_of_a_request(site, cluster, table):
    cells = [(b"blob%d" % number, b"d", b"q", 1, PUT, bytes([number]) * 1_200_000) for number in range(3)]
    cells += [(b"r%03d" % number, b"d", b"q", 1, PUT, b"v") for number in range(450)]
    cluster.write(table, Cells.from_tuples(cells))
    assert site.java.scan(table) == cells
    site.java.drop_table(table)


def test_a_missing_table_or_family_fails_the_write(site, cluster):
    with pytest.raises(NotFoundError, match="absent"):
        cluster.write("absent", Cells.from_tuples([(b"k", b"d", b"q", 1, PUT, b"v")]))
    with pytest.raises(NotFoundError, match="nope"):
        cluster.write(site.table(namesakes), Cells.from_tuples([(b"k", b"nope", b"q", 1, PUT, b"v")]))


def configured(java, name):
    java.create_table(f"shop:{name}", {"d": SETTINGS, "e": {}}, settings={"MAX_FILESIZE": 2**33})


def test_describing(site, cluster):
    name = f"shop:{site.table(configured)}"
    if site.is_old_thrift2:
        with pytest.raises(UnsupportedError, match=r"HBase 2\.2 or later"):
            cluster.describe(name)
        return
    table = cluster.describe(name)
    d, e = table.families
    assert (table.name, d.name, e.name) == (name, b"d", b"e")
    assert (d.versions, d.ttl_seconds, e.versions, e.ttl_seconds) == (4, 7200, 1, None)
    if site.route != "thrift":
        assert SETTINGS.items() <= d.attributes.items()
        assert table.attributes["MAX_FILESIZE"] == str(2**33)
    assert name in cluster.tables()
    assert "hbase:meta" not in cluster.tables()
    assert cluster.find("absent") is None
    assert cluster.find("shpo:absent") is None
    with pytest.raises(NotFoundError, match=f"Did you mean {name}"):
        cluster.describe(name.replace("shop", "shpo"))


def test_a_new_table_matches_or_shows_each_lost_setting(site, cluster, table_name):
    families = (Family(name=b"d", attributes=SETTINGS, configuration={"hbase.hstore.blockingStoreFiles": "42"}),)
    wanted = Table(name=f"n{uuid.uuid4().hex[:8]}:{table_name}", families=families, attributes={"OWNED_BY": "us"})
    splits = [b"h", b"p\xff"]
    if site.route in ("thrift", "framed") or site.is_old_thrift2:
        with pytest.raises(UnsupportedError, match="protocol 'native'"):
            cluster.create_table(wanted, splits)
        assert wanted.name not in site.java.tables()
        if site.route != "thrift":
            return
        with pytest.raises(UnsupportedError, match="namespace"):
            cluster.create_table(wanted)
        wanted, splits = Table(name=table_name, families=families), []
    cluster.create_table(wanted, splits)

    made = site.java.describe(wanted.name)
    lost = {name for name, value in SETTINGS.items() if made["families"]["d"][name] != value}
    assert [region.start for region in site.java.regions(wanted.name)] == [b"", *splits]
    if site.route == "thrift":
        assert lost == {"KEEP_DELETED_CELLS"}
        assert SETTINGS.keys() - cluster.describe(wanted.name).families[0].attributes.keys() == lost
    else:
        assert not lost
        assert made["settings"]["OWNED_BY"] == "us"
        assert cluster.describe(wanted.name).families[0].configuration == families[0].configuration
    with pytest.raises(ConflictError):
        cluster.create_table(wanted, splits)
    cluster.drop_table(wanted.name)
    cluster.drop_table(wanted.name)
    assert wanted.name not in site.java.tables()
