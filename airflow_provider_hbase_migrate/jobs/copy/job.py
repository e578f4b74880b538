"""Copies a selection of a table into another."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import TimeRange, time_text
from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.errors import LossError
from airflow_provider_hbase_migrate.hbase.schema import Table
from airflow_provider_hbase_migrate.jobs.checkpoints import Checkpoints, now_ms
from airflow_provider_hbase_migrate.jobs.copy.selection import Selection
from airflow_provider_hbase_migrate.jobs.copy.sizing import measure
from airflow_provider_hbase_migrate.jobs.copy.spec import CopySpec
from airflow_provider_hbase_migrate.jobs.job import Details, Job, Part, Piece, Sink
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.spec import Report
from airflow_provider_hbase_migrate.jobs.throttle import ReadLimit
from airflow_provider_hbase_migrate.jobs.verify.comparison import Comparison, Findings
from airflow_provider_hbase_migrate.jobs.writing.batches import Size
from airflow_provider_hbase_migrate.jobs.writing.preflight import Volume
from airflow_provider_hbase_migrate.jobs.writing.readback import hidden_error
from airflow_provider_hbase_migrate.jobs.writing.schemas import retention, unseen
from airflow_provider_hbase_migrate.jobs.writing.target import Target

log = logging.getLogger(__name__)


class CopyJob(Job[CopySpec]):
    def __init__(self, spec: CopySpec, run: Run) -> None:
        super().__init__(spec, run)
        self._selection = Selection(run.cluster(spec.source_conn_id), spec)
        self._target = Target(run, spec.target_conn_id, spec)
        self._limit = ReadLimit(spec, run)
        self._preflight: Report = {}
        self._volume = Volume()

    def preflight(self) -> Report:
        spec, selection, target = self.spec, self._selection, self._target
        selection.check(target.cluster, "A copy", selection.has_markers)
        for line in unseen(selection.source.cluster, spec.table):
            log.warning("Not carried over: %s.", line)
        if spec.timestamp is not None:
            self._check_not_expired(spec.timestamp, target.cluster.find(spec.target) or selection.schema)
        throttled = target.path == "api" and target.writer.limits != Size()
        self._volume = self._counted_earlier() or measure(selection, spec, self._limit, throttled)
        self._preflight = target.preflight([selection.schema], self._volume)
        return {"table": spec.table, "target_table": spec.target} | self._preflight

    def prepare(self, plan_id: str) -> tuple[Sequence[Part], Details]:
        source = self._selection.source
        starts = [region.keys.start for region in source.cluster.regions(self.spec.table)]
        creation = self._target.create(self._selection.schema, [start for start in starts if start in self.spec.keys])
        state = creation.model_dump() | {"read_back": not creation.created or self._may_hide()}
        return source.parts(self.run.shards), state | {"volume": asdict(self._volume)}

    def can_resume(self, pieces: Sequence[Piece]) -> bool:
        """Not if the target was dropped or emptied between the attempts."""
        written = [piece.keys for piece in pieces if piece.cells]
        if written and not self._selection.has_markers:
            return self._target.holds_data(self.spec.target, written[0])
        return self._target.cluster.find(self.spec.target) is not None

    def read(self, part: Part) -> Iterator[Cells]:
        return self._target.portions(self._selection.history(part.keys))

    def sink(self, part: Part, name: str) -> Sink:
        sink, cluster = self._target.sink(self.spec.target), self._target.cluster
        if not self.plan.state["read_back"]:
            return sink
        # Without an end, so that the scan meets the newer versions and markers that would hide a cell.
        times = TimeRange(self.spec.window.times.start if cluster.abilities.time_ranges else 0)
        scan = self._selection.target_scan(cluster, times)
        writer = self._target.writer
        return _ReadBack(sink, Comparison(self._selection, cluster, scan, self._limit, writer, ignore_extra=True))

    def commit(self, pieces: Sequence[Piece]) -> Report:
        spec, findings = self.spec, Findings.of(pieces)
        self._target.clean(spec.target)
        self._selection.source.check_after_reading(sum(piece.cells for piece in pieces))
        if hidden := findings.counts["hidden"] + findings.counts["superseded"]:
            error = hidden_error(spec.target, hidden, findings.sample("hidden", "superseded")[:3])
            if not spec.accept_loss:
                raise error
            log.warning("%s", error)
        return {
            "table": spec.table,
            "target_table": spec.target,
            "path": self._target.path,
            "created": self.plan.state["created"],
            "lost_settings": self.plan.state["lost_settings"] + unseen(self._selection.source.cluster, spec.table),
            "hidden": hidden,
            "started_at": time_text(min(self.plan.began, spec.window.times.end)),
        } | self._preflight

    def discard(self, pieces: Sequence[Piece]) -> None:
        self._target.clean(self.spec.target)

    def _counted_earlier(self) -> Volume | None:
        """Counting against a quota reads the whole selection, which a retry must not do again."""
        plan = Checkpoints(self).load_plan() if self.spec.storage_quota else None
        return Volume(**plan.state["volume"]) if plan and plan.state["volume"]["exact"] else None

    def _may_hide(self) -> bool:
        """Whether a table that we just created could hide a cell that the source shows."""
        actual = self._target.schema(self.spec.target)
        restamped = self.spec.timestamp is not None
        return any(
            retention(family) != retention(actual.family(name))
            or (restamped and family.ttl_seconds)
            # There a marker masks what was written before it, and a scan does not tell what that was.
            or (self._selection.has_markers and family.attributes.get("NEW_VERSION_BEHAVIOR", "").lower() == "true")
            for family, name in self._selection.routes
        )

    def _check_not_expired(self, timestamp: int, table: Table) -> None:
        for family in (table.family(name) for _, name in self._selection.routes):
            expired = family.ttl_seconds and timestamp < now_ms() - 1000 * family.ttl_seconds
            if expired and not family.min_versions and not self.spec.accept_loss:
                raise LossError(
                    f"Cells with the fixed timestamp {timestamp} ({time_text(timestamp)}) would expire at once: family "
                    f"'{escape(family.name)}' of {table.name} has a TTL of {family.ttl_seconds:,} s. Stamp them later."
                )


class _ReadBack(Sink):
    """Checks each piece once it is written.

    A cell that the target lacks may merely have reached the source after the piece was read. So it is written
    now, and counts as hidden only if the target still lacks it while the source still shows it.
    """

    def __init__(self, sink: Sink, comparison: Comparison) -> None:
        self._sink, self._comparison = sink, comparison

    def write(self, cells: Cells) -> None:
        self._sink.write(cells)

    @property
    def full(self) -> bool:
        return self._sink.full

    def finish(self, piece: Piece) -> Details:
        details = self._sink.finish(piece)
        if not piece.cells or self._comparison.matches(piece):
            return details
        findings = self._comparison.examine(piece.keys)
        findings.forget("missing", "differing")
        return details | findings.details()

    def abort(self) -> None:
        self._sink.abort()
