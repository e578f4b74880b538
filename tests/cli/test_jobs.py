import json
import os
import pty
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from airflow_provider_hbase_migrate.cli import main
from airflow_provider_hbase_migrate.cli.commands import COMMANDS
from airflow_provider_hbase_migrate.cli.jobs import job_command
from tests.operators.probes import ProbeSpec
from tests.support.airflow import migrate_database
from tests.support.java import PUT

PROGRAM = [sys.executable, "-m", "airflow_provider_hbase_migrate.cli"]
SHANGHAI_MIDNIGHT = 1772380800000  # 2 March 2026


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="module")
def table(java):
    """Four regions of 25 rows; row N is stamped N hours after midnight."""
    name = f"t_{uuid.uuid4().hex[:12]}"
    java.create_table(name, {"d": {}}, splits=[b"25", b"50", b"75"])
    java.write(name, [(b"%02d" % n, b"d", b"q", SHANGHAI_MIDNIGHT + n * 3_600_000, PUT, b"v") for n in range(100)])
    yield name
    java.drop_table(name)


@pytest.fixture
def export(table, tmp_path):
    return ["export", "--table", table, "--destination", str(tmp_path / "out"), "--column", "d:q|string"]


def probe(*arguments):
    return CliRunner().invoke(job_command("probe", ProbeSpec, ""), ["--table", "t", "--json", *arguments])


def imports_of(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_nothing_heavy():
    assert not {"airflow", "pydantic", "numpy", "rich"} & imports_of("--help")
    assert not {"airflow", "numpy", "pyarrow", "boto3", "rich"} & imports_of("export", "--help")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    assert CliRunner().invoke(main, [name, "--help"], catch_exceptions=False).exit_code == 0


def test_options_become_the_spec():
    result = probe(
        *("--family", "a,b", "--family", "c", "--tables", "x_${dateformat(yyyy)}", "--start-key", r"\xff"),
        *("--channels", "2", "--dry-run", "--incremental", "DAY", "--lag", "1d", "--as-of", "2026-03-03 02:00"),
    )
    report = json.loads(result.stdout)
    assert (report["families"], report["tables"], report["start_key"]) == (["a", "b", "c"], ["x_2026"], r"\xFF")
    assert (report["channels"], report["dry_run"], report["accept_loss"]) == (2, True, False)
    assert report["window"] == {"start": "2026-03-01T00:00:00Z", "end": "2026-03-02T00:00:00Z"}


@pytest.mark.parametrize(("kind", "code"), [("TransientError", 1), ("ConfigError", 2), ("NotFoundError", 3)])
def test_exit_codes(kind, code):
    result = probe("--error", kind)
    assert (result.exit_code, result.stderr) == (code, "Error: It went wrong.\n")
    assert json.loads(result.stdout) == {"error": "It went wrong.", "kind": kind}


def test_a_command_that_succeeded_is_a_new_run_next_time():
    assert json.loads(probe().stdout)["key"] != json.loads(probe().stdout)["key"]
    assert json.loads(probe("--run-id", "a").stdout)["key"] == json.loads(probe("--run-id", "a").stdout)["key"]


def test_a_day_is_exported_without_importing_airflow(export, tmp_path):
    day = ["--incremental", "day", "--timezone", "Asia/Shanghai", "--as-of", "2026-03-03 08:00"]
    assert "airflow" not in imports_of(*export, *day)
    assert pq.read_table(tmp_path / "out/dt=2026-03-02")["rowkey"].to_pylist() == [f"{n:02}" for n in range(24)]


def test_a_dry_run_reports_and_writes_nothing(export, tmp_path):
    result = CliRunner().invoke(main, [*export, "--dry-run"], catch_exceptions=False)
    assert ["dry_run", "yes"] in [line.split() for line in result.stdout.splitlines()]
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_command_continues(export, tmp_path, ending):
    slowly = [*PROGRAM, *export, "--channels", "1", "--read-rows-per-second", "15"]
    with subprocess.Popen(slowly, stderr=subprocess.DEVNULL) as process:
        while not list(tmp_path.glob("out/_hbase_migrate/**/0.json")):
            assert process.poll() is None
            time.sleep(0.05)
        assert "already running" in CliRunner().invoke(main, export).stderr
        process.send_signal(ending)
        assert process.wait(5) == 128 + ending
    assert not (tmp_path / "out/_SUCCESS").exists()
    result = CliRunner().invoke(main, [*export, "--json"], catch_exceptions=False)
    assert "Continuing an earlier attempt" in result.stderr
    assert json.loads(result.stdout)["rows"] == pq.read_table(tmp_path / "out").num_rows == 100


def test_a_terminal_gets_a_progress_bar(export):
    terminal, its_other_end = pty.openpty()
    command = [*PROGRAM, *export, "--json"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=its_other_end, env=environment) as process:
        os.close(its_other_end)
        shown = b""
        with suppress(OSError), open(terminal, "rb", buffering=0) as screen:
            while data := screen.read(4096):
                shown += data
        assert json.load(process.stdout)["rows"] == 100
    assert b"4/4 ranges, 100 rows" in shown


def test_other_connections_come_from_airflows_database(export, hbase_sandbox):
    from airflow.models import Connection
    from airflow.utils.session import create_session

    migrate_database()
    with create_session() as session:
        session.add(Connection(conn_id="stored", **hbase_sandbox.connections["hbase_default"] | {"extra": None}))
    done = subprocess.run([*PROGRAM, *export, "--hbase-conn-id", "stored", "--json"], capture_output=True, text=True)
    assert json.loads(done.stdout).get("rows") == 100, done.stderr
