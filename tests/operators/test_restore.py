import os
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest

from airflow_provider_hbase_migrate.operators import HBaseRestoreOperator
from tests.support.airflow import EXAMPLE_DAGS, prepare, run_dag

CELLS = [(b"%04d" % row, b"d", b"q", 1000 + row, 4, b"%d" % row) for row in range(400)]


def test_the_example_dag_backs_up_restores_and_verifies(hbase_sandbox, java, table_name, bucket, tmp_path):
    java.create_table(table_name, splits=[b"0200"])
    java.write(table_name, CELLS)
    example = (EXAMPLE_DAGS / "backup_restore_verify.py").read_text()
    (file := tmp_path / "drill.py").write_text(
        example.replace("demo:orders", table_name).replace("//demo", f"//{bucket}")
    )
    reports = run_dag(file)
    assert java.scan(f"{table_name}_restored") == CELLS
    assert len({report["record_id"] for report in reports.values()}) == 1
    assert (reports["restore"]["path"], reports["verify"]["equal"], reports["verify"]["cells"]) == ("bulk", True, 400)
    assert not hbase_sandbox.s3_client().list_objects_v2(Bucket=bucket, Prefix="staging").get("Contents")
    for name in (table_name, f"{table_name}_restored"):
        java.drop_table(name)


def test_a_point_in_time_is_in_the_dags_zone_unless_it_has_its_own():
    arguments = {"location": "/backups", "plan_id": "p", "point_in_time": "2026-03-02 08:00", "zone": "Asia/Shanghai"}
    for more, hour in (({}, 0), ({"timezone": "Europe/Berlin"}, 7)):
        task, context = prepare(HBaseRestoreOperator, **arguments, **more)
        assert task.make_spec(context).point_in_time == datetime(2026, 3, 2, hour, tzinfo=UTC)


@pytest.mark.slow
def test_a_killed_restore_is_finished_and_its_staging_cleaned(hbase_sandbox, java, table_name, tmp_path):
    def command(name, *options):
        place = ["--location", str(tmp_path / "backups"), "--plan-id", "p"]
        return [os.path.join(os.path.dirname(sys.executable), "hbase-migrate"), name, *place, *options]

    java.create_table(table_name, splits=[b"0010"])
    java.write(table_name, CELLS)
    subprocess.run(command("backup", "--tables", table_name), check=True, capture_output=True)
    java.drop_table(table_name)
    staging = tmp_path / "staging"
    restore = command("restore", "--staging", str(staging), "--checkpoint", str(tmp_path / "checkpoints"))
    with subprocess.Popen(restore, stderr=subprocess.DEVNULL) as process:
        deadline = time.monotonic() + 60
        while not any(names for _, _, names in os.walk(staging)) and time.monotonic() < deadline:
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -9
    subprocess.run(restore, check=True, capture_output=True)
    assert java.scan(table_name) == CELLS
    assert not [path for path in staging.rglob("*") if path.is_file()]
    java.drop_table(table_name)
