"""A real Airflow, with its scheduler and API server, on 127.0.0.1."""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

from airflow_provider_hbase_migrate.sandbox.process import LOOPBACK, Child, SandboxError, free_port

_SETTINGS = {
    "API__HOST": LOOPBACK,
    "CORE__LOAD_EXAMPLES": "false",
    "CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
    "CORE__PARALLELISM": "4",
    "CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "true",
    "CORE__TEST_CONNECTION": "Enabled",
    "SCHEDULER__USE_JOB_SCHEDULE": "false",
    "CORE__DEFAULT_TASK_RETRY_DELAY": "5",
    # Airflow's own limits are too short for a small machine that also runs HBase.
    "CORE__DAGBAG_IMPORT_TIMEOUT": "120",
    "WORKERS__EXECUTION_API_TIMEOUT": "120",
}


@dataclass
class LocalAirflow:
    """Runs only what is triggered or backfilled."""

    home: Path
    url: str
    scheduler: Child
    token: str = ""

    def api(self, method: str, path: str, body: object = None) -> Any:
        """Call the REST API; `path` follows /api/v2/."""
        return self.request(method, f"api/v2/{quote(path, safe='/?=&')}", body)

    def log_in(self) -> None:
        self.token = self.request("GET", "auth/token")["access_token"]

    def backfill(self, dag_id: str, first: datetime, last: datetime) -> list[dict[str, Any]]:
        """Create the runs planned from `first` to `last`, and give them in order once they have ended."""
        dates = {"from_date": first.isoformat(), "to_date": last.isoformat()}
        self.api("POST", "backfills", {"dag_id": dag_id, "reprocess_behavior": "completed", **dates})
        return self.finished_runs(dag_id)

    def finished_runs(self, dag_id: str) -> list[dict[str, Any]]:
        def runs() -> list[dict[str, Any]]:
            return self.api("GET", f"dags/{dag_id}/dagRuns?order_by=run_after")["dag_runs"]

        self.wait_until(lambda: all(run["state"] in ("success", "failed") for run in runs()))
        return runs()

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        def after_a_pause() -> bool:
            time.sleep(0.4)  # Asking without one would take the CPU from the tasks.
            return is_ready()

        self.scheduler.wait_until(after_a_pause)

    def task_logs(self, dag_id: str, task_id: str = "*") -> str:
        """One JSON object a line."""
        files = sorted(self.home.glob(f"logs/dag_id={dag_id}/*/task_id={task_id}/**/*.log"))
        return "".join(file.read_text(encoding="utf-8") for file in files)

    def request(self, method: str, path: str, body: object = None) -> Any:
        headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {self.token}"} if self.token else {}
        )
        data = None if body is None else json.dumps(body).encode()
        request = Request(f"{self.url}/{path}", data, headers, method=method)
        try:
            with build_opener(ProxyHandler({})).open(request, timeout=120) as reply:
                return json.loads(reply.read() or "null")
        except HTTPError as error:
            raise SandboxError(f"Airflow answered {method} {path} with {error.code}: {error.read().decode()}") from None


@contextmanager
def local_airflow(
    home: Path, dags: Sequence[Path], environment: Mapping[str, str], *, triggerer: bool = False
) -> Iterator[LocalAirflow]:
    """Start an Airflow of its own in `home`, with these DAG files. `environment` holds its connections."""
    (home / "dags").mkdir(parents=True)
    for dag in dags:
        shutil.copy(dag, home / "dags")
    port = free_port()
    url = f"http://{LOOPBACK}:{port}"
    settings = _SETTINGS | {"API__PORT": str(port), "CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/"}
    own = {f"AIRFLOW__{name}": value for name, value in settings.items()}
    own |= {"AIRFLOW_HOME": str(home), "no_proxy": LOOPBACK, **environment}
    # The caller's own Airflow settings could name a production database.
    unset = [f"-u{name}" for name in os.environ if name.lstrip("_").startswith("AIRFLOW") and name not in own]

    with ExitStack() as cleanup:

        def start(*arguments: str) -> Child:
            command = ["env", *unset, sys.executable, "-m", "airflow", *arguments]
            return cleanup.enter_context(Child(command, home / f"{arguments[0]}.log", environment=own, directory=home))

        start("db", "migrate").wait_for_success()
        api_server = start("api-server")
        start("dags", "reserialize").wait_for_success()
        airflow = LocalAirflow(home, url, start("scheduler", "--skip-serve-logs"))
        if triggerer:
            start("triggerer", "--skip-serve-logs")
        api_server.wait_for_port(port)
        airflow.log_in()
        if errors := airflow.api("GET", "importErrors")["import_errors"]:
            raise SandboxError(f"Airflow cannot read {errors[0]['filename']}:\n{errors[0]['stack_trace']}")
        yield airflow
