import json
import subprocess
import sys
import time

import pytest
from airflow.sdk import BaseHook

from airflow_provider_hbase_migrate.errors import MigrateError, TerminalError
from airflow_provider_hbase_migrate.hooks import HBaseHook, ObjectStorageHook
from airflow_provider_hbase_migrate.hooks.connections import find_connection
from airflow_provider_hbase_migrate.sandbox.process import free_port


@pytest.fixture
def changed(hbase_sandbox, monkeypatch):
    """Makes the connection "changed" from one of the sandbox's."""

    def change(conn_id, extra=(), **fields):
        connection = hbase_sandbox.connections[conn_id]
        connection = connection | fields | {"extra": connection["extra"] | dict(extra)}
        monkeypatch.setenv("AIRFLOW_CONN_CHANGED", json.dumps(connection))
        return "changed"

    return change


@pytest.mark.parametrize("conn_id", ["hbase_default", "hbase_thrift2", "hbase_thrift", "object_storage_default"])
def test_airflow_finds_the_hook_and_it_connects(hbase_sandbox, conn_id):
    works, message = BaseHook.get_hook(conn_id).test_connection()
    assert works, message


def test_the_hook_gives_a_cluster(java, table_name):
    java.create_table(table_name, {"d": {"VERSIONS": 3}})
    with HBaseHook().get_conn() as cluster:
        assert cluster.describe(table_name).family(b"d").versions == 3


@pytest.mark.parametrize("conn_id", ["hbase_default", "hbase_thrift2", "hbase_thrift"])
def test_a_closed_port_is_reported_quickly(changed, conn_id):
    port, began = free_port(), time.monotonic()
    works, message = HBaseHook(changed(conn_id, port=port, extra={"timeout": 2})).test_connection()
    assert not works
    assert str(port) in message
    assert time.monotonic() - began < 10


def test_a_misspelt_extra_is_named(changed):
    works, message = HBaseHook(changed("hbase_default", extra={"protcol": "thrift"})).test_connection()
    assert not works
    assert "Did you mean 'protocol'" in message


def test_a_wrong_secret_is_reported_but_not_shown(changed):
    works, message = ObjectStorageHook(changed("object_storage_default", password="not-the-secret")).test_connection()
    assert not works
    assert "not-the-secret" not in message


def test_the_test_location_is_checked(changed, bucket):
    for location, works in ((f"s3://{bucket}/a", True), ("s3://no-such-bucket", False)):
        hook = ObjectStorageHook(changed("object_storage_default", extra={"test_location": location}))
        assert hook.test_connection()[0] is works


@pytest.mark.parametrize("conn_type", ["object_storage", "aws"])
def test_storage_takes_both_connection_types(changed, bucket, conn_type):
    hook = ObjectStorageHook(changed("object_storage_default", conn_type=conn_type))
    hook.folder(f"s3://{bucket}/a").write("b", b"data")
    assert hook.get_conn().get_object(Bucket=bucket, Key="a/b")["Body"].read() == b"data"


def test_local_files_need_no_connection(tmp_path):
    ObjectStorageHook("absent").folder(tmp_path.as_uri()).write("b", b"data")
    assert (tmp_path / "b").read_bytes() == b"data"


def test_a_missing_connection_is_named_and_may_be_retried():
    with pytest.raises(MigrateError, match="AIRFLOW_CONN_ABSENT") as failure:
        find_connection("absent")
    assert not isinstance(failure.value, TerminalError)


def test_discovery_imports_no_airflow():
    program = """
import sys
from airflow_provider_hbase_migrate.provider_info import get_provider_info
assert len(get_provider_info()["connection-types"]) == 3 and not {"airflow", "numpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
