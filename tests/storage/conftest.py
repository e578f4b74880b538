import uuid

import pytest

from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage.folder import open_folder
from tests.support.storage import storage_connection


@pytest.fixture(params=["local", "s3"])
def folder(request, tmp_path):
    if request.param == "local":
        return open_folder(str(tmp_path / "lake"), None, Stop())
    connection = storage_connection(request.getfixturevalue("hbase_sandbox"))
    return open_folder(f"s3://{request.getfixturevalue('shared_bucket')}/{tmp_path.name}", connection, Stop())


@pytest.fixture(scope="session")
def shared_bucket(hbase_sandbox):
    name = f"b-{uuid.uuid4().hex[:12]}"
    hbase_sandbox.create_bucket(name)
    return name
