"""Our jobs, with their default settings, through the command line or an operator."""

import json
import sys
import time
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow.dataset
import pyarrow.fs

from airflow_provider_hbase_migrate.cells.ranges import ALL_TIME, TimeRange
from benchmarks.bench import Bench
from benchmarks.measure import Measurement, expect, measure
from tests.support.proxy import Proxy


class _Distant(Proxy):
    """Adds 20 ms to every round trip of a scan."""

    def _send_request(self, server: Any, data: bytes) -> None:
        time.sleep(0.02)
        super()._send_request(server, data)


def run_job(environment: dict[str, str], via: str, job: str, *more: str, **arguments: Any) -> tuple[Measurement, dict]:
    """`via` is "cli" or "operator"."""
    if via == "cli":
        command = [str(Path(sys.executable).with_name("hbase-migrate")), job, "--json"]
        for name, value in arguments.items():
            flag = "--" + name.replace("_", "-")
            command += [flag] if value is True else [f"{flag}={item}" for item in _listed(value)]
    else:
        command = [sys.executable, "-m", "benchmarks.task", f"HBase{job.title()}Operator", json.dumps(arguments), *more]
    run = measure(command, environment)
    report = json.loads(run.text if via == "cli" else run.text.splitlines()[-1])
    return replace(run, job_seconds=report["seconds"]), report


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def empty_task(bench: Bench) -> Measurement:
    return measure([sys.executable, "-m", "benchmarks.task"], bench.environment)


def floor(bench: Bench, with_twin: bool = False) -> Measurement:
    tables = [bench.table, bench.twin] if with_twin else [bench.table]
    run = measure([sys.executable, "-m", "benchmarks.floor", *tables], bench.environment)
    expect("cells fetched", int(run.text), bench.source().cells * len(tables))
    return run


def export(
    bench: Bench, via: str, *more: str, mode: str = "wide", times: TimeRange = ALL_TIME, **arguments: Any
) -> Measurement:
    if mode == "wide":
        arguments["columns"] = bench.workload.typed_columns
    if times != ALL_TIME:
        arguments |= {"start_time": times.start, "end_time": times.end}
    with bench.folder() as folder:
        destination = arguments.setdefault("destination", folder.as_uri())
        run, _ = run_job(bench.environment, via, "export", *more, table=bench.table, mode=mode, **arguments)
        files = _s3_files(bench) if destination.startswith("s3") else pyarrow.fs.LocalFileSystem()
        dataset = pyarrow.dataset.dataset(destination.partition("://")[2], filesystem=files)
        source = bench.source(times)
        if mode == "kv":
            expect("records", dataset.count_rows(), source.cells)
        else:
            expect("records", dataset.count_rows(), source.rows)
        if mode == "wide" and not bench.workload.churn:
            values = sum(len(column) - column.null_count for batch in dataset.to_batches() for column in batch.columns)
            expect("values", values, source.cells + source.rows)
        return replace(run, output_mb=sum(info.size for info in files.get_file_info(dataset.files)) / 1e6)


def export_to_s3(bench: Bench, via: str) -> Measurement:
    bucket = f"bench-{uuid.uuid4().hex[:8]}"
    bench.sandbox.create_bucket(bucket)
    return export(bench, via, destination=f"s3://{bucket}/export", storage_conn_id="object_storage_default")


def export_from_afar(bench: Bench) -> Measurement:
    port = bench.sandbox.layout.region_server_ports[0]
    with _Distant(port) as proxy:
        return export(bench, "operator", str(port), str(proxy.port))


def _s3_files(bench: Bench) -> pyarrow.fs.FileSystem:
    keys = {"access_key": bench.sandbox.s3_access_key, "secret_key": bench.sandbox.s3_secret_key}
    return pyarrow.fs.S3FileSystem(endpoint_override=bench.sandbox.s3_endpoint, region="us-east-1", **keys)


def _backup_to(bench: Bench, via: str, folder: Path) -> Measurement:
    run, _ = run_job(bench.environment, via, "backup", tables=[bench.table], location=folder.as_uri(), plan_id="bench")
    files = [str(path) for path in folder.rglob("*.parquet")]
    expect("cells in the backup", pyarrow.dataset.dataset(files).count_rows(), bench.source().cells)
    return run.with_output(folder)


def backup(bench: Bench, via: str) -> Measurement:
    with bench.folder() as folder:
        return _backup_to(bench, via, folder)


def restore(bench: Bench, via: str) -> Measurement:
    location = bench.scratch / "backup"
    if not location.exists():
        _backup_to(bench, "cli", location)
    with bench.target() as target, bench.folder() as staging:
        arguments = {"location": location.as_uri(), "plan_id": "bench", "staging": staging.as_uri()}
        return run_job(bench.environment, via, "restore", tables=[f"{bench.table}/{target}"], **arguments)[0]


def copy(bench: Bench, via: str, bulk: bool = False, target_conn_id: str = "hbase_default") -> Measurement:
    with bench.target() as target, bench.folder() as staging:
        arguments = {"source_conn_id": "hbase_default", "target_conn_id": target_conn_id}
        arguments |= {"staging": staging.as_uri()} if bulk else {}
        return run_job(bench.environment, via, "copy", table=bench.table, target_table=target, **arguments)[0]


def verify(bench: Bench, via: str) -> Measurement:
    connections = {"source_conn_id": "hbase_default", "target_conn_id": "hbase_default"}
    run, report = run_job(bench.environment, via, "verify", table=bench.table, target_table=bench.twin, **connections)
    expect("cells verified", report["cells"], bench.source(raw=False).cells)
    return run
