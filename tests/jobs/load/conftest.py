import pytest

from airflow_provider_hbase_migrate.jobs.load.spec import LoadSpec
from airflow_provider_hbase_migrate.jobs.runner import run_job
from tests.support.jobs import make_run
from tests.support.storage import storage_connection


@pytest.fixture
def load(hbase_sandbox, table_name):
    def load(rows=None, run=None, **arguments):
        spec = LoadSpec.parse(**{"table": table_name} | arguments)
        with run or make_run(hbase_sandbox, storage_connection(hbase_sandbox)) as run:
            return run_job(
                spec.job(run) if rows is None else spec.stream_job(run, rows if callable(rows) else lambda: rows)
            )

    return load
