"""Assets, sensors, lineage, metrics, links and macros under a real scheduler and triggerer."""

import json
import socket
import threading
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from airflow_provider_hbase_migrate.sandbox.airflow import local_airflow
from tests.support.java import PUT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def keep_our_metrics(statsd, lines):
    while packet := statsd.recv(65536).decode():
        lines.extend(line for line in packet.splitlines() if line.startswith("airflow.hbase_migrate."))


@pytest.fixture(scope="module")
def lake(hbase_sandbox, java, tmp_path_factory):
    name, home, metrics = f"t{uuid.uuid4().hex[:12]}", tmp_path_factory.mktemp("airflow"), []
    java.create_table(name, {"d": {}})
    java.write(name, [(row, b"d", b"status", None, PUT, b"placed") for row in (b"a", b"b", b"c")])
    hbase_sandbox.create_bucket(name)
    statsd = socket.socket(type=socket.SOCK_DGRAM)
    statsd.bind(("127.0.0.1", 0))
    threading.Thread(target=keep_our_metrics, args=(statsd, metrics), daemon=True).start()
    transport = {"type": "file", "log_file_path": str(home / "lineage.jsonl"), "append": True}
    environment = hbase_sandbox.environment() | {
        "LAKE_NAME": name,
        "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "true",
        "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(transport),
        "AIRFLOW__OPENLINEAGE__EXECUTION_TIMEOUT": "120",
        "AIRFLOW__METRICS__STATSD_ON": "true",
        "AIRFLOW__METRICS__STATSD_HOST": "127.0.0.1",
        "AIRFLOW__METRICS__STATSD_PORT": str(statsd.getsockname()[1]),
    }
    with (
        statsd,
        local_airflow(home, [Path(__file__).with_name("lake_dags.py")], environment, triggerer=True) as airflow,
    ):

        def trigger(dag_id, at=None):
            airflow.api("POST", f"dags/{dag_id}/dagRuns", {"dag_run_id": "r", "logical_date": at})

        def states():
            return {it["state"] for it in airflow.api("GET", "dags/waiting/dagRuns/r/taskInstances")["task_instances"]}

        trigger("waiting")
        trigger("rehearsal")
        airflow.wait_until(lambda: states() <= {"deferred", "failed", "success"})
        assert states() == {"deferred"}
        airflow.finished_runs("rehearsal")
        trigger("producer", "2026-03-03T18:00:00Z")
        java.create_table(f"{name}_later", {"d": {}})
        for dag_id in ("rehearsal", "producer", "waiting"):
            assert [run["state"] for run in airflow.finished_runs(dag_id)] == ["success"], airflow.task_logs(dag_id)
        yield SimpleNamespace(airflow=airflow, name=name, metrics=metrics)
    java.drop_table(name)
    java.drop_table(f"{name}_later")


def test_an_export_triggers_a_dag_and_a_dry_run_does_not(lake):
    airflow = lake.airflow
    airflow.wait_until(lambda: airflow.api("GET", "dags/consumer/dagRuns")["dag_runs"])
    assert [run["state"] for run in airflow.finished_runs("consumer")] == ["success"]
    assert f"Got s3://{lake.name}/orders/dt=20260303" in airflow.task_logs("consumer")
    sources = [
        (it["source_dag_id"], it["source_task_id"]) for it in airflow.api("GET", "assets/events")["asset_events"]
    ]
    assert sorted(sources) == [("producer", "backup"), ("producer", "export"), ("producer", "mapped")]


def test_a_deferred_sensor_gives_the_record(lake):
    def record_id(dag_id, task_id):
        return lake.airflow.api("GET", f"dags/{dag_id}/dagRuns/r/taskInstances/{task_id}/xcomEntries/record_id")[
            "value"
        ]

    assert record_id("waiting", "record") == record_id("producer", "backup")


def test_openlineage_gets_schema_counts_and_columns(lake):
    def completed():
        events = map(json.loads, (lake.airflow.home / "lineage.jsonl").read_text().splitlines())
        return [it for it in events if (it["job"]["name"], it["eventType"]) == ("producer.export", "COMPLETE")]

    lake.airflow.wait_until(completed)
    (output,) = completed()[0]["outputs"]
    assert [field["name"] for field in output["facets"]["schema"]["fields"]] == ["rowkey", "d_status"]
    assert output["outputFacets"]["outputStatistics"]["rowCount"] == 3
    (origin,) = output["facets"]["columnLineage"]["fields"]["d_status"]["inputFields"]
    assert (origin["name"], origin["field"]) == (lake.name, "d:status")


def test_statsd_gets_the_counts(lake):
    rows = sorted(line for line in lake.metrics if ".rows:" in line)
    assert rows == ["airflow.hbase_migrate.backup.rows:3|c", *["airflow.hbase_migrate.export.rows:3|c"] * 2]


def test_the_task_links_to_its_partition(lake):
    links = lake.airflow.api("GET", "dags/producer/dagRuns/r/taskInstances/export/links")["extra_links"]
    assert links == {"Output": f"s3://{lake.name}/orders/dt=20260303"}
