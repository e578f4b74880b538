"""uv run python -m benchmarks.imports: each import, and the MaxCompute export, at two sizes ten times apart."""

import compileall
import json
import os
import re
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import opensearchpy
import psycopg2
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pymongo
import pymysql

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.columns import ValueType
from airflow_provider_hbase_migrate.cells.digest import Tally
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, KeyRange
from airflow_provider_hbase_migrate.cells.types import decode
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.sandbox import Sandbox
from benchmarks.bench import Bench
from benchmarks.measure import Measurement, expect, measure, median
from benchmarks.ours import run_job
from benchmarks.workloads import Workload, number, text, text_keys
from tests.support import databases
from tests.support.java import Java
from tests.support.maxcompute import PROJECT, MaxCompute
from tests.support.tablestore import Tablestore

MOST_ROWS = 2_000_000
# In HBase's order, and of types that every source has.
COLUMNS = {
    "address": ("string", text(60)),
    "city": ("string", text(12)),
    "created": ("long", number(">i8", 10**12)),
    "customer": ("string", text(24)),
    "note": ("string", text(80)),
    "price": ("double", number(">f8", 1000)),
    "quantity": ("long", number(">i8", 50)),
    "sku": ("string", text(24)),
    "updated": ("long", number(">i8", 10**12)),
    "weight": ("double", number(">f8", 100)),
}
TYPED = [f"d:{name}|{kind}" for name, (kind, _) in COLUMNS.items()]
_SQL_TYPES = {"string": "VARCHAR(100)", "long": "BIGINT", "double": "DOUBLE PRECISION"}
_SQL_COLUMNS = ", ".join(["id VARCHAR(20)", *(f"{name} {_SQL_TYPES[kind]}" for name, (kind, _) in COLUMNS.items())])

Results = Iterator[tuple[str, int, Measurement]]


class Imports:
    """Every source holds the first rows of the bench's table, so an import must give those cells again."""

    def __init__(self, bench: Bench, repeats: int) -> None:
        self.bench, self.repeats = bench, repeats
        self._expected = cache(lambda rows: self._contents(bench.table, KeyRange(b"", _key(rows).encode())))

    def parquet(self, sizes: list[int]) -> Results:
        for path in ("API", "bulk load"):
            for rows in sizes:
                with self.bench.folder() as file, self.bench.folder() as staging, self._target(rows) as table:
                    file.mkdir()
                    pyarrow.parquet.write_table(self._data[:rows], file / "rows.parquet", row_group_size=50_000)
                    more = {} if path == "API" else {"staging": staging.as_uri()}
                    layout = {"table": table, "row_key": "id", "columns": TYPED}
                    run, _ = run_job(self.bench.environment, "operator", "load", source=file.as_uri(), **layout | more)
                yield f"Parquet, {path}", rows, run

    def postgresql(self, sizes: list[int], shuffled: bool = False) -> Results:
        with databases.postgres() as server, self.bench.folder() as staging:
            database = psycopg2.connect(host="127.0.0.1", port=server.port, user="postgres")
            contenders = {
                "API": partial(self._sql, server),
                "bulk load": partial(self._sql, server, staging=staging.as_uri()),
                "by a cursor and a happybase batch": partial(self._script, server),
            }
            for rows in sizes:
                with database, database.cursor() as cursor, self._csv(rows, shuffled).open("rb") as file:
                    cursor.execute(f"CREATE UNLOGGED TABLE t{rows} ({_SQL_COLUMNS})")
                    cursor.copy_expert(f"COPY t{rows} FROM STDIN (FORMAT csv, FREEZE)", file)
                turns = [[run(rows) for run in contenders.values()] for _ in range(self.repeats)]
                for name, runs in zip(contenders, zip(*turns, strict=True), strict=True):
                    yield f"PostgreSQL{', shuffled' * shuffled}, {name}", rows, median(runs)

    def shuffled(self, sizes: list[int]) -> Results:
        return self.postgresql(sizes, shuffled=True)

    def mysql(self, sizes: list[int]) -> Results:
        with databases.mysql() as server:
            options = {"user": "root", "database": "test", "local_infile": True, "autocommit": True}
            cursor = pymysql.connect(host="127.0.0.1", port=server.port, **options).cursor()
            cursor.execute("SET GLOBAL local_infile = 1")
            for rows in sizes:
                cursor.execute(f"CREATE TABLE t{rows} ({_SQL_COLUMNS}) ENGINE = MyISAM")
                load = f"LOAD DATA LOCAL INFILE %s INTO TABLE t{rows} FIELDS TERMINATED BY ',' ENCLOSED BY '\"'"
                cursor.execute(load, [str(self._csv(rows))])
                yield "MySQL", rows, self._sql(server, rows)

    def mongodb(self, sizes: list[int]) -> Results:
        with databases.mongodb() as server, pymongo.MongoClient("127.0.0.1", server.port) as client:
            for rows in sizes:
                client.test[f"t{rows}"].insert_many(self._data[:rows].to_pylist())
                source = {"mongo_conn_id": "source", "collection": f"t{rows}"}
                yield "MongoDB", rows, self._import("Mongo", server.connection(), rows, **source)

    def opensearch(self, sizes: list[int]) -> Results:
        with databases.opensearch() as server:
            client = opensearchpy.OpenSearch([{"host": "127.0.0.1", "port": server.port}], timeout=120)
            for rows in sizes:
                client.indices.create(index=f"t{rows}", body={"mappings": {"dynamic": False}})
                documents = ({"_index": f"t{rows}", "_source": row} for row in self._data[:rows].to_pylist())
                opensearchpy.helpers.bulk(client, documents, chunk_size=5000)
                client.indices.refresh(index=f"t{rows}")
                source = {"opensearch_conn_id": "source", "index": f"t{rows}"}
                yield "OpenSearch", rows, self._import("OpenSearch", server.connection(), rows, **source)

    def tablestore(self, sizes: list[int]) -> Results:
        for rows in sizes:
            with Tablestore("t", ("id", "quantity"), self._data[:rows].to_pylist()) as service:
                source = {"tablestore_conn_id": "source", "source_table": "t"}
                yield "Tablestore (stand-in)", rows, self._import("Tablestore", service.connection(), rows, **source)

    def datax(self, sizes: list[int]) -> Results:
        key = {"name": "rowkey", "type": "string"}
        columns = [{"name": f"d:{name}", "type": kind} for name, (kind, _) in COLUMNS.items()]
        reader = {"table": self.bench.table, "mode": "normal", "column": [key, *columns], "endRowkey": "${end}"}
        writer = {"table": "${table}", "mode": "normal", "rowkeyColumn": [key | {"index": 0}]}
        writer["column"] = [column | {"index": index} for index, column in enumerate(columns, 1)]
        content = {
            "reader": {"name": "hbase11xreader", "parameter": reader},
            "writer": {"name": "hbase11xwriter", "parameter": writer},
        }
        file = self.bench.scratch / "job.json"
        file.write_text(json.dumps({"job": {"content": [content], "setting": {"speed": {"channel": 4}}}}))
        arguments = {"job_file": str(file), "reader_conn_id": "hbase_default", "writer_conn_id": "hbase_default"}
        for rows in sizes:
            with self._target(rows) as table:
                run = self._task("DataXJobOperator", "", variables={"end": _key(rows), "table": table}, **arguments)
            yield "DataX job, HBase to HBase", rows, run

    def maxcompute(self, sizes: list[int]) -> Results:
        arguments = {"table": self.bench.table, "columns": TYPED, "maxcompute_conn_id": "source"}
        arguments |= {"mode": "wide", "destination": f"maxcompute://{PROJECT}/orders"}
        for rows in sizes:
            with MaxCompute(keep=False) as service:
                run = self._task("HBaseExportOperator", service.airflow_connection(), end_key=_key(rows), **arguments)
                expect("records received", service.records_received, rows)
            yield "Export to MaxCompute (stand-in)", rows, run

    @cached_property
    def _data(self) -> pa.Table:
        scan = Scan(self.bench.table)
        blocks = [(cells.row, cells.value) for cells in self.bench.cluster.scan(scan)]
        keys, values = map(pa.concat_arrays, zip(*blocks, strict=True))
        firsts = np.arange(0, len(keys), len(COLUMNS))
        fields = {
            name: decode(values.take(firsts + place), ValueType(kind))
            for place, (name, (kind, _)) in enumerate(COLUMNS.items())
        }
        return pa.table({"id": keys.take(firsts).cast(pa.string())} | fields)

    def _csv(self, rows: int, shuffled: bool = False) -> Path:
        file = self.bench.scratch / "rows.csv"
        data = self._data.take(np.random.default_rng(0).permutation(rows)) if shuffled else self._data[:rows]
        pyarrow.csv.write_csv(data, file, pyarrow.csv.WriteOptions(include_header=False))
        return file

    def _sql(self, server: databases.Server, rows: int, **more: Any) -> Measurement:
        query = {"sql_conn_id": "source", "sql": f"SELECT * FROM t{rows}"}
        return self._import("Sql", server.connection(), rows, **query | more)

    def _script(self, server: databases.Server, rows: int) -> Measurement:
        with self._target(rows) as table:
            ends = [server.port, f"SELECT * FROM t{rows}", self.bench.sandbox.thrift_port, table]
            return measure([sys.executable, "-m", "benchmarks.happybase_import", *map(str, ends), *TYPED], {})

    def _import(self, source: str, connection: str, rows: int, **arguments: Any) -> Measurement:
        with self._target(rows) as table:
            layout = {"table": table, "row_key": "id", "columns": TYPED}
            return self._task(f"{source}ToHBaseOperator", connection, **layout | arguments)

    def _task(self, operator: str, connection: str, **arguments: Any) -> Measurement:
        command = [sys.executable, "-m", "benchmarks.task", operator, json.dumps(arguments)]
        run = measure(command, self.bench.environment | {"AIRFLOW_CONN_SOURCE": connection})
        return replace(run, job_seconds=json.loads(run.text.splitlines()[-1])["seconds"])

    @contextmanager
    def _target(self, rows: int) -> Iterator[str]:
        name, workload = f"bench:target_{uuid.uuid4().hex[:8]}", replace(self.bench.workload, rows=rows)
        self.bench.cluster.create_table(workload.schema(name), workload.splits)
        try:
            yield name
            expect(f"rows, cells and digest of {name}", self._contents(name), self._expected(rows))
            expect("rows in the source", self._expected(rows)[0], rows)
        finally:
            self.bench.cluster.drop_table(name)

    def _contents(self, table: str, keys: KeyRange = ALL_KEYS) -> tuple[int, int, str]:
        """Without the timestamps, which an import chooses."""
        tally = Tally()
        for cells in self.bench.cluster.scan(Scan(table, keys)):
            tally.add(Cells.from_columns(cells.row, cells.family, cells.qualifier, 0, cells.type, cells.value))
        return tally.rows, tally.cells, tally.digest


def _key(row: int) -> str:
    return text_keys(np.array([row]))[0].as_py().decode()


# Each with the share of `MOST_ROWS` that is its larger size. The slow sources get fewer.
SHARES = {
    Imports.parquet: 1,
    Imports.postgresql: 1,
    Imports.shuffled: 1,
    Imports.mysql: 0.5,
    Imports.mongodb: 0.5,
    Imports.opensearch: 0.1,
    Imports.tablestore: 0.01,
    Imports.datax: 1,
    Imports.maxcompute: 1,
}


@click.command()
@click.option("--only", default="", help=f"A regular expression for: {', '.join(each.__name__ for each in SHARES)}.")
@click.option("--scale", default=1.0, help="Multiply the rows.")
@click.option("--repeats", default=3, help="Turns of the PostgreSQL imports and their peer; the median counts.")
def main(only: str, scale: float, repeats: int) -> None:
    smaller = {
        source: max(int(MOST_ROWS * share * scale) // 10, 10)
        for source, share in SHARES.items()
        if re.search(only, source.__name__, re.IGNORECASE)
    }
    if not smaller:
        raise click.BadParameter("it matches no source", param_hint="--only")
    for folder in ("airflow_provider_hbase_migrate", "benchmarks", "tests/support"):
        compileall.compile_dir(Path(__file__).parents[1] / folder, quiet=1)  # as installing does
    shared = os.environ.get("HBASE_MIGRATE_SANDBOX")
    sandbox = Sandbox.attach(shared) if shared else Sandbox(heap="4g")
    with sandbox, Java(sandbox) as java, tempfile.TemporaryDirectory() as scratch:
        bench = Bench(sandbox, java, Workload("imports", 10 * max(smaller.values()), COLUMNS), Path(scratch))
        try:
            bench.fill()
            imports = Imports(bench, repeats)
            click.echo("\n| Job | Rows | Seconds | Without start-up | Rows a second | CPU | Servers' CPU | Peak MiB |")
            click.echo("|---" + "|--:" * 7 + "|")
            for source, small in smaller.items():
                for name, rows, run in source(imports, [small, 10 * small]):
                    job = f"{run.job_seconds:.1f}" if run.job_seconds else ""
                    figures = f"{run.seconds:.1f} | {job} | {rows / run.seconds:,.0f}"
                    costs = f"{run.cpu_seconds:.1f} | {run.server_cpu_seconds:.1f} | {run.peak_mib:.0f}"
                    click.echo(f"| {name} | {rows:,} | {figures} | {costs} |")
        finally:
            bench.clean(keep_tables=bool(shared))


if __name__ == "__main__":
    main()
