import logging

import pytest

from airflow_provider_hbase_migrate.errors import (
    ConfigError,
    ConflictError,
    LossError,
    NotFoundError,
    StoppedError,
    UnsupportedError,
)
from airflow_provider_hbase_migrate.jobs.copy.job import CopyJob
from airflow_provider_hbase_migrate.jobs.copy.selection import Selection
from airflow_provider_hbase_migrate.jobs.spec import Window
from tests.jobs.copy.pair import Pair, now_ms, numbered, put
from tests.support.java import DELETE, DELETE_COLUMN, DELETE_FAMILY, DELETE_FAMILY_VERSION
from tests.support.jobs import MemoryStore

KEYS = [b"\x00", b"\x00\x00", b"\xc3\x28", b"\xff", b"\\x00"]
VERSIONS = [put(b"k", 1000, b"a"), put(b"k", 2000, b"b"), put(b"k", 3000, b"c")]
OTHERS = [put(b"k", qualifier=b"a"), put(b"k", qualifier=b"z"), put(b"m", family=b"e")]
THREE = {"d": {"VERSIONS": 3}, "e": {}}
DAY_MS = 86_400_000


@pytest.fixture(scope="module")
def filled(hbase_sandbox, java):
    cells = [*map(put, KEYS), *VERSIONS, *OTHERS]
    return Pair(hbase_sandbox, java, f"filled_{now_ms()}").create(cells, families=THREE).source


@pytest.fixture
def shared(pair, filled):
    pair.source = filled
    return pair


@pytest.mark.parametrize(("source", "target"), [("hbase_default", "hbase_thrift2"), ("hbase_thrift2", "hbase_default")])
def test_versions_and_binary_keys_arrive(shared, source, target):
    before = now_ms()
    report = shared.copy(source_conn_id=source, target_conn_id=target)
    shared.assert_equal()
    assert {*VERSIONS, *map(put, KEYS)} <= set(shared.cells())
    assert (report["rows"], report["cells"], report["created"]) == (7, 11, True)
    assert ["TTL of single cells" in line for line in report["lost_settings"]] == [True] * (source == "hbase_thrift2")
    assert report["started_at"] >= Window(start=before).report()["start"][:19]


def test_bulk_load_when_staging_is_given(shared, tmp_path):
    assert shared.copy(staging=tmp_path.as_uri())["path"] == "bulk"
    shared.assert_equal()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_thrift1_copies_the_newest_version_only_when_told_to(shared, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    for side in ("source_conn_id", "target_conn_id"):
        with pytest.raises(UnsupportedError, match=r"versions=1.*protocol 'native'"):
            shared.copy(**{side: "hbase_thrift"})
    gateways = {"source_conn_id": "hbase_thrift", "target_conn_id": "hbase_thrift"}
    report = shared.copy(**gateways, versions=1, staging=tmp_path.as_uri())
    assert "KEEP_DELETED_CELLS" in " ".join(report["lost_settings"])
    assert shared.cells() == shared.java.scan(shared.source, versions=1)
    assert "cannot bulk load" in caplog.text


def test_schema_and_splits_are_kept_in_a_new_namespace(pair, java):
    settings = {"TTL": 7200, "VERSIONS": 4, "KEEP_DELETED_CELLS": "TRUE", "COMPRESSION": "GZ"}
    now = now_ms()
    cells = [put(b"a", now - 5), (b"a", b"d", b"q", now, DELETE_COLUMN, b""), put(b"z", now)]
    pair.create(cells, families={"d": settings}, splits=[b"h", b"p"]).target = f"n{pair.source}:copy"
    assert pair.copy()["lost_settings"] == []
    assert java.describe(pair.target) == java.describe(pair.source)
    assert [region.start for region in java.regions(pair.target)] == [b"", b"h", b"p"]
    pair.assert_equal(raw=True)
    assert len(pair.cells(raw=True)) == 3

    pair.target = f"{pair.source}_thrift"
    lost = " ".join(pair.copy(target_conn_id="hbase_thrift", versions=1)["lost_settings"])
    assert "KEEP_DELETED_CELLS" in lost
    assert "1 regions, not 3" in lost


def test_unsafe_settings_are_left_out_and_named(pair, java):
    observer = "|org.apache.hadoop.hbase.coprocessor.MultiRowMutationEndpoint|1|"
    java.create_table(pair.source, {"d": {"REPLICATION_SCOPE": 1}}, settings={"coprocessor$1": observer})
    lost = " ".join(pair.copy()["lost_settings"])
    assert "coprocessor$1" in lost
    assert "REPLICATION_SCOPE" in lost
    described = java.describe(pair.target)
    assert "coprocessor$1" not in described["settings"]
    assert described["families"]["d"].get("REPLICATION_SCOPE", "0") == "0"


def test_selection_and_mapping(shared):
    options = {"mapping": {"d": "z", "e": "a", "d:a": "z:zz", "d:z": "x:moved"}, "start_key": "k", "end_key": "n"}
    shared.copy(**options)
    versions = [put(b"k", cell[3], cell[5], family=b"z") for cell in reversed(VERSIONS)]
    moved, renamed = put(b"k", qualifier=b"moved", family=b"x"), put(b"k", qualifier=b"zz", family=b"z")
    assert shared.cells() == [moved, *versions, renamed, put(b"m", family=b"a")]
    assert shared.verify(**options)["equal"]


def test_fixed_timestamp_takes_the_newest_version(shared):
    options = {"timestamp": 123456789, "columns": ["d:q"], "start_key": "k", "end_key": "l"}
    shared.copy(**options)
    assert shared.cells() == [put(b"k", 123456789, b"c")]
    assert shared.verify(**options)["equal"]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"target_table": None}, ConfigError, "same table"),
        ({"target_table": None, "target_conn_id": "hbase_thrift2"}, ConfigError, "same table"),
        ({"table": "shpo:orders"}, NotFoundError, "does not exist"),
        ({"mapping": {"d": "e"}}, ConfigError, "merge two families"),
        ({"mapping": {"x": "y"}}, NotFoundError, "no family 'x'"),
        ({"mapping": {"d": "e:q"}}, ConfigError, "a family to a family"),
        ({"mapping": {"d:a": "e:x", "d:b": "e:x"}}, ConfigError, "a name twice"),
        ({"mapping": {"d:a": "e:x"}, "window": Window(start=1)}, ConfigError, "family deletes"),
        ({"columns": ["d"]}, ConfigError, "not a column"),
        ({"timestamp": 5, "window": Window(start=1, incremental=True)}, ConfigError, "cannot be incremental"),
        ({"window": Window(start=1), "target_conn_id": "hbase_thrift"}, UnsupportedError, "delete marker"),
        ({"storage_quota": 100}, ConfigError, "storage_quota is 100"),
        ({"cu_limit": -1}, ConfigError, "cu_limit"),
    ],
)
def test_refusals_change_nothing(shared, arguments, error, message):
    with pytest.raises(error, match=message):
        shared.copy(**arguments)
    assert shared.target not in shared.java.tables()


def test_a_mapping_onto_a_column_that_exists_is_refused(shared):
    with pytest.raises(ConflictError, match="row 'k' d:z"):
        shared.copy(mapping={"d:a": "d:z"})


def test_dry_run_gives_size_and_duration(shared):
    report = shared.copy(dry_run=True, cu_limit=2, storage_quota="1KB")
    cells = shared.java.scan(shared.source)
    assert report["size_bytes"] == sum(24 + len(cell[0] + cell[1] + cell[2] + cell[5]) for cell in cells)
    assert (report["expected_seconds"], report["storage_quota"]) == (3.5, 1000)
    assert shared.target not in shared.java.tables()


@pytest.mark.parametrize(("target", "mapping"), [("hbase_thrift2", {}), ("hbase_default", {"d:q": "x:moved"})])
def test_a_window_carries_every_kind_of_delete(pair, java, target, mapping):
    rows = [b"a", b"b", b"c", b"d", b"e"]
    pair.create([put(row, time) for row in rows for time in (1000, 2000)], families={"d": {"VERSIONS": 3}})
    options = {"target_conn_id": target, "mapping": mapping}
    pair.copy(**options)
    kinds = {DELETE: b"q", DELETE_COLUMN: b"q", DELETE_FAMILY: b"", DELETE_FAMILY_VERSION: b""}
    markers = [(row, b"d", kinds[kind], 2000, kind, b"") for row, kind in zip(rows, kinds, strict=False)]
    java.write(pair.source, [*markers, put(b"e", 3000), put(b"f", 9000)])
    assert pair.copy(window=Window(start=2000, end=9000, incremental=True), **options)["hidden"] == 0
    expected = [(b"a", 1000), (b"d", 1000), (b"e", 3000), (b"e", 2000), (b"e", 1000)]
    assert [(cell[0], cell[3]) for cell in pair.cells()] == expected


def test_hidden_cells_are_never_a_plain_success(pair):
    old = now_ms() - 10 * DAY_MS
    source = [put(b"deleted"), put(b"expired", old, family=b"e"), put(b"fine"), put(b"overtaken")]
    target = [(b"deleted", b"d", b"q", 2000, DELETE_COLUMN, b""), put(b"overtaken", 5000), put(b"own")]
    pair.create(source, target, {"d": {}, "e": {}}, {"d": {}, "e": {"TTL": 86400}})
    with pytest.raises(LossError, match=r"3 written cells.*'deleted'.*'expired'.*'overtaken'"):
        pair.copy()
    report = pair.copy(accept_loss=True)
    assert report["hidden"] == 3
    assert "TTL is 86400" in " ".join(report["lost_settings"])
    assert pair.copy(start_key="fine", end_key="g")["hidden"] == 0
    with pytest.raises(LossError, match="would expire at once"):
        pair.copy(timestamp=123456789)


def test_a_cells_own_ttl_is_kept_or_refused(pair, java):
    pair.create([put(b"kept")])
    java.write(pair.source, [put(b"brief", now_ms())], ttl_ms=DAY_MS)
    with pytest.raises(LossError, match="TTL or other tags"):
        pair.copy(target_conn_id="hbase_thrift2")
    pair.copy()
    pair.assert_equal()
    # The tag is there if the copy, as a source, is refused too.
    with pytest.raises(LossError, match="TTL or other tags"):
        pair.copy(table=pair.target, target_table=pair.source, target_conn_id="hbase_thrift2")


def test_an_existing_target_must_have_the_families(shared):
    shared.java.create_table(shared.target, {"d": {}})
    with pytest.raises(NotFoundError, match="no family 'e'"):
        shared.copy()
    assert shared.cells() == []


def test_a_row_wider_than_a_request_arrives_whole(pair):
    pair.create([put(b"wide", qualifier=b"%03d" % number, value=b"x" * 100) for number in range(250)] + numbered(3))
    pair.copy(write_buffer_size=2000)
    pair.assert_equal()


def test_a_retry_does_not_count_against_the_quota_again(shared, monkeypatch):
    options = {"storage_quota": 10_000, "run": {"key": "run", "task_state": MemoryStore()}}
    with monkeypatch.context() as patch, pytest.raises(StoppedError):
        patch.setattr(CopyJob, "commit", lambda job, _: job.run.stop.set() or job.run.stop.check())
        shared.copy(**options)
    monkeypatch.setattr(Selection, "history", lambda *_: pytest.fail("The source is read again."))
    report = shared.copy(**options)
    assert (report["size_bytes"], report["size_is_exact"]) == (report["bytes"], True)
