import re
import subprocess

import pytest
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider_hbase_migrate.operators import HBaseCopyOperator, HBaseSyncOperator, HBaseVerifyOperator
from tests.jobs.copy.pair import Pair, now_ms, numbered, put
from tests.jobs.sync.live import live_writes
from tests.support.airflow import run_dag, run_operator

MARCH_2 = 1_772_409_600_000
DAY = 86_400_000
CONNECTIONS = {"source_conn_id": "hbase_default", "target_conn_id": "hbase_default"}


@pytest.mark.parametrize("operator", [HBaseCopyOperator, HBaseSyncOperator, HBaseVerifyOperator])
def test_a_backfill_does_not_multiply_the_rate(operator):
    assert operator(task_id="task", table="t", **CONNECTIONS).max_active_tis_per_dag == 1


def test_an_incremental_copy_takes_the_runs_day(hbase_sandbox, java, table_name):
    cells = [put(b"before", MARCH_2 - 1), put(b"first", MARCH_2), put(b"next", MARCH_2 + DAY)]
    pair = Pair(hbase_sandbox, java, table_name).create(cells)
    options = CONNECTIONS | {"table": pair.source, "target_table": pair.target, "at": "2026-03-03"}
    assert run_operator(HBaseCopyOperator, incremental=True, cu_limit="50", **options)["cells"] == 1
    assert pair.cells() == [cells[1]]
    assert run_operator(HBaseVerifyOperator, incremental=True, **options)["equal"]
    with pytest.raises(AirflowFailException, match="2 missing"):
        run_operator(HBaseVerifyOperator, **options)
    report = run_operator(HBaseSyncOperator, since="2026-03-03", until="2026-03-04", families="d", **options)
    assert (report["synced"], report["written"], report["watermark"]) == (1, 1, "2026-03-04T00:00:00Z")
    pair.assert_equal()


def tool(sandbox, name, *arguments):
    command = sandbox.java_command(f"org.apache.hadoop.hbase.mapreduce.{name}", *arguments)
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, check=True)
    return done.stdout + done.stderr


@pytest.mark.slow
def test_the_example_dag_under_live_writes_satisfies_synctable(hbase_sandbox, java, table_name, tmp_path):
    pair = Pair(hbase_sandbox, java, table_name).create(numbered(3000), splits=[b"00100", b"01000"])
    conf = {"table": pair.source, "target_table": pair.target, "follow_for": "5s"}
    with live_writes(hbase_sandbox, pair.source):
        reports = run_dag("copy_sync_verify.py", conf=conf)
    assert reports["sync"]["synced"] > 100
    assert reports["verify"]["equal"]

    # The cut-over: with the writers stopped, one more sync brings the rest.
    options = CONNECTIONS | {"table": pair.source, "target_table": pair.target}
    last = run_operator(HBaseSyncOperator, since=reports["sync"]["watermark"], until=now_ms(), overlap=1, **options)
    assert (last["equal"], last["written"]) == (True, 0)
    hashes = (tmp_path / "hashes").as_uri()
    tool(hbase_sandbox, "HashTable", pair.source, hashes)
    output = tool(hbase_sandbox, "SyncTable", "--dryrun=true", hashes, pair.source, pair.target)
    counters = dict(re.findall(r"^\s+([A-Z_]+)=(\d+)$", output, re.MULTILINE))
    assert counters["HASHES_MATCHED"] == counters["BATCHES"] != "0"
    assert "HASHES_NOT_MATCHED" not in counters
