import asyncio
import json
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from airflow.sdk.exceptions import AirflowFailException, AirflowSensorTimeout, AirflowSkipException, TaskDeferred

from airflow_provider_hbase_migrate.operators import HBaseBackupOperator, HBaseExportOperator
from airflow_provider_hbase_migrate.sandbox.process import free_port
from airflow_provider_hbase_migrate.sensors import HBaseBackupSensor, HBaseExportSensor, HBaseTableSensor
from airflow_provider_hbase_migrate.sensors.trigger import ConditionTrigger
from tests.support.airflow import execute, prepare, run_operator
from tests.support.java import PUT
from tests.support.maxcompute import MaxCompute

ONCE = {"timeout": 0, "poke_interval": 0}
DAILY = {"incremental": True, "schedule": "0 2 * * *", "zone": "Asia/Shanghai"}
NOON = int(datetime(2026, 3, 2, 4, tzinfo=UTC).timestamp() * 1000)


@pytest.fixture(scope="module")
def table(java):
    name = f"t_{uuid.uuid4().hex[:12]}"
    java.create_table(name, {"d": {"VERSIONS": 5, "KEEP_DELETED_CELLS": "TRUE"}})
    java.write(name, [(row, b"d", b"q", NOON, PUT, b"v") for row in (b"a", b"b")])
    yield name
    java.drop_table(name)


def waits(sensor, **arguments):
    with pytest.raises(AirflowSensorTimeout):
        run_operator(sensor, **ONCE, **arguments)


def deferred(sensor, meanwhile, **arguments):
    """The result of a sensor whose trigger is running when `meanwhile` is called."""
    task, context = prepare(sensor, deferrable=True, poke_interval=0.05, timeout=77, **arguments)
    with pytest.raises(TaskDeferred) as deferral:
        execute(task, context)
    assert deferral.value.timeout == timedelta(seconds=77)
    trigger = ConditionTrigger(**json.loads(json.dumps(deferral.value.trigger.serialize()[1])))

    async def wait():
        event = asyncio.ensure_future(anext(trigger.run()))
        await asyncio.sleep(0.3)
        assert not event.done()
        await asyncio.to_thread(meanwhile)
        return await asyncio.wait_for(event, 60)

    return getattr(task, deferral.value.method_name)(context, asyncio.run(wait()).payload)


def test_a_table(java, table, table_name):
    assert run_operator(HBaseTableSensor, table=f"default:{table}", deferrable=True) == {"table": table}
    waits(HBaseTableSensor, table=table_name)
    report = deferred(HBaseTableSensor, lambda: java.create_table(table_name, {"d": {}}), table=table_name)
    assert report == {"table": table_name}
    java.drop_table(table_name)


def test_an_outage_is_waited_out_but_a_mistake_is_not(monkeypatch):
    down = {"conn_type": "hbase_cluster", "host": "127.0.0.1", "port": free_port(), "extra": {"protocol": "thrift2"}}
    monkeypatch.setenv("AIRFLOW_CONN_DOWN", json.dumps(down))
    waits(HBaseTableSensor, table="t", hbase_conn_id="down")
    with pytest.raises(AirflowFailException, match="not a table name"):
        run_operator(HBaseTableSensor, table="a b")
    with pytest.raises(AirflowSkipException):
        run_operator(HBaseTableSensor, table="a b", soft_fail=True, deferrable=True)

    def spoil():
        monkeypatch.setenv("AIRFLOW_CONN_DOWN", json.dumps(down | {"conn_type": "http"}))

    with pytest.raises(AirflowFailException, match="has type 'http'"):
        deferred(HBaseTableSensor, spoil, table="t", hbase_conn_id="down")


def test_a_window_is_found_by_the_exports_arguments(table, bucket):
    place = {"destination": f"s3://{bucket}/orders", "storage_conn_id": "object_storage_default", **DAILY}

    def export(day):
        return run_operator(HBaseExportOperator, table=table, at=f"2026-03-{day:02} 02:00", **place)

    report = deferred(HBaseExportSensor, lambda: export(3), at="2026-03-03 02:00", **place)
    assert report["window"] == {"start": "2026-03-01T18:00:00Z", "end": "2026-03-02T18:00:00Z"}
    assert report["records"] == 2
    waits(HBaseExportSensor, at="2026-03-04 02:00", **place)

    three_days = place | {"schedule": timedelta(days=3), "at": "2026-03-05 02:00"}
    export(5)
    waits(HBaseExportSensor, **three_days)
    export(4)
    assert len(run_operator(HBaseExportSensor, **three_days)["partitions"]) == 3


def test_neither_a_full_export_nor_an_unfinished_commit_counts(table, tmp_path):
    place = {"destination": str(tmp_path / "full")}
    run_operator(HBaseExportOperator, table=table, partition="dt=1", **place)
    waits(HBaseExportSensor, at="2026-03-03 02:00", **place, **DAILY)
    waits(HBaseExportSensor, partition="dt=2", **place)
    assert run_operator(HBaseExportSensor, partition="dt=1", **place)["records"] == 2
    (tmp_path / "full/dt=1/_SUCCESS").unlink()
    waits(HBaseExportSensor, partition="dt=1", **place)
    with pytest.raises(AirflowFailException, match="Say what to wait for"):
        run_operator(HBaseExportSensor, **place)


def test_a_window_in_maxcompute(table, monkeypatch):
    place = {"destination": "maxcompute://lake/orders", "at": "2026-03-03 02:00", **DAILY}
    with MaxCompute() as service:
        monkeypatch.setenv("AIRFLOW_CONN_MAXCOMPUTE_DEFAULT", service.airflow_connection())
        waits(HBaseExportSensor, **place)
        run_operator(HBaseExportOperator, table=table, **place)
        assert run_operator(HBaseExportSensor, **place, **ONCE)["records"] == 2


def test_a_record_must_be_as_recent_as_the_run(table, tmp_path):
    plan, made = {"location": str(tmp_path), "plan_id": "nightly"}, []

    def back_up():
        made.append(run_operator(HBaseBackupOperator, tables=[table], **plan)["record_id"])

    back_up()
    report = deferred(
        HBaseBackupSensor, back_up, at=datetime.now(UTC) + timedelta(milliseconds=1), schedule=None, **plan
    )
    assert (report["plan_id"], report["record_id"], report["rows"]) == ("nightly", made[1], 2)
    assert run_operator(HBaseBackupSensor, as_of="2026-01-01", table=table, **plan)["record_id"] == made[0]
    assert run_operator(HBaseBackupSensor, record_id=made[0], **plan)["record_id"] == made[0]
    waits(HBaseBackupSensor, as_of="2026-01-01", table="other", **plan)
    waits(HBaseBackupSensor, record_id="other", **plan)
