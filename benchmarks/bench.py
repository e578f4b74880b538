"""One workload in a sandbox, and what a correct run over it must give."""

import shutil
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from airflow_provider_hbase_migrate.cells.digest import Tally
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, ALL_TIME, KeyRange, TimeRange
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.sandbox import Sandbox
from benchmarks.measure import expect
from benchmarks.workloads import Workload
from tests.support.java import Java
from tests.support.jobs import make_run


class Contents(NamedTuple):
    rows: int
    cells: int
    digests: tuple[str, ...]


class Bench:
    def __init__(self, sandbox: Sandbox, java: Java, workload: Workload, scratch: Path) -> None:
        self.sandbox, self.java, self.workload, self.table = sandbox, java, workload, workload.table
        self.scratch = scratch / workload.name
        self.scratch.mkdir()
        self.cluster = make_run(sandbox).cluster("hbase_default")
        self.source = cache(lambda times=ALL_TIME, raw=True: self.contents(self.table, times, raw))
        self.environment = sandbox.environment() | {"AIRFLOW_HOME": str(scratch), "XDG_STATE_HOME": str(scratch)}

    def fill(self) -> None:
        if not self.cluster.find(self.table):
            self.workload.fill(self.cluster)
            self.java.flush(self.table)
            self.java.major_compact(self.table)
        expect("rows in the source", self.source().rows, self.workload.rows)
        if not self.workload.churn:
            expect("cells in the source", self.source().cells, self.workload.rows * len(self.workload.columns))

    def contents(self, table: str, times: TimeRange = ALL_TIME, raw: bool = True) -> Contents:
        def tally(keys: KeyRange) -> Tally:
            tally = Tally()
            for cells in self.cluster.scan(Scan(table, keys, times, raw=raw)):
                tally.add(cells)
            return tally

        with ThreadPoolExecutor(3) as pool:
            tallies = list(pool.map(tally, ALL_KEYS.split(self.workload.splits)))
        return Contents(sum(t.rows for t in tallies), sum(t.cells for t in tallies), tuple(t.digest for t in tallies))

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """A path that does not exist yet."""
        path = self.scratch / uuid.uuid4().hex
        yield path
        shutil.rmtree(path, ignore_errors=True)

    @contextmanager
    def target(self, create: bool = False) -> Iterator[str]:
        """A table that must equal the source at the end of the block."""
        name = f"bench:target_{uuid.uuid4().hex[:8]}"
        if create:
            self.cluster.create_table(self.workload.schema(name), self.workload.splits)
        try:
            yield name
            expect(f"contents of {name}", self.contents(name), self.source())
        finally:
            self.cluster.drop_table(name)

    @property
    def twin(self) -> str:
        """An equal table, to verify against."""
        name = f"{self.table}_twin"
        if not self.cluster.find(name):
            self.cluster.take_snapshot(self.table, "twin")
            self.cluster.clone_snapshot("twin", name)
            self.java.major_compact(name)  # files of its own, as a real copy has
            self.cluster.delete_snapshot("twin")
        return name

    def clean(self, keep_tables: bool) -> None:
        shutil.rmtree(self.scratch)
        for table in () if keep_tables else (self.table, f"{self.table}_twin"):
            self.cluster.drop_table(table)
        self.cluster.close()
