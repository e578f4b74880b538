import copy

import pytest
from airflow.sdk import DAG, Asset, BaseOperator, TaskGroup
from airflow.serialization.serialized_objects import DagSerialization

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.operators import (
    HBaseExportOperator,
    HBaseLoadOperator,
    HBaseShardedTaskGroup,
    HBaseSyncOperator,
)
from tests.support.airflow import run_dag
from tests.support.java import PUT

EXPORT = {"operator": HBaseExportOperator, "shards": 4, "table": "t", "destination": "/tmp/none"}

CLOCK_DAG = """
import time
from airflow.sdk import DAG, task
from airflow_provider_hbase_migrate.operators import HBaseExportOperator, HBaseShardedTaskGroup

with DAG("clock", user_defined_macros={{"now": time.time_ns}}, default_args={{"do_xcom_push": False}}):
    @task(do_xcom_push=True)
    def choose():
        return "{table}"

    for name in ("real", "dry"):
        HBaseShardedTaskGroup(
            name, operator=HBaseExportOperator, shards=2, table=choose(), destination="{folder}/{{{{ now() }}}}",
            dry_run=name == "dry", do_xcom_push=True,
        )
"""


SKIPPED_DAG = """
from airflow.sdk import DAG
from airflow.sdk.exceptions import AirflowSkipException
from airflow_provider_hbase_migrate.operators import HBaseBackupOperator, HBaseShardedTaskGroup

def skip(context):
    raise AirflowSkipException

with DAG("skipped") as dag:
    HBaseShardedTaskGroup(
        "g", operator=HBaseBackupOperator, shards=2, tables=["t"], location="/none", plan_id="p", snapshot=True,
        pre_execute=skip,
    )
    dag.get_task("g.cleanup").on_failure_fail_dagrun = True
"""


@pytest.fixture
def table(java, table_name):
    java.create_table(table_name, splits=[b"1", b"2", b"3"])
    java.write(table_name, [(b"%02d" % row, b"d", b"q", 1000, PUT, b"v") for row in range(40)])
    yield table_name
    java.drop_table(table_name)


def test_the_example_moves_a_table(java, table, bucket):
    target = f"{table}_moved"
    xcoms = run_dag("sharded_migration.py", conf={"table": table, "target_table": target, "bucket": bucket})
    assert java.scan(target) == java.scan(table)
    assert xcoms["restore.commit"]["record_id"] == xcoms["backup.commit"]["record_id"]
    assert xcoms["verify.commit"]["equal"]
    for group in ("backup", "restore", "verify"):
        assert [shard["rows"] for shard in xcoms[f"{group}.shard"]] == [20, 20]
    java.drop_table(target)


def test_arguments_are_rendered_once_and_a_dry_run_succeeds(table, tmp_path):
    file = tmp_path / "clock.py"
    file.write_text(CLOCK_DAG.format(table=table, folder=tmp_path / "lake"))
    xcoms = run_dag(file)
    (folder,) = (tmp_path / "lake").iterdir()
    assert (xcoms["real.commit"]["rows"], xcoms["real.commit"]["location"]) == (40, folder.as_uri())
    assert xcoms["dry.commit"]["dry_run"]


def test_a_skipped_backup_has_nothing_to_clean_up(tmp_path):
    (file := tmp_path / "skipped.py").write_text(SKIPPED_DAG)
    assert run_dag(file, expect="success") == {}


def test_task_arguments_go_where_they_apply():
    with DAG("d", default_args={"trigger_rule": "all_done", "max_active_tis_per_dag": 50, "retries": 7}) as dag:
        before, after = (BaseOperator(task_id=name) for name in ("before", "after"))
        with TaskGroup("outer"):
            group = HBaseShardedTaskGroup("g", **EXPORT, pool="hbase", outlets=[Asset("lake")])
        before >> group >> after
    stored = DagSerialization.from_json(DagSerialization.to_json(copy.deepcopy(dag)))
    tasks = [stored.get_task(f"outer.g.{name}") for name in ("plan", "shard", "commit")]
    assert [it.trigger_rule for it in tasks] == ["all_done", "all_success", "all_success"]
    assert [it.max_active_tis_per_dag for it in tasks] == [1, 4, 1]
    assert [len(it.outlets) for it in tasks] == [0, 0, 2], "the given asset, and the alias for what the job writes"
    assert {(it.pool, it.retries) for it in tasks} == {("hbase", 7)}
    assert stored.get_task("before").downstream_task_ids == {"outer.g.plan"}
    assert stored.get_task("after").upstream_task_ids == {"outer.g.commit"}


def test_a_group_can_name_its_dag():
    dag = DAG("d")
    HBaseShardedTaskGroup("g", dag=dag, **EXPORT)
    assert sorted(dag.task_ids) == ["g.commit", "g.plan", "g.shard"]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"shards": 0}, ConfigError, "from 1 to 1,024"),
        ({"shards": "{{ params.n }}"}, ConfigError, "whole number"),
        ({"max_active_tis_per_dag": 0}, ConfigError, "max_active_tis_per_dag"),
        ({"operator": HBaseSyncOperator}, ConfigError, "export, backup, restore, copy or verify"),
        ({"operator": HBaseLoadOperator}, ConfigError, "export, backup, restore, copy or verify"),
        ({"task_id": "t"}, ConfigError, "group_id"),
        ({"colums": []}, TypeError, "colums"),
    ],
)
def test_mistakes_show_when_the_dag_is_parsed(change, error, message):
    with DAG("d"), pytest.raises(error, match=message):
        HBaseShardedTaskGroup("g", **EXPORT | change)
