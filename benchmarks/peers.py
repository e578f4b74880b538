"""The tools that HBase users have today, with the best settings that we know."""

import re
import sys
from pathlib import Path

import pyarrow.dataset

from airflow_provider_hbase_migrate.cells.ranges import ALL_TIME, TimeRange
from benchmarks.bench import Bench
from benchmarks.measure import Measurement, expect, measure

_TUNING = [
    "-Dmapreduce.local.map.tasks.maximum=2",
    "-Dmapreduce.local.reduce.tasks.maximum=2",
    "-Dmapreduce.client.completion.pollinterval=100",
    "-Dmapreduce.client.progressmonitor.pollinterval=100",
    "-Dhbase.client.scanner.caching=10000",
    "-Dhbase.mapreduce.scan.cachedrows=10000",
    "-Dhbase.client.scanner.max.result.size=8388608",
    "-Dhbase.client.write.buffer=8388608",
]
_LZ4_BLOCKS = [
    "-Dmapreduce.output.fileoutputformat.compress=true",
    "-Dmapreduce.output.fileoutputformat.compress.type=BLOCK",
    "-Dmapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.Lz4Codec",
]


def _tool(bench: Bench, name: str, *arguments: str) -> Measurement:
    jvm = ["-Xmx3g", "-XX:+UseParallelGC"]
    command = bench.sandbox.java_command(f"org.apache.hadoop.hbase.{name}", *_TUNING, *arguments, jvm_options=jvm)
    return measure(command, bench.environment, with_stderr=True)


def _counter(run: Measurement, name: str) -> int:
    """MapReduce prints its totals last, and leaves out some that are zero."""
    return int(["0", *re.findall(rf"\t{name}=(\d+)", run.text)][-1])


def _export_to(bench: Bench, folder: Path, times: TimeRange = ALL_TIME) -> Measurement:
    raw = [f"-Dhbase.mapreduce.include.deleted.rows={bench.workload.churn}"]
    selection = ["2147483647", str(times.start), str(times.end)] if bench.workload.churn else []
    run = _tool(bench, "mapreduce.Export", *_LZ4_BLOCKS, *raw, bench.table, folder.as_uri(), *selection)
    expect("rows of Export", _counter(run, "Map output records"), bench.source(times).rows)
    return run.with_output(folder)


def export(bench: Bench, times: TimeRange = ALL_TIME) -> Measurement:
    with bench.folder() as folder:
        return _export_to(bench, folder, times)


def _exported(bench: Bench) -> str:
    folder = bench.scratch / "exported"
    if not folder.exists():
        _export_to(bench, folder)
    return folder.as_uri()


def import_by_api(bench: Bench) -> Measurement:
    with bench.target(create=True) as target:
        return _tool(bench, "mapreduce.Import", target, _exported(bench))


def import_by_hfiles(bench: Bench) -> Measurement:
    with bench.target(create=True) as target, bench.folder() as hfiles:
        build = _tool(bench, "mapreduce.Import", f"-Dimport.bulk.output={hfiles.as_uri()}", target, _exported(bench))
        return build + _tool(bench, "tool.LoadIncrementalHFiles", hfiles.as_uri(), target)


def copy_table(bench: Bench) -> Measurement:
    history = ["--all.cells", "--versions=2147483647"] if bench.workload.churn else []
    with bench.target(create=True) as target:
        return _tool(bench, "mapreduce.CopyTable", *history, f"--new.name={target}", bench.table)


def hash_and_sync_table(bench: Bench) -> Measurement:
    twin, history = bench.twin, ["--versions=2147483647"] if bench.workload.churn else []
    with bench.folder() as hashes:
        hashing = _tool(bench, "mapreduce.HashTable", "--batchsize=1000000", *history, bench.table, hashes.as_uri())
        syncing = _tool(bench, "mapreduce.SyncTable", "--dryrun=true", hashes.as_uri(), bench.table, twin)
    expect("ranges that SyncTable matched", _counter(syncing, "HASHES_MATCHED"), _counter(syncing, "BATCHES") or None)
    return hashing + syncing


def happybase_script(bench: Bench) -> Measurement:
    with bench.folder() as folder:
        folder.mkdir()
        script = [sys.executable, "-m", "benchmarks.happybase_export", str(bench.sandbox.thrift_port)]
        run = measure([*script, bench.table, str(folder), *bench.workload.typed_columns], bench.environment)
        expect("rows of the script", pyarrow.dataset.dataset(folder).count_rows(), bench.source().rows)
        return run.with_output(folder)
