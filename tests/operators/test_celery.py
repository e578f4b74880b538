"""Sharded jobs on the CeleryExecutor: Redis, PostgreSQL, and two workers with two slots each."""

import json
import re
import sys
import uuid
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from airflow_provider_hbase_migrate.sandbox.airflow import local_airflow
from airflow_provider_hbase_migrate.sandbox.downloads import install
from airflow_provider_hbase_migrate.sandbox.process import LOOPBACK, Child, free_port
from tests.faults.lane import S3Place
from tests.support.databases import postgres
from tests.support.java import PUT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

ROWS = [b"%04d" % number for number in range(1600)]


@pytest.fixture(scope="module")
def name(hbase_sandbox, java):
    """Of a table with 16 regions, and of a bucket."""
    name = f"celery{uuid.uuid4().hex[:12]}"
    java.create_table(name, splits=ROWS[100::100])
    java.write(name, [(row, b"d", b"q", 1000, PUT, b"v") for row in ROWS])
    hbase_sandbox.create_bucket(name)
    yield name
    java.drop_table(name)


@pytest.fixture(scope="module")
def celery(hbase_sandbox, name, tmp_path_factory):
    home, port = tmp_path_factory.mktemp("celery"), free_port()
    with ExitStack() as stack:
        command = [install("redis-server") / "bin/redis-server", "--bind", LOOPBACK, "--port", str(port), "--save", ""]
        stack.enter_context(Child(command, home / "redis.log", directory=home)).wait_for_port(port)
        database = f"postgresql+psycopg2://postgres@{LOOPBACK}:{stack.enter_context(postgres()).port}/postgres"
        environment = hbase_sandbox.environment() | {
            "AIRFLOW_VAR_NAME": name,
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__CORE__PARALLELISM": "16",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database,
            "AIRFLOW__CELERY__BROKER_URL": f"redis://{LOOPBACK}:{port}/0",
            "AIRFLOW__CELERY__RESULT_BACKEND": f"db+{database}",
            "AIRFLOW__CELERY__OPERATION_TIMEOUT": "30",
            "AIRFLOW__CELERY__SYNC_PARALLELISM": "1",
            "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "30",
        }
        airflow = stack.enter_context(local_airflow(home, [Path(__file__).with_name("celery_dags.py")], environment))
        environment |= {
            "AIRFLOW_HOME": str(home),
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{airflow.url}/execution/",
            "C_FORCE_ROOT": "1",
            "no_proxy": LOOPBACK,
        }

        def start(worker):
            options = ["--skip-serve-logs", "--concurrency=2", f"--celery-hostname={worker}", f"--pid={home / worker}"]
            command = [sys.executable, "-m", "airflow", "celery", "worker", *options]
            return stack.enter_context(Child(command, home / f"{worker}.log", environment=environment, directory=home))

        workers = [start("one"), start("two")]
        for worker in workers:
            stack.callback(kill, worker)
            worker.wait_for_output(" ready.")
        yield SimpleNamespace(airflow=airflow, workers=workers)


def kill(worker):
    """As when its machine fails: its tasks go too, though they lead process groups of their own."""
    family = psutil.Process(worker.process.pid).children(recursive=True) if worker.is_running else []
    worker.kill()
    for process in family:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def shards(airflow, dag_id):
    tasks = airflow.api("GET", f"dags/{dag_id}/dagRuns/~/taskInstances")["task_instances"]
    return [task for task in tasks if task["task_id"] == "job.shard"]


def test_a_backfill_keeps_one_jobs_limit(celery, serverless, java, name):
    airflow, connection = celery.airflow, serverless.airflow_connection()
    body = connection | {"connection_id": "serverless", "extra": json.dumps(connection["extra"])}
    airflow.api("POST", "connections", body)
    runs = airflow.backfill("copy", datetime(2026, 3, 1, tzinfo=UTC), datetime(2026, 3, 2, tzinfo=UTC))
    assert [run["state"] for run in runs] == ["success"] * 2
    assert max(run["start_date"] for run in runs) < min(run["end_date"] for run in runs), "the runs did not overlap"
    for day in ("20260301", "20260302"):
        assert java.scan(f"{name}_{day}") == java.scan(name)
        java.drop_table(f"{name}_{day}")
    assert 55 < serverless.busiest_second() <= 110, "more than one shard's share, and no more than the job's"


def test_a_killed_workers_shards_rerun_alone(celery, hbase_sandbox, name):
    airflow, lake = celery.airflow, S3Place(hbase_sandbox.s3_client(), name)
    run_id = airflow.api("POST", "dags/export/dagRuns", {"logical_date": None})["dag_run_id"]

    def checkpoints():
        files = [file for file in lake.names("export") if re.search(r"checkpoints/\w+/\d+\.json", file)]
        return [json.loads(lake.read(file))["content"] for file in files]

    def states():
        return [shard["state"] for shard in shards(airflow, "export")]

    airflow.wait_until(lambda: states() == ["running"] * 4 and len(checkpoints()) >= 8)
    kill(celery.workers[0])
    early = {piece["details"]["written"]["upload"]["upload_id"] for it in checkpoints() for piece in it["pieces"]}
    airflow.wait_until(lambda: states().count("success") >= 2)
    assert not [file for file in lake.names("export") if "/_hbase_migrate/" not in file]
    airflow.wait_until(lambda: states() == ["success"] * 4)
    late = {piece["details"]["written"]["upload"]["upload_id"] for it in checkpoints() for piece in it["pieces"]}
    assert early < late, "key ranges that were finished before the kill were read again"

    assert [run["state"] for run in airflow.finished_runs("export")] == ["success"]
    assert sorted(shard["try_number"] for shard in shards(airflow, "export")) == [1, 1, 2, 2]
    assert [cell[0] for cell in lake.cells("export")] == ROWS
    assert not lake.unfinished("export")

    def xcom(task_id, key):
        return airflow.api("GET", f"dags/export/dagRuns/{run_id}/taskInstances/{task_id}/xcomEntries/{key}")["value"]

    report, files = xcom("job.commit", "return_value"), lake.names("export")
    assert len(json.dumps(xcom("job.plan", "ticket"))) < 1000
    for cleared in (["job.commit"], [["job.shard", 1], "job.commit"]):
        airflow.api(
            "POST",
            "dags/export/clearTaskInstances",
            {"dry_run": False, "only_failed": False, "dag_run_id": run_id, "task_ids": cleared},
        )
        assert [run["state"] for run in airflow.finished_runs("export")] == ["success"]
        assert (xcom("job.commit", "return_value"), lake.names("export")) == (report, files)
    assert airflow.api("GET", f"dags/export/dagRuns/{run_id}/taskInstances/job.commit")["try_number"] == 3
