"""Rates are measured by the stand-in endpoint's own meter. Only slow tests ask for a least rate."""

import threading
import time
from dataclasses import replace

import pytest

from airflow_provider_hbase_migrate.errors import ConfigError, DataError, StoppedError
from airflow_provider_hbase_migrate.jobs.copy.spec import CopySpec
from airflow_provider_hbase_migrate.jobs.runner import commit_job, plan_job, run_shard
from airflow_provider_hbase_migrate.stop import Stop
from tests.jobs.copy.pair import Pair, busiest_second, now_ms, numbered, put
from tests.support.jobs import MemoryStore, make_run, sandbox_connections
from tests.support.proxy import Proxy

QUARTERS = [b"00250", b"00500", b"00750"]


@pytest.fixture(scope="module")
def thousand_rows(hbase_sandbox, java):
    return Pair(hbase_sandbox, java, f"thousand_{now_ms()}").create(numbered(1000), splits=QUARTERS).source


@pytest.fixture
def shared(pair, thousand_rows):
    pair.source = thousand_rows
    return pair


def mean_rate(writes, measure="units"):
    return sum(getattr(write, measure) for write in writes[1:]) / (writes[-1].time - writes[0].time)


@pytest.mark.parametrize(("on_connection", "on_job"), [(500, 5000), (0, 500)])
def test_the_lower_limit_holds_for_all_channels_together(shared, serverless, on_connection, on_job):
    shared.copy(serverless.connection(cu_limit=on_connection), cu_limit=on_job, channels=4)
    shared.assert_equal()
    assert serverless.write_units == 1000
    assert serverless.busiest_second() <= 550


def test_serverless_needs_a_limit_and_keeps_its_batches_small(pair, serverless):
    pair.create([*numbered(250), *(put(b"wide", qualifier=b"%d" % n, value=b"x" * 100_000) for n in range(25))])
    with pytest.raises(ConfigError, match="needs cu_limit"):
        pair.copy(serverless.connection())
    with pytest.raises(ConfigError, match="at most 1,048,576"):
        pair.copy(serverless.connection(), cu_limit=0, write_buffer_size=1_048_577)
    pair.copy(serverless.connection(), cu_limit=0)
    pair.assert_equal()
    assert serverless.refusals == []
    pair.java.write(pair.source, [put(b"huge", value=b"x" * 1_100_000)])
    with pytest.raises(DataError, match="row 'huge'"):
        pair.copy(serverless.connection(), cu_limit=0, start_key="huge")


def test_shards_share_the_limit(shared, serverless, tmp_path):
    names = {"source_conn_id": "hbase_default", "target_conn_id": "serverless", "table": shared.source}
    spec = CopySpec.parse(**names, target_table=shared.target, cu_limit=500, checkpoint=tmp_path.as_uri())

    def step(function, *arguments):
        with make_run(shared.sandbox, serverless.connection(), key="one", shards=2) as run:
            return function(spec.job(run), *arguments)

    step(plan_job)
    threads = [threading.Thread(target=step, args=(run_shard, shard)) for shard in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert step(commit_job)["rows"] == 1000
    shared.assert_equal()
    assert serverless.busiest_second() <= 550


def test_a_retry_continues_where_it_stopped(pair, serverless):
    pair.create(numbered(1000))
    stop, retry = Stop(), {"key": "one", "task_state": MemoryStore()}

    def stop_after_a_checkpoint(_):
        if len(retry["task_state"]) > 1:
            stop.set()

    with pytest.raises(StoppedError):
        pair.copy(
            serverless.connection(), cu_limit=100, run=retry | {"stop": stop, "progress": stop_after_a_checkpoint}
        )
    serverless.writes.clear()
    assert pair.copy(serverless.connection(), cu_limit=0, run=retry)["rows"] == 1000
    pair.assert_equal()
    assert 0 < serverless.write_units <= 950
    assert retry["task_state"] == {}


def test_pushback_slows_the_copy_and_loses_nothing(shared, serverless):
    serverless.capacity = 400
    shared.copy(serverless.connection(), cu_limit=0)
    shared.assert_equal()
    assert serverless.throttled


@pytest.mark.slow
@pytest.mark.parametrize(
    ("measure", "limit", "cells", "arguments"),
    [
        ("operations", 500, numbered(5000), {"cu_limit": 0, "rows_per_second": 500}),
        ("units", 100, numbered(400, b"x" * 2000), {"cu_limit": 100, "channels": 5}),
        ("units", 1000, numbered(8000), {"cu_limit": 1000, "channels": 1}),
        ("units", 5, numbered(40), {"cu_limit": 5}),
        (
            "units",
            100,
            [put(b"%d" % (n // 60), qualifier=b"%d" % n, value=b"x" * 990) for n in range(780)],
            {"cu_limit": 100},
        ),
        ("bytes", 200_000, numbered(1500, b"x" * 1000), {"cu_limit": 0, "bytes_per_second": 200_000}),
    ],
    ids=["rows", "two-unit rows", "one channel", "tiny limit", "wide rows", "bytes"],
)
def test_the_limit_is_held_closely(pair, serverless, measure, limit, cells, arguments):
    pair.create(cells, splits=QUARTERS).copy(serverless.connection(), **arguments)
    pair.assert_equal()
    peak = busiest_second([(write.time, getattr(write, measure)) for write in serverless.writes])
    share = mean_rate(serverless.writes, measure) / limit
    print(f"mean {share:.1%}, busiest second {peak / limit:.1%}")
    assert 0.95 <= share <= 1
    assert peak <= 1.1 * limit


@pytest.mark.slow
def test_the_limit_is_held_on_a_distant_endpoint(pair, serverless):
    pair.create(numbered(2000), splits=QUARTERS)
    with Proxy(serverless.port, delay=0.08) as proxy:
        distant = replace(serverless.connection(), host=serverless.url.replace(str(serverless.port), str(proxy.port)))
        pair.copy(distant, cu_limit=100)
    pair.assert_equal()
    print(f"mean {mean_rate(serverless.writes):.1f}, busiest second {serverless.busiest_second()}")
    assert 95 <= mean_rate(serverless.writes[20:]) <= 100
    assert serverless.busiest_second() <= 110


@pytest.mark.slow
def test_it_recovers_after_five_seconds_of_refusals(pair, serverless):
    pair.create(numbered(6000), splits=QUARTERS)

    def outage():
        while serverless.write_units < 1000 and not done.wait(0.05):
            pass
        serverless.capacity = 0
        done.wait(5)
        serverless.capacity = None

    done, thread = threading.Event(), threading.Thread(target=outage)
    thread.start()
    try:
        pair.copy(serverless.connection(), cu_limit=500)
    finally:
        done.set()
        thread.join()
    pair.assert_equal()
    assert 0 < serverless.throttled < 100
    assert serverless.busiest_second() <= 550
    assert mean_rate([write for write in serverless.writes if write.time > serverless.writes[-1].time - 3]) > 450


@pytest.mark.slow
def test_splits_are_thinned_for_serverless(pair, java, serverless):
    pair.create(numbered(700), splits=[b"%05d" % key for key in range(10, 700, 10)])
    try:
        assert pair.copy(serverless.connection(), cu_limit=0)["lost_settings"] == [
            f"{pair.target}: its splits make 64 regions, not 70"
        ]
        assert len(java.regions(pair.target)) == 64
        pair.assert_equal()
    finally:
        java.drop_table(pair.source)
    java.drop_table(pair.target)


@pytest.mark.slow
def test_idle_sockets_may_drop_while_the_throttle_pauses(pair, serverless):
    serverless.idle_seconds = 1
    pair.create(numbered(3)).copy(serverless.connection(), cu_limit=1 / 3)
    pair.assert_equal()
    assert serverless.writes[1].time - serverless.writes[0].time > 2


@pytest.mark.slow
@pytest.mark.parametrize("target", ["hbase_default", "hbase_thrift2"])
def test_a_real_quota_slows_the_copy(pair, java, target, caplog):
    pair.create(numbered(1000, b"x" * 1000), target=[], splits=QUARTERS)
    java.set_quota(pair.target, 150_000, kind="WRITE_SIZE")
    time.sleep(3)  # for the region server to refresh its quotas
    connection = sandbox_connections(pair.sandbox)[target]
    try:
        report = pair.copy(replace(connection, id="target"))
    finally:
        java.clear_quota(pair.target)
    pair.assert_equal()
    print(f"{report['bytes'] / report['seconds']:,.0f} bytes a second")
    # A gateway's own client waits out a quota, so its refusals may never reach us.
    assert "pushes back" in caplog.text or target == "hbase_thrift2"
    assert 4 < report["seconds"] < 30
