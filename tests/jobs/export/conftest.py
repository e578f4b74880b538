import uuid

import pytest

from airflow_provider_hbase_migrate.jobs.export.spec import ExportSpec
from tests.support.jobs import make_run


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


@pytest.fixture
def export(hbase_sandbox, lake):
    """Runs an export, by default to `lake`. Attempts with one `key` are retries."""

    def run(table, key=None, **arguments):
        spec = ExportSpec.parse(table=table, **{"destination": str(lake)} | arguments)
        return spec.execute(make_run(hbase_sandbox, key=key))

    return run


@pytest.fixture(scope="module")
def new_table(java):
    names = []

    def create(cells, **options):
        names.append(f"export_{uuid.uuid4().hex[:12]}")
        java.create_table(names[-1], **options)
        java.write(names[-1], cells)
        return names[-1]

    yield create
    for name in names:
        java.drop_table(name)
