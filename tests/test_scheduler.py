"""Tasks under a real scheduler. The tests share one Airflow, as it takes half a minute to start."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from airflow_provider_hbase_migrate.cli.demo import DAG_FILE, backfill_and_show
from tests.support.airflow import EXAMPLE_DAGS, real_airflow
from tests.support.java import PUT

SECRET, TOKEN = "wrong-secret-4711", "session-token-0815"


@pytest.fixture(scope="module")
def airflow(hbase_sandbox, tmp_path_factory):
    lake = hbase_sandbox.connections["object_storage_default"]
    lake = lake | {"password": SECRET, "extra": lake["extra"] | {"aws_session_token": TOKEN}}
    dags = [DAG_FILE, Path(__file__).with_name("operators") / "troubled_dag.py"]
    with real_airflow(hbase_sandbox, tmp_path_factory.mktemp("airflow"), dags, lake=lake) as running:
        yield running


def assert_shows_three_days(output):
    today = datetime.now(UTC).date()
    _, *days = re.split(r"s3://demo/orders/dt=(\S+)/", output)
    assert days[::2] == [str(today - timedelta(days=back)) for back in (4, 3, 2)]
    rows = [[re.findall(r"[\w.-]+", line) for line in day.splitlines() if "order-" in line] for day in days[1::2]]
    # Without _version, which is the last field but one.
    assert [[" ".join(row[:-2] + row[-1:]) for row in day] for day in rows] == [
        [
            "order-1001 c-17 placed 42.50 False",
            "order-1002 c-08 placed 199.00 False",
            "order-1003 c-17 placed 7.25 False",
        ],
        ["order-1001 c-17 shipped 42.50 False", "order-1004 c-31 placed 1250.99 False"],
        ["order-1001 c-17 delivered 42.50 False", "order-1003 True"],
    ]


def test_a_backfill_of_the_example_exports_each_day(airflow, hbase_sandbox, java, capsys):
    assert DAG_FILE.read_text() == (EXAMPLE_DAGS / "daily_export.py").read_text()
    try:
        backfill_and_show(hbase_sandbox, airflow)
    finally:
        java.drop_table("demo:orders")
        s3 = hbase_sandbox.s3_client()
        for item in s3.list_objects_v2(Bucket="demo").get("Contents", ()):
            s3.delete_object(Bucket="demo", Key=item["Key"])
        s3.delete_bucket(Bucket="demo")
    assert_shows_three_days(capsys.readouterr().out)
    assert [run["run_type"] for run in airflow.finished_runs("daily_export")] == ["backfill"] * 3
    assert "key ranges done" in airflow.task_logs("daily_export")


@pytest.mark.slow
def test_the_demo_command_ignores_the_users_own_airflow(tmp_path):
    own = {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{tmp_path}/own.db", "AIRFLOW_HOME": str(tmp_path)}
    command = [sys.executable, "-m", "airflow_provider_hbase_migrate.cli", "demo"]
    done = subprocess.run(command, env=os.environ | own, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert_shows_three_days(done.stdout)
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def troubled(airflow, hbase_sandbox, java):
    """One run of the DAG whose exports go wrong."""
    name = f"t{uuid.uuid4().hex[:12]}"
    java.create_table(name, {"d": {}})
    java.write(name, [(b"%03d" % row, b"d", b"q", None, PUT, b"v") for row in range(200)])
    hbase_sandbox.create_bucket(name)
    run = airflow.api("POST", "dags/troubled/dagRuns", {"logical_date": None, "conf": {"table": name, "bucket": name}})

    def has_plan():
        return hbase_sandbox.s3_client().list_objects_v2(Bucket=name, Prefix="killed/")["KeyCount"] > 0

    airflow.wait_until(has_plan)
    os.kill(int(re.search(r"Process (\d+)\.", airflow.task_logs("troubled", "killed"))[1]), signal.SIGTERM)
    killed_at = time.time()
    airflow.finished_runs("troubled")
    tasks = airflow.api("GET", f"dags/troubled/dagRuns/{run['dag_run_id']}/taskInstances")["task_instances"]
    keys = [item["Key"] for item in hbase_sandbox.s3_client().list_objects_v2(Bucket=name)["Contents"]]
    java.drop_table(name)
    return SimpleNamespace(tasks={task["task_id"]: task for task in tasks}, killed_at=killed_at, keys=keys)


def test_a_kill_fails_the_task_within_seconds(airflow, troubled):
    task = troubled.tasks["killed"]
    assert task["state"] == "failed"
    assert datetime.fromisoformat(task["end_date"]).timestamp() - troubled.killed_at < 8
    assert "Stopped before the job had finished" in airflow.task_logs("troubled", "killed")


def test_a_timeout_fails_the_task_within_seconds(airflow, troubled):
    task = troubled.tasks["timed_out"]
    assert task["state"] == "failed"
    assert task["duration"] < 25, "reading the table takes 200 s"
    assert "AirflowTaskTimeout" in airflow.task_logs("troubled", "timed_out")


def test_failed_tasks_publish_nothing(troubled):
    assert [key for key in troubled.keys if "/_hbase_migrate/" not in key] == []


@pytest.mark.parametrize(("name", "cause"), [("no_table", "shpo:orders does not exist"), ("wrong_secret", "'lake'")])
def test_a_lasting_cause_is_named_and_not_retried(airflow, troubled, name, cause):
    assert (troubled.tasks[name]["state"], troubled.tasks[name]["try_number"]) == ("failed", 1)
    assert cause in airflow.task_logs("troubled", name)


def test_secrets_reach_neither_logs_nor_the_database(airflow, troubled, hbase_sandbox):
    assert "Leak: *** ***" in airflow.task_logs("troubled", "wrong_secret")
    files = [file for file in airflow.home.rglob("*") if file.is_file()]
    assert {".db", ".log"} <= {file.suffix for file in files}
    # Airflow also copies a task's lines to the scheduler's output, and there it masks nothing.
    planted = f"Leak: {SECRET} {TOKEN}".encode()
    for secret in (SECRET, TOKEN, hbase_sandbox.s3_secret_key):
        assert [file for file in files if secret.encode() in file.read_bytes().replace(planted, b"")] == []
    assert SECRET not in airflow.task_logs("troubled")


def test_the_ui_has_a_form_for_each_connection_type(airflow):
    forms = {form["connection_type"]: form for form in airflow.request("GET", "ui/connections/hook_meta")}
    assert forms["hbase_cluster"]["extra_fields"]["protocol"]["schema"]["enum"] == ["native", "thrift2", "thrift"]
    assert forms["hbase_serverless"]["standard_fields"]["login"]["title"] == "AccessKey ID"
    assert "endpoint_url" in forms["object_storage"]["extra_fields"]


def test_the_test_button_accepts_a_form_with_its_defaults(airflow, hbase_sandbox):
    forms = {form["connection_type"]: form for form in airflow.request("GET", "ui/connections/hook_meta")}
    for conn_id in ("hbase_default", "object_storage_default"):
        connection = hbase_sandbox.connections[conn_id]
        blank = {name: field["value"] for name, field in forms[connection["conn_type"]]["extra_fields"].items()}
        body = dict.fromkeys(["host", "port", "login", "password", "schema"]) | connection
        body |= {"connection_id": "new", "extra": json.dumps(blank | connection["extra"])}
        answer = airflow.api("POST", "connections/test", body)
        assert answer["status"], answer
