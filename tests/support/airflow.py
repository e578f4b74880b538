"""Run operators and DAGs in this process."""

import asyncio
import functools
import json
import os
import subprocess
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pendulum
from airflow.sdk import DAG
from airflow.sdk.bases.operator import ExecutorSafeguard
from airflow.sdk.execution_time.context import OutletEventAccessors

EXAMPLE_DAGS = Path(__file__).parents[2] / "example_dags"


class StateStore(dict):
    """Stands in for Airflow's task state store. Give the same one to a retry."""

    set = dict.__setitem__

    def __bool__(self):
        return True

    def delete(self, key):
        self.pop(key, None)


def prepare(operator, *, at=None, schedule="@daily", zone="UTC", run_id=None, state=None, dag=None, **arguments):
    """A rendered task and its context. `at` is the logical date, in `zone`; None makes a run without one."""
    with DAG("test", schedule=schedule, start_date=pendulum.datetime(2000, 1, 1, tz=zone), **dag or {}) as parent:
        task = operator(task_id="task", **arguments).prepare_for_execution()
    run_id = run_id or uuid.uuid4().hex
    context = {
        "dag": parent,
        "task": task,
        "run_id": run_id,
        "params": {},
        "outlet_events": OutletEventAccessors(),
        "dag_run": SimpleNamespace(run_id=run_id, run_after=pendulum.now("UTC")),
        "ti": SimpleNamespace(dag_id="test", run_id=run_id, task_id="task", map_index=-1, try_number=1),
        "task_state_store": StateStore() if state is None else state,
    }
    if at is not None:
        moment = (pendulum.parse(at, tz=zone) if isinstance(at, str) else pendulum.instance(at, zone)).in_tz("UTC")
        context |= {"logical_date": moment, "ds": f"{moment:%Y-%m-%d}", "ds_nodash": f"{moment:%Y%m%d}"}
    task.render_template_fields(context)
    return task, context


def execute(task, context):
    return task.execute(context, **{f"{type(task).__name__}__sentinel": ExecutorSafeguard.sentinel_value})


def run_operator(operator, **options):
    """The report of one task, run without a database. Takes what `prepare` takes.

    A terminal error arrives as AirflowFailException, with ours as its `__cause__`.
    """
    return execute(*prepare(operator, **options))


@functools.cache
def migrate_database():
    subprocess.run([sys.executable, "-m", "airflow", "db", "migrate"], check=True, capture_output=True)


def run_dag(file, dag_id=None, *, at=None, conf=None, expect="success"):
    """Run a DAG file with `dag.test()`, and give each task's XCom by task id (a list for a mapped task).

    A bare file name is one of the examples. `at` is the logical date, by default now; `conf` overrides params.
    """
    from airflow import settings
    from airflow.dag_processing.dagbag import DagBag
    from airflow.models.xcom import XComModel
    from airflow.utils.session import create_session
    from sqlalchemy import select

    migrate_database()
    # dag.test() parses the whole DAG folder each time, and wants its DAG there.
    link = Path(os.environ["AIRFLOW_HOME"]) / "dags" / Path(file).name
    link.parent.mkdir(exist_ok=True)
    link.write_bytes((EXAMPLE_DAGS / file).read_bytes())
    try:
        bag = DagBag(link, safe_mode=False)
        assert not bag.import_errors, bag.import_errors
        (dag,) = [bag.dags[dag_id]] if dag_id else bag.dags.values()
        moment = pendulum.parse(at, tz=dag.timezone) if isinstance(at, str) else at or pendulum.now("UTC")
        run = dag.test(logical_date=moment, run_conf=conf)
    finally:
        link.unlink()
        # Left to Airflow, this fails noisily at exit.
        asyncio.run(settings.async_engine.dispose())
    assert run.state == expect, {task.task_id: task.state for task in run.get_task_instances()}
    results = {}
    with create_session() as session:
        query = select(XComModel).filter_by(dag_id=dag.dag_id, run_id=run.run_id, key="return_value")
        for xcom in sorted(session.scalars(query), key=lambda xcom: xcom.map_index):
            if xcom.map_index < 0:
                results[xcom.task_id] = xcom.value
            else:
                results.setdefault(xcom.task_id, []).append(xcom.value)
    return results


@contextmanager
def real_airflow(sandbox, home, dags, **connections):
    """A scheduler and an API server (`LocalAirflow`) with the sandbox's connections. Takes half a minute to start."""
    from airflow_provider_hbase_migrate.sandbox.airflow import local_airflow

    extra = {f"AIRFLOW_CONN_{name.upper()}": json.dumps(value) for name, value in connections.items()}
    with local_airflow(home, dags, sandbox.environment() | extra) as airflow:
        yield airflow
