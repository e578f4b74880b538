import subprocess
import sys
import threading
import time
from datetime import timedelta

import pytest
from airflow.sdk import DAG
from airflow.sdk.exceptions import AirflowFailException
from airflow.serialization.serialized_objects import DagSerialization

from airflow_provider_hbase_migrate.errors import NotFoundError, StoppedError, TransientError
from tests.operators.probes import ProbeOperator
from tests.support.airflow import execute, prepare, run_dag, run_operator


def test_misspelt_and_missing_arguments_are_refused_when_the_dag_is_parsed():
    with pytest.raises(TypeError, match="incremantal"):
        ProbeOperator(task_id="a", table="t", incremantal=True)
    with pytest.raises(TypeError, match="incremantal"):
        ProbeOperator.partial(task_id="a", incremantal=True)
    with pytest.raises(TypeError, match="missing keyword argument 'table'"):
        ProbeOperator(task_id="a")


def test_default_args_apply():
    report = run_operator(ProbeOperator, dag={"default_args": {"table": "t", "channels": 9, "unrelated": 1}})
    assert (report["table"], report["channels"]) == ("t", 9)


def test_task_defaults_yield_to_the_user():
    with DAG("d"):
        assert ProbeOperator(task_id="a", table="t").max_active_tis_per_dag == 1
        assert ProbeOperator.partial(task_id="b").expand(table=["t"]).max_active_tis_per_dag == 1
    with DAG("e", default_args={"max_active_tis_per_dag": 3}):
        assert ProbeOperator(task_id="a", table="t").max_active_tis_per_dag == 3


def test_jinja_and_macros_are_rendered_in_the_dags_zone():
    report = run_operator(
        ProbeOperator,
        at="2026-03-03 00:00",
        zone="Asia/Shanghai",
        table="orders_${dateformat(yyyyMMdd, -1, DAY)}",
        tables=["a_${dateformat(yyyy)}"],
        destination="s3://lake/{{ ds }}/${dateformat(yyyy/MM)}",
        expression="{{f:a}} ${timestamp()}",
        start_time="{{ logical_date - macros_day }}",
        until="${dateformat(yyyy-MM-dd)} 08:00:00",
        keep="2d",
        dry_run="{{ 1 > 0 }}",
        dag={"user_defined_macros": {"macros_day": timedelta(days=1)}},
    )
    assert report["table"] == "orders_20260302"
    assert report["tables"] == ["a_2026"]
    assert report["destination"] == "s3://lake/2026-03-02/2026/03"
    assert report["expression"] == "{{f:a}} ${timestamp()}"
    assert report["window"] == {"start": "2026-03-01T16:00:00Z", "end": None}
    assert (report["until"], report["keep"], report["dry_run"]) == ("2026-03-03T00:00:00Z", "P2D", True)


def test_a_variable_that_nothing_replaces_is_no_destination():
    with pytest.raises(AirflowFailException, match=r"destination: .*unknown macro"):
        run_operator(ProbeOperator, table="t", destination="s3://lake/${bizdate}")


def test_plain_text_survives_native_rendering():
    native = {"render_template_as_native_obj": True}
    report = run_operator(ProbeOperator, table="2026", start_key="1000", end_key="2\n", dag=native)
    assert (report["table"], report["start_key"], report["end_key"]) == ("2026", "1000", r"2\x0A")


def test_dry_run_leaves_airflows_method_alone():
    ProbeOperator(task_id="a", table="t", dry_run=True).dry_run()


def test_only_terminal_errors_skip_retries():
    with pytest.raises(AirflowFailException, match="It went wrong") as failure:
        run_operator(ProbeOperator, table="t", error="NotFoundError")
    assert isinstance(failure.value.__cause__, NotFoundError)
    with pytest.raises(TransientError):
        run_operator(ProbeOperator, table="t", error="TransientError")


def test_a_kill_fails_the_task():
    task, context = prepare(ProbeOperator, table="t", sleep=30)
    threading.Timer(0.5, task.on_kill).start()
    began = time.monotonic()
    with pytest.raises(StoppedError):
        execute(task, context)
    assert time.monotonic() - began < 5


def test_a_kill_before_the_job_began_is_not_lost():
    task, context = prepare(ProbeOperator, table="t")
    task.on_kill()
    with pytest.raises(StoppedError):
        execute(task, context)


def test_a_subclass_can_have_a_constructor_of_its_own():
    class Orders(ProbeOperator):
        def __init__(self, *, shop, **kwargs):
            super().__init__(table=f"{shop}:orders", **kwargs)

    assert run_operator(Orders, shop="north")["table"] == "north:orders"


def test_dags_serialise_with_bytes_and_durations():
    with DAG("d", schedule="@daily") as dag:
        first = ProbeOperator(task_id="a", table="t", start_key=b"\xff\x00", lag=timedelta(hours=1))
        ProbeOperator(task_id="b", table=first.output["table"])
        ProbeOperator.partial(task_id="c", table="t", end_key=b"\xff", settle=timedelta(0)).expand(start_key=[b"\x00"])
    restored = DagSerialization.from_json(DagSerialization.to_json(dag))
    assert restored.get_task("b").upstream_task_ids == {"a"}
    assert restored.get_task("c").is_mapped


def test_mapped_tasks_get_their_arguments_a_key_each_and_airflows_state_store(tmp_path):
    (file := tmp_path / "mapped.py").write_text(r"""
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
import airflow
from airflow.sdk import DAG
from tests.operators.probes import ProbeOperator

class Remembering(ProbeOperator):
    def execute(self, context):
        with self.running(context) as run:
            if airflow.__version__.startswith("3.2."):  # it has no state store
                return run.task_state is None
            before = run.task_state.read("a/plan.json")
            run.task_state.write("a/plan.json", b"{}")
            assert before == b"{}", "the first attempt fails"
            with ThreadPoolExecutor(8) as channels:
                assert set(channels.map(run.task_state.read, ["a/plan.json"] * 16)) == {b"{}"}
            run.task_state.delete(["a/plan.json", "absent"])
            return run.task_state.read("a/plan.json") is None

with DAG("mapped", schedule="0 2 * * *", start_date=datetime(2026, 1, 1), default_args={"channels": 7}):
    ProbeOperator.partial(task_id="probe", incremental=True, end_key=b"\xff", lag=timedelta(hours=1)).expand(
        table=["a", "b"], start_key=[b"\x80"]
    )
    Remembering(task_id="remember", multiple_outputs=False, table="t", retries=1, retry_delay=0)
""")
    results = run_dag(file, at="2026-03-03 02:00")
    first, second = results["probe"]
    assert (first["table"], second["table"], first["channels"]) == ("a", "b", 7)
    assert (first["start_key"], first["end_key"]) == (r"\x80", r"\xFF")
    assert first["window"] == {"start": "2026-03-02T01:00:00Z", "end": "2026-03-03T01:00:00Z"}
    assert first["key"] != second["key"]
    assert results["remember"] is True


def test_parsing_a_dag_imports_nothing_heavy():
    program = """
import sys
from airflow.sdk import DAG, BaseHook, BaseOperator, BaseSensorOperator
before = set(sys.modules)
from airflow_provider_hbase_migrate.hooks import *
from airflow_provider_hbase_migrate.operators import *
from airflow_provider_hbase_migrate.sensors import *
print(*{name.split(".")[0] for name in set(sys.modules) - before})
"""
    imported = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "airflow_provider_hbase_migrate" in imported.split()
    assert not {"numpy", "pyarrow", "pandas", "boto3", "google", "kazoo", "thriftpy2", "happybase"} & {
        *imported.split()
    }
