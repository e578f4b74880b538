import json
import shlex
import signal
import sys
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from airflow_provider_hbase_migrate.sandbox import Sandbox
from airflow_provider_hbase_migrate.sandbox.command import sandbox
from airflow_provider_hbase_migrate.sandbox.process import Child
from tests.sandbox.checks import check_cells, eventually, have_ended, listening_addresses
from tests.support.java import Java

COMMAND = [sys.executable, "-c", "from airflow_provider_hbase_migrate.sandbox.command import sandbox; sandbox()"]


def exported(output):
    lines = [shlex.split(line)[1] for line in output.splitlines() if line.startswith("export ")]
    return dict(line.split("=", 1) for line in lines)


def test_setting_without_a_value_is_refused():
    result = CliRunner().invoke(sandbox, ["--set", "hbase.quota.enabled"])
    assert result.exit_code == 2
    assert "write NAME=VALUE" in result.output


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_listens_on_loopback_and_leaves_nothing(tmp_path, ending):
    with Child(COMMAND, tmp_path / "command.log") as command:
        command.wait_for_output("Ready")
        variables = exported(command.output())
        servers = psutil.Process(command.process.pid).children(recursive=True)
        addresses = listening_addresses(servers)
        assert {host for host, _ in addresses} == {"127.0.0.1"}
        assert ("127.0.0.1", json.loads(variables["AIRFLOW_CONN_HBASE_DEFAULT"])["port"]) in addresses

        command.process.send_signal(ending)
        command.wait_for_success(20)
        assert eventually(lambda: have_ended(servers), 2)
    assert not Path(variables["HBASE_MIGRATE_SANDBOX"]).exists()
    assert not [path for _, port in addresses for path in Path("/tmp").glob(f"seaweedfs-*-{port}.sock")]


@pytest.mark.slow
def test_no_server_survives_sigkill(tmp_path, table_name):
    directory = tmp_path / "my données & more"
    with Child([*COMMAND, "--directory", directory], tmp_path / "command.log") as command:
        command.wait_for_output("Ready")
        with Java(Sandbox.attach(exported(command.output())["HBASE_MIGRATE_SANDBOX"])) as java:
            check_cells(java, table_name)
        assert (directory / "hbase" / "data" / "default" / table_name).is_dir()
        servers = psutil.Process(command.process.pid).children(recursive=True)
        assert {"java", "weed"} <= {server.name() for server in servers}

        command.process.kill()
        assert eventually(lambda: have_ended(servers), 10)
