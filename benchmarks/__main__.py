"""uv run python -m benchmarks: our jobs beside HBase's own tools, on the sandbox."""

import compileall
import json
import os
import re
import tempfile
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import click

from airflow_provider_hbase_migrate.sandbox import Sandbox
from benchmarks import report
from benchmarks.bench import Bench
from benchmarks.measure import Measurement, median
from benchmarks.suite import ROWS, contenders
from benchmarks.workloads import workloads
from tests.support.java import Java


@click.command()
@click.option("--only", default="", help="Run the rows whose 'workload: job' matches this regular expression.")
@click.option("--scale", default=1.0, help="Multiply the workloads' rows.")
@click.option("--repeats", default=3, help="Runs of each contender; the median counts.")
@click.option("--results", "saved", type=Path, help="Keep medians in this JSON file, and skip what it already holds.")
@click.option("--chart", type=Path, help="Write a chart of the narrow workload to this SVG file.")
def main(only: str, scale: float, repeats: int, saved: Path | None, chart: Path | None) -> None:
    rows = [row for row in ROWS if re.search(only, f"{row.workload}: {row.job}")]
    results: report.Results = defaultdict(dict)
    for workload, runs in json.loads(saved.read_bytes()).items() if saved and saved.exists() else ():
        results[workload] = {name: Measurement(**run) for name, run in runs.items()}
    for folder in ("airflow_provider_hbase_migrate", "benchmarks", "tests/support"):
        compileall.compile_dir(Path(__file__).parents[1] / folder, quiet=1)  # as installing does
    shared = os.environ.get("HBASE_MIGRATE_SANDBOX")
    sandbox = Sandbox.attach(shared) if shared else Sandbox(heap="6g")
    with sandbox, Java(sandbox) as java, tempfile.TemporaryDirectory() as scratch:
        for name in dict.fromkeys(row.workload for row in rows):
            needed = contenders([row for row in rows if row.workload == name])
            if missing := {contender: run for contender, run in needed.items() if contender not in results[name]}:
                bench = Bench(sandbox, java, workloads(scale)[name], Path(scratch))
                results[name] |= _compare(bench, missing, repeats)
                bench.clean(keep_tables=bool(shared))
                if saved:
                    saved.write_text(json.dumps(results, default=asdict, indent=1))
    print(report.table(rows, results))
    if chart:
        chart.write_text(report.chart(rows, results))


def _compare(bench: Bench, contenders: dict, repeats: int) -> dict[str, Measurement]:
    """The contenders take turns, so that a slow spell of the machine hits all of them."""
    bench.fill()
    runs = defaultdict(list)
    for _ in range(repeats):
        for name, run in contenders.items():
            runs[name].append(run(bench))
            click.echo(f"{bench.workload.name}: {name}: {median(runs[name][-1:])}", err=True)
    return {name: median(measured) for name, measured in runs.items()}


if __name__ == "__main__":
    main()
