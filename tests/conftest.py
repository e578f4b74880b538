import os
import shutil
import tempfile
import uuid

import pytest

# Airflow reads its home when it is first imported.
_airflow_home = os.environ["AIRFLOW_HOME"] = tempfile.mkdtemp(prefix="airflow-home-")
os.environ["AIRFLOW__CORE__LOAD_EXAMPLES"] = "false"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

pytest_plugins = ["tests.support.serverless"]

_SANDBOX_OPTIONS = {"s3a": True, "heap": "3g"}


def pytest_collection_finish(session):
    """Download here, where progress shows and no test's time limit runs."""
    if not session.config.option.collectonly and any("hbase_sandbox" in item.fixturenames for item in session.items):
        from airflow_provider_hbase_migrate.sandbox import Sandbox

        Sandbox(**_SANDBOX_OPTIONS).download()


def pytest_unconfigure():
    shutil.rmtree(_airflow_home, ignore_errors=True)


@pytest.fixture(scope="session")
def hbase_sandbox_options():
    return _SANDBOX_OPTIONS


@pytest.fixture
def table_name():
    return f"t_{uuid.uuid4().hex[:12]}"


@pytest.fixture
def bucket(hbase_sandbox):
    name = f"b-{uuid.uuid4().hex[:12]}"
    hbase_sandbox.create_bucket(name)
    return name


@pytest.fixture(scope="session")
def java(hbase_sandbox):
    from tests.support.java import Java

    with Java(hbase_sandbox) as oracle:
        yield oracle
