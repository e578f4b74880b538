import sys

import psutil
import pytest

from airflow_provider_hbase_migrate.sandbox.process import Child, SandboxError
from tests.sandbox.checks import eventually, have_ended

OWNER = """
import pathlib, time
from airflow_provider_hbase_migrate.sandbox.process import Child
child = Child(["sh", "-c", "sleep 60 & echo forked; wait"], pathlib.Path("child.log"))
child.wait_for_output("forked")
print("started", flush=True)
time.sleep(60)
"""


def test_grandchildren_die_when_the_owner_is_killed(tmp_path):
    with Child([sys.executable, "-c", OWNER], tmp_path / "owner.log", directory=tmp_path) as owner:
        owner.wait_for_output("started")
        family = psutil.Process(owner.process.pid).children(recursive=True)
        assert len(family) == 3
        owner.process.kill()
        assert eventually(lambda: have_ended(family), 10)


def test_early_exit_is_reported_with_the_output(tmp_path):
    with (
        Child(["sh", "-c", "echo no such setting; exit 3"], tmp_path / "server.log") as server,
        pytest.raises(SandboxError, match=r"(?s)server exited with status 3.*no such setting"),
    ):
        server.wait_for_output("ready")


def test_wait_has_a_limit(tmp_path):
    with Child(["sleep", "60"], tmp_path / "server.log") as server, pytest.raises(SandboxError, match="not ready"):
        server.wait_for_success(0.2)
    assert not server.is_running
