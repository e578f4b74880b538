"""The cluster that a job fills: its tables, its preflight, and the way in."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from xxhash import xxh3_64_hexdigest

from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, KeyRange
from airflow_provider_hbase_migrate.errors import ConflictError
from airflow_provider_hbase_migrate.hbase.scan import ALL_VERSIONS, Scan
from airflow_provider_hbase_migrate.hbase.schema import Table, split_name, table_name
from airflow_provider_hbase_migrate.jobs.checkpoints import now_ms
from airflow_provider_hbase_migrate.jobs.job import Piece, Sink
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.spec import Report
from airflow_provider_hbase_migrate.jobs.writing.preflight import Volume, preflight
from airflow_provider_hbase_migrate.jobs.writing.readback import shown
from airflow_provider_hbase_migrate.jobs.writing.schemas import differing_settings, portable, thin
from airflow_provider_hbase_migrate.jobs.writing.spec import WriteSpec
from airflow_provider_hbase_migrate.jobs.writing.writer import Writer
from airflow_provider_hbase_migrate.model import Model

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.writing.bulk import Staging

log = logging.getLogger(__name__)


class Creation(Model):
    created: bool
    lost_settings: tuple[str, ...] = ()
    """Where the table differs from the one that was asked for."""


class Target:
    """One for each job, however many tables it writes. A `Table` given to it bears the target table's name."""

    def __init__(self, run: Run, conn_id: str, spec: WriteSpec) -> None:
        self.writer = Writer(run, conn_id, spec)
        self.cluster = self.writer.cluster
        self.path = "bulk" if spec.staging and self.cluster.abilities.bulk_load else "api"
        if spec.staging and self.path == "bulk":
            self._folder = run.folder(spec.staging, spec.staging_conn_id or spec.storage_conn_id)
        self._run, self._spec = run, spec
        self._schemas: dict[str, Table] = {}
        self._stagings: dict[str, Staging] = {}

    def preflight(self, tables: Sequence[Table], volume: Volume) -> Report:
        """Changes nothing. `volume` is that of all tables together."""
        log.info("Writing %s", self._why())
        report = preflight(volume, self._spec, self.writer.limits, self.path)
        for table in tables:
            if existing := self.cluster.find(table.name):
                for family in table.families:
                    existing.family(family.name)
        if self.path == "bulk":
            self._folder.check()
        return {"path": self.path} | report

    def create(self, table: Table, splits: Sequence[bytes] = (), marks: Mapping[str, str] | None = None) -> Creation:
        """Create the namespace and table, unless it exists. `marks` are attributes that begin with `OWN_PREFIX`."""
        wanted, lost = portable(table)
        kept = thin(splits, self.cluster.abilities.max_regions)
        created = self.cluster.find(table.name) is None
        if created:
            try:
                marked = wanted.model_copy(update={"attributes": wanted.attributes | dict(marks or {})})
                self.cluster.create_table(marked, kept)
            except ConflictError:  # another task was quicker
                created = False
        actual = self._schemas[table.name] = self.cluster.describe(table.name)
        lost = [*lost, *self._lost_splits(table.name, splits, kept)] if created else []
        lost += differing_settings(wanted, actual)
        log.info("Created table %s." if created else "Table %s exists, and keeps its settings.", table.name)
        for line in lost:
            log.warning("Not carried over: %s.", line)
        return Creation(created=created, lost_settings=tuple(lost))

    def rehearse(self, table: Table) -> None:
        """Prove on a scratch table that `table` can be created and filled this way. A retry drops one that is left."""
        name = table_name(f"{split_name(table.name)[0]}:hbase_migrate_trial_{xxh3_64_hexdigest(table.name.encode())}")
        log.info("Trying the settings of %s, and the way in, on the scratch table %s.", table.name, name)
        self.cluster.drop_table(name)
        with ExitStack() as afterwards:
            afterwards.callback(self.cluster.drop_table, name)
            self.cluster.create_table(portable(table)[0].model_copy(update={"name": name}))
            afterwards.callback(self.clean, name)
            sink = self.sink(name)
            sink.write(Cells.from_tuples([(b"trial", table.families[0].name, b"", now_ms(), CellType.Put, b"")]))
            sink.finish(Piece(source=name, keys=ALL_KEYS, rows=1, cells=1, bytes=0, digest=""))

    def holds_data(self, table: str, keys: KeyRange = ALL_KEYS) -> bool:
        if self.cluster.find(table) is None:
            return False
        with closing(self.cluster.scan(Scan(table, keys, versions=1, keys_only=True, limit=1))) as blocks:
            return any(blocks)

    def sink(self, table: str) -> Sink:
        """For cells in HBase's order."""
        return self.staging(table).sink() if self.path == "bulk" else self.writer.sink(table)

    def portions(self, blocks: Iterable[Cells]) -> Iterator[Cells]:
        """For a job's `read`."""
        return iter(blocks) if self.path == "bulk" else self.writer.portions(blocks)

    def clean(self, table: str) -> None:
        """Remove what this run left in staging. For `commit` and `discard`."""
        if self.path == "bulk" and self.cluster.find(table):
            self.staging(table).clean()

    def hidden(self, table: str, written: Cells) -> Cells:
        """Those of the puts that cannot be read back. If there are any, raise `readback.hidden_error`."""
        puts = written.filter(written.type == CellType.Put)
        scan = Scan(table, versions=ALL_VERSIONS if self.cluster.abilities.versions else 1)
        return puts.filter(~shown(self.cluster, scan, puts))

    def schema(self, table: str) -> Table:
        if table not in self._schemas:
            self._schemas[table] = self.cluster.describe(table)
        return self._schemas[table]

    def staging(self, table: str) -> "Staging":
        from airflow_provider_hbase_migrate.jobs.writing.bulk import Staging

        if table not in self._stagings:
            self._stagings.setdefault(table, Staging(self._folder, self._run.key, self.cluster, self.schema(table)))
        return self._stagings[table]

    def _why(self) -> str:
        if self.path == "bulk":
            return "by bulk load, since staging is given and the target can load HFiles. Write limits do not apply."
        if self._spec.staging:
            return f"through the API, since connection '{self.cluster.endpoint.conn_id}' cannot bulk load."
        return "through the API, since no staging location is given."

    def _lost_splits(self, table: str, splits: Sequence[bytes], kept: Sequence[bytes]) -> list[str]:
        wanted = len(thin(splits, None)) + 1
        # A serverless endpoint hides its regions.
        made = len(kept) + 1 if self.cluster.endpoint.serverless else len(self.cluster.regions(table))
        return [f"{table}: its splits make {made} regions, not {wanted}"] if made < wanted else []
