import duckdb
import pytest

from airflow_provider_hbase_migrate.errors import ConfigError, LossError
from airflow_provider_hbase_migrate.jobs.spec import Window
from airflow_provider_hbase_migrate.jobs.verify import job
from airflow_provider_hbase_migrate.jobs.verify.job import MismatchError
from tests.jobs.copy.pair import numbered, put
from tests.support.java import DELETE_COLUMN, DELETE_FAMILY


def mismatch(pair, **arguments):
    with pytest.raises(MismatchError) as caught:
        pair.verify(**arguments)
    return caught.value


def counts(report):
    return report["missing"], report["extra"], report["differing"]


def test_missing_extra_and_differing_cells_are_named_and_repaired(pair, tmp_path):
    source = [put(b"a"), put(b"b"), put(b"d\xff", value=b"right")]
    pair.create(source, [put(b"b"), put(b"c"), put(b"d\xff", value=b"wrong")], splits=[b"c"])
    error = mismatch(pair, report=tmp_path.as_uri())
    sample = ["missing: row 'a' d:q @1000", "extra: row 'c' d:q @1000", "differing: row 'd\\xFF' d:q @1000"]
    assert error.report["sample"] == sample
    assert all(line in str(error) for line in [*sample, error.report["report"]])
    assert "right" not in str(error)
    query = f"select rowkey, problem, expected, actual from '{tmp_path}/*/*.parquet' order by rowkey"
    listed = [("a", "missing", b"v", None), ("c", "extra", None, b"v"), ("d\\xFF", "differing", b"right", b"wrong")]
    assert duckdb.sql(query).fetchall() == listed
    for conn_id in ("hbase_thrift", "hbase_thrift2"):
        assert counts(mismatch(pair, target_conn_id=conn_id).report) == (1, 1, 1)
    assert pair.verify(start_key="b", end_key="c")["equal"]

    assert mismatch(pair, repair=True).report["written"] == 2
    assert pair.cells() == sorted([*source, put(b"c")])
    report = pair.verify(allow_extra=True)
    assert (counts(report), report["equal"]) == ((0, 1, 0), False)
    with pytest.raises(ConfigError, match="needs repair=True"):
        pair.verify(delete_extra=True)
    assert pair.verify(repair=True, delete_extra=True)["deleted"] == 1
    pair.assert_equal()
    assert pair.verify()["equal"]


def test_one_difference_is_found_among_many_pieces(pair, monkeypatch):
    monkeypatch.setattr(job, "_PIECE_BYTES", 1)
    cells = numbered(100, b"x" * 100_000)
    pair.create(cells, [*cells[:70], *cells[71:], put(b"zz")])
    assert mismatch(pair).report["sample"] == ["missing: row '00070' d:q @1000", "extra: row 'zz' d:q @1000"]


def test_versions_count_unless_only_the_newest_is_asked_for(pair):
    pair.create([put(b"k", 1), put(b"k", 2)], [put(b"k", 2)], {"d": {"VERSIONS": 2}})
    assert counts(mismatch(pair).report) == (1, 0, 0)
    assert pair.verify(versions=1)["equal"]
    with pytest.raises(ConfigError, match="same table"):
        pair.verify(target_table=None)


def test_repair_handles_stale_and_newer_versions_and_reports_what_it_cannot_show(pair):
    target = [
        put(b"newer", 2000),
        put(b"newer", 3000),
        put(b"stale", 500),
        (b"x", b"d", b"q", 2000, DELETE_COLUMN, b""),
    ]
    pair.create([put(b"newer"), put(b"stale"), put(b"x")], target)
    assert pair.verify(repair=True, start_key="stale", end_key="t")["equal"]
    with pytest.raises(LossError, match="row 'newer'"):
        pair.verify(repair=True, end_key="t")
    assert pair.verify(repair=True, delete_extra=True, end_key="t")["equal"]
    assert pair.cells() == [put(b"newer"), put(b"stale")]
    with pytest.raises(LossError, match="row 'x'"):
        pair.verify(repair=True, delete_extra=True)


def test_changes_after_the_window_are_no_difference(pair, java):
    pair.create([put(b"deleted"), put(b"overwritten")], [put(b"deleted"), put(b"overwritten")])
    java.write(
        pair.source, [(b"deleted", b"d", b"", 5000, DELETE_FAMILY, b""), put(b"overwritten", 5000), put(b"z", 5000)]
    )
    java.flush(pair.source)
    report = pair.verify(window=Window(end=2000))
    assert (report["equal"], report["changed"]) == (True, 2)

    # What only the target did after the window excuses nothing.
    java.write(pair.source, [put(b"lost")])
    java.write(pair.target, [put(b"lost"), (b"lost", b"d", b"", 5000, DELETE_FAMILY, b""), put(b"z", qualifier=b"own")])
    assert counts(mismatch(pair, window=Window(end=2000)).report) == (1, 1, 0)
