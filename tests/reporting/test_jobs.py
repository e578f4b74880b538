"""The assets, lineage and links of real jobs."""

import json
import uuid
from types import SimpleNamespace

import pytest
from airflow.providers.openlineage.extractors.base import DefaultExtractor
from airflow.sdk import Asset, AssetAlias
from airflow.sdk.exceptions import AirflowFailException
from openlineage.client.serde import Serde

from airflow_provider_hbase_migrate import operators
from airflow_provider_hbase_migrate.assets import backup_asset, export_asset, table_asset
from airflow_provider_hbase_migrate.reporting.links import OutputLink
from tests.support.airflow import execute, prepare
from tests.support.java import PUT


@pytest.fixture(scope="module")
def table(java):
    name = f"t_{uuid.uuid4().hex[:12]}"
    java.create_table(name, {"d": {}})
    java.write(name, [(row, b"d", column, None, PUT, b"7") for row in (b"a", b"b") for column in (b"x", b"y")])
    yield name
    java.drop_table(name)


def lineage(task):
    found = DefaultExtractor(task).extract_on_complete(None)
    return [[Serde.to_dict(dataset) for dataset in side] for side in (found.inputs, found.outputs)]


def run(operator, **arguments):
    task, context = prepare(operator, **arguments)
    report = execute(task, context)
    events = context["outlet_events"]
    updated = {it.dest_asset_key.uri: it.extra for it in events[AssetAlias("test.task")].asset_alias_events}
    (inputs, outputs), link = lineage(task), OutputLink().get_link(task, ti_key=None)
    return SimpleNamespace(**locals())


def origins(dataset):
    fields = dataset["facets"]["columnLineage"]["fields"]
    return {name: [it["field"] for it in field["inputFields"]] for name, field in fields.items()}


def test_an_export(table, bucket, hbase_sandbox, monkeypatch):
    lake = hbase_sandbox.connections["object_storage_default"]
    lake = lake | {"extra": lake["extra"] | {"console_url": "https://console.example/{bucket}?p={path}"}}
    monkeypatch.setenv("AIRFLOW_CONN_LAKE", json.dumps(lake))
    done = run(
        operators.HBaseExportOperator,
        table=table,
        columns=["d:x|text(long) as amount", "d:y|string"],
        destination=f"S3://{bucket}/{{{{ 'orders' }}}}/",
        partition="dt=1",
        storage_conn_id="lake",
    )
    assert done.updated == {f"s3://{bucket}/orders": done.report}
    (source,), (target,) = done.inputs, done.outputs
    assert (source["namespace"], source["name"]) == (f"hbase://127.0.0.1:{hbase_sandbox.zookeeper_port}", table)
    assert (target["namespace"], target["name"]) == (f"s3://{bucket}", "orders")
    schema = {field["name"]: field["type"] for field in target["facets"]["schema"]["fields"]}
    assert schema == {"rowkey": "string", "amount": "int64", "d_y": "string"}
    assert origins(target) == {"rowkey": ["rowkey"], "amount": ["d:x"], "d_y": ["d:y"]}
    assert target["outputFacets"]["outputStatistics"]["rowCount"] == 2
    assert done.link == f"https://console.example/{bucket}?p=orders/dt%3D1/"


def test_a_dry_run_and_a_failure_update_nothing(table, tmp_path):
    place = {"destination": str(tmp_path), "outlets": [Asset("own")]}
    done = run(operators.HBaseExportOperator, table=table, dry_run=True, **place)
    assert (done.task.outlets, done.updated, done.outputs, done.link) == ([], {}, [], "")
    task, context = prepare(operators.HBaseExportOperator, table="absent", **place)
    with pytest.raises(AirflowFailException):
        execute(task, context)
    (source,), (target,) = lineage(task)
    assert (source["name"], target.get("outputFacets", {})) == ("absent", {})
    assert not context["outlet_events"]


def test_the_users_own_asset_takes_the_event(table, tmp_path):
    named = Asset(name="orders", uri=export_asset(str(tmp_path)).uri)
    done = run(operators.HBaseExportOperator, table=table, destination=str(tmp_path), outlets=[named])
    assert (done.updated, done.events[named].extra["records"]) == ({}, 4)


def test_backup_restore_and_verify(table, table_name, tmp_path, java):
    plan = {"location": str(tmp_path), "plan_id": "nightly"}
    backup = run(operators.HBaseBackupOperator, tables=[table], **plan)
    assert list(backup.updated) == [backup_asset(**plan).uri]
    assert backup.link == f"file://{tmp_path}/nightly/{backup.report['record_id']}"
    restore = run(operators.HBaseRestoreOperator, tables=[f"{table}/{table_name}"], **plan)
    assert list(restore.updated) == [table_asset(table_name).uri]
    assert restore.inputs[0]["name"] == backup.outputs[0]["name"] == f"{tmp_path}/nightly"
    tables = {"table": table, "target_table": table_name, "target_conn_id": "hbase_default"}
    verify = run(operators.HBaseVerifyOperator, repair=True, **tables, **plan)
    assert (len(verify.inputs), verify.updated) == (2, {})
    java.write(table_name, [(b"a", b"d", b"x", java.scan(table)[0][3], PUT, b"spoilt")])
    repair = run(operators.HBaseVerifyOperator, repair=True, **tables, **plan)
    assert list(repair.updated) == [table_asset(table_name).uri]
    java.drop_table(table_name)


def test_copy_and_load(table, table_name, java):
    tables = {"table": table, "target_table": table_name, "source_conn_id": "hbase_default"}
    copy = run(
        operators.HBaseCopyOperator, target_conn_id="hbase_thrift2", columns=["d:x"], mapping={"d": "e"}, **tables
    )
    assert list(copy.updated) == [f"hbase://hbase_thrift2/{table_name}"]
    assert origins(copy.outputs[0]) == {"rowkey": ["rowkey"], "e:x": ["d:x"]}
    rows = [{"id": "k", "n": 1}]
    load = run(operators.HBaseLoadOperator, table=table_name, rows=rows, row_key="id", columns=["e:count|long as n"])
    assert list(load.updated) == [table_asset(table_name).uri]
    assert load.outputs[0]["facets"]["schema"]["fields"][1]["type"] == "long"
    java.drop_table(table_name)
