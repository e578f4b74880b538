"""uv run python -m benchmarks: our jobs beside HBase's own tools, on the sandbox."""

import compileall
import json
import os
import re
import tempfile
from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path

import click

from airflow_provider_hbase_migrate.sandbox import Sandbox
from benchmarks import report, throttle
from benchmarks.bench import Bench
from benchmarks.measure import Measurement, median
from benchmarks.suite import ROWS, contenders
from benchmarks.workloads import workloads
from tests.support.java import Java

Runs = dict[str, dict[str, list[Measurement]]]


@click.command()
@click.option("--only", default="", help="Run the rows whose 'workload: job: peer' matches this pattern.")
@click.option("--scale", default=1.0, help="Multiply the workloads' rows.")
@click.option("--repeats", default=3, help="Runs of each contender; the median counts.")
@click.option("--results", "saved", type=Path, help="Keep each run in this JSON file, and count those already in it.")
@click.option("--chart", type=Path, help="Write a chart of the narrow workload to this SVG file.")
def main(only: str, scale: float, repeats: int, saved: Path | None, chart: Path | None) -> None:
    rows = [row for row in ROWS if re.search(only, f"{row.workload}: {row.job}: {row.peer}")]
    runs: Runs = defaultdict(lambda: defaultdict(list))
    for workload, earlier in json.loads(saved.read_bytes()).items() if saved and saved.exists() else ():
        runs[workload] |= {name: [Measurement(**run) for run in each] for name, each in earlier.items()}
    for folder in ("airflow_provider_hbase_migrate", "benchmarks", "tests/support"):
        compileall.compile_dir(Path(__file__).parents[1] / folder, quiet=1)  # as installing does
    shared = os.environ.get("HBASE_MIGRATE_SANDBOX")
    sandbox = Sandbox.attach(shared) if shared else Sandbox(heap="6g")
    with sandbox, Java(sandbox) as java, tempfile.TemporaryDirectory() as scratch:
        for workload in dict.fromkeys(row.workload for row in rows):
            needed, own = contenders([row for row in rows if row.workload == workload]), runs[workload]
            # The contenders take turns, so that a slow spell of the machine hits all of them.
            if not (turns := [name for turn in range(repeats) for name in needed if len(own[name]) <= turn]):
                continue
            bench = Bench(sandbox, java, workloads(scale)[workload], Path(scratch))
            bench.fill()
            for name in turns:
                own[name].append(run := median([needed[name](bench)]))
                click.echo(f"{workload}: {name}: {run}", err=True)
                if saved:
                    saved.write_text(json.dumps(runs, default=asdict, indent=1))
            bench.clean(keep_tables=bool(shared))
        if re.search(only, "throttle"):
            bench = Bench(sandbox, java, replace(workloads()["tiny"], name="throttle", rows=3000), Path(scratch))
            bench.fill()
            print(*throttle.report(bench), sep="\n", end="\n\n")
            bench.clean(keep_tables=False)
    results = {workload: {name: median(each) for name, each in own.items() if each} for workload, own in runs.items()}
    print(report.table(rows, results))
    if chart:
        chart.write_text(report.chart(rows, results))


if __name__ == "__main__":
    main()
