import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from airflow_provider_hbase_migrate.errors import ConfigError, StoppedError, UnsupportedError
from airflow_provider_hbase_migrate.jobs.sync import follower
from airflow_provider_hbase_migrate.stop import Stop
from tests.jobs.copy.pair import now_ms, numbered, put
from tests.jobs.sync.live import live_writes
from tests.support.java import DELETE, DELETE_FAMILY
from tests.support.jobs import MemoryStore

QUICK = {"overlap": timedelta(seconds=0.5), "interval": timedelta(seconds=0.1)}


def moment(milliseconds):
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_reconciliation_adds_backdated_writes_and_deletes_only_when_told_to(pair, java, tmp_path):
    old, now = now_ms() - 3_600_000, now_ms()
    copied = [put(b"gone", old), put(b"taken", old), put(b"version", old)]
    pair.create(copied, [*copied, put(b"own", now + 60_000), put(b"taken", now)])
    changes = [put(b"backdated", old), put(b"new", now), put(b"too late", now + 60_000)]
    deletes = [(b"gone", b"d", b"", now, DELETE_FAMILY, b""), (b"version", b"d", b"q", old, DELETE, b"")]
    java.write(pair.source, changes + deletes)

    options = QUICK | {"checkpoint": tmp_path.as_uri(), "duration": timedelta(seconds=0.1), "run": {"key": "cleared"}}
    first = pair.sync(since=moment(now), **options)
    assert [cell[0] for cell in pair.cells()] == [b"backdated", b"new", b"own", b"taken", b"version"]
    assert (first["synced"], first["extra"], first["superseded"], first["deleted"]) == (2, 3, 1, 0)
    assert not first["equal"]

    second = pair.sync(delete_extra=True, **options)
    assert second["since"] == first["watermark"] == first["until"] != second["until"]
    assert pair.cells() == [put(b"backdated", old), put(b"new", now), put(b"taken", old)]
    assert second["equal"]


def test_a_restart_resumes_and_no_cell_is_written_twice_for_the_overlap(pair, java, serverless):
    pair.create(target=[])
    since, stop, retry = now_ms() - 3_600_000, Stop(), {"key": "one", "task_state": MemoryStore()}
    java.write(pair.source, [put(b"early", since)])
    options = {"since": moment(since), "cu_limit": 100, "interval": timedelta(seconds=0.05)}
    with ThreadPoolExecutor() as pool:
        long = {"duration": timedelta(hours=1), "overlap": timedelta(minutes=5)}
        attempt = pool.submit(pair.sync, serverless.connection(), run=retry | {"stop": stop}, **long, **options)
        try:
            for row in (b"a", b"b", b"c"):
                # Stamped before the watermark, as a write is that arrives late.
                java.write(pair.source, [put(row, now_ms() - 60_000)])
                wait_until(lambda: attempt.done() or pair.cells() == java.scan(pair.source))
        finally:
            stop.set()
        with pytest.raises(StoppedError):
            attempt.result()
    assert serverless.write_units == 4

    java.write(pair.source, [put(b"meanwhile", None)])
    report = pair.sync(serverless.connection(), run=retry, until=moment(now_ms() + 1), **QUICK | options)
    pair.assert_equal()
    assert (report["synced"], report["written"], serverless.write_units) == (1, 0, 5)


def test_a_restart_continues_inside_a_long_catch_up(pair, monkeypatch):
    since, stop = now_ms() - 3_600_000, Stop()
    pair.create([put(b"%03d" % number, since + 1) for number in range(100)], [])
    monkeypatch.setattr(follower, "_SAVE_MS", 50)
    retry, options = {"key": "one", "task_state": MemoryStore()}, QUICK | {"since": moment(since)}
    with ThreadPoolExecutor() as pool:
        attempt = pool.submit(pair.sync, run=retry | {"stop": stop}, rows_per_second=40, **options)
        try:
            wait_until(lambda: attempt.done() or len(pair.cells()) >= 35)
        finally:
            stop.set()
        with pytest.raises(StoppedError):
            attempt.result()
    pair.java.write(pair.source, [put(b"000", None, b"changed behind the catch-up")])
    report = pair.sync(run=retry, until=moment(now_ms() + 1), **options)
    pair.assert_equal()
    assert report["synced"] < 90
    assert report["written"] == 0


def test_what_cannot_be_followed_is_refused(pair):
    pair.create([put(b"k", 123456789)], [])
    since = moment(now_ms())
    with pytest.raises(ConfigError, match="no watermark yet"):
        pair.sync()
    with pytest.raises(UnsupportedError, match="delete markers"):
        pair.sync(since=since, source_conn_id="hbase_thrift")
    with pytest.raises(ConfigError, match="not clock times"):
        pair.sync(since=since)
    with pytest.raises(ConfigError, match="is after until"):
        pair.sync(since=since, until=moment(5))


@pytest.mark.slow
def test_the_target_stays_within_five_seconds(pair, java, serverless):
    pair.create(numbered(200), splits=[b"00100"])
    java.write(pair.source, [put(b"probe", None)])
    connection, lags = serverless.connection(cu_limit=1000), []
    with live_writes(pair.sandbox, pair.source), ThreadPoolExecutor() as pool:
        started = pair.copy(connection)["started_at"]
        ends = time.monotonic() + 25
        sync = pool.submit(pair.sync, connection, since=started, duration=timedelta(seconds=30))
        while time.monotonic() < ends:
            probe = put(b"probe", now_ms())
            java.write(pair.source, [probe])
            wait_until(lambda probe=probe: sync.done() or probe in pair.cells())
            lags.append((now_ms() - probe[3]) / 1000)
        report = sync.result()
    print(f"worst lag {max(lags)} s of {len(lags)}; reported {report['max_lag_seconds']} s; {report['synced']} cells")
    assert max(lags) < 5
    assert report["max_lag_seconds"] < 5
    assert report["equal"]
    assert report["written"] == 0
