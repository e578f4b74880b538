import json
import subprocess
import sys
from contextlib import closing

import happybase
import pytest

from airflow_provider_hbase_migrate.errors import ConfigError, NotFoundError
from airflow_provider_hbase_migrate.sandbox import Sandbox
from airflow_provider_hbase_migrate.sandbox.process import SandboxError, is_listening
from tests.support.java import PUT


def test_s3_server_stores_objects(hbase_sandbox, bucket):
    client = hbase_sandbox.s3_client()
    client.put_object(Bucket=bucket, Key="a/b", Body=b"value")
    assert client.get_object(Bucket=bucket, Key="a/b")["Body"].read() == b"value"


def test_attached_sandbox_is_the_same_and_is_left_running(hbase_sandbox):
    with Sandbox.attach(hbase_sandbox.directory) as attached:
        assert attached.connections == hbase_sandbox.connections
    assert is_listening(json.loads(attached.environment()["AIRFLOW_CONN_HBASE_THRIFT2"])["port"])


def test_extra_gateway_takes_its_own_settings(hbase_sandbox, java, table_name):
    java.create_table(table_name)
    java.write(table_name, [(b"row", b"d", b"q", 1, PUT, b"value")])
    with (
        hbase_sandbox.start_gateway("thrift", {"hbase.regionserver.thrift.compact": True}, ["--framed"]) as port,
        closing(happybase.Connection("127.0.0.1", port, 30_000, transport="framed", protocol="compact")) as gateway,
    ):
        assert gateway.table(table_name).row(b"row") == {b"d:q": b"value"}
    assert not is_listening(port)


@pytest.mark.slow
def test_hadoop_reads_the_s3_server(hbase_sandbox, bucket):
    hbase_sandbox.s3_client().put_object(Bucket=bucket, Key="file", Body=b"content")
    command = hbase_sandbox.java_command("org.apache.hadoop.fs.FsShell", "-cat", f"s3a://{bucket}/file")
    assert subprocess.run(command, capture_output=True, check=True, timeout=120).stdout == b"content"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"version": "3.0"}, "not '3.0'"),
        ({"version": "1.4", "tls": True}, "only with HBase 2.6"),
        ({"kerberos": "yes"}, "authentication, integrity, privacy"),
        ({"region_servers": 0}, "1 to 8"),
        ({"heap": "lots"}, "such as 2g"),
    ],
)
def test_bad_option_is_named(options, message):
    with pytest.raises(ConfigError, match=message):
        Sandbox(**options)


def test_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "mine").write_text("precious")
    with pytest.raises(ConfigError, match="not an empty folder"), Sandbox(tmp_path):
        pass
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_attaching_to_nothing(tmp_path):
    with pytest.raises(NotFoundError, match="No sandbox is running"):
        Sandbox.attach(tmp_path)


@pytest.mark.slow
def test_server_that_cannot_start_shows_its_log():
    with pytest.raises(SandboxError, match=r"(?s)master exited.*many"), Sandbox(settings={"hbase.master.port": "many"}):
        pass


def test_plugin_imports_nothing_heavy():
    script = "import sys, airflow_provider_hbase_migrate.sandbox.pytest_plugin; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"airflow", "boto3", "rattler", "pydantic", "cryptography"} & set(modules)
