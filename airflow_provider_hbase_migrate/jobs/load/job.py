"""Writes the cells of an origin, which come in no order, through the one writer."""

import contextvars
import logging
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import cached_property, partial
from itertools import accumulate, repeat

from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME
from airflow_provider_hbase_migrate.errors import LossError
from airflow_provider_hbase_migrate.hbase.schema import Table
from airflow_provider_hbase_migrate.jobs.checkpoints import now_ms
from airflow_provider_hbase_migrate.jobs.job import Details, Job, Part, Piece, Sink
from airflow_provider_hbase_migrate.jobs.load.origin import Origin, Stamp, Survey
from airflow_provider_hbase_migrate.jobs.load.prefetch import prefetched
from airflow_provider_hbase_migrate.jobs.load.readable import unreadable
from airflow_provider_hbase_migrate.jobs.load.sinks import Spread, WholePart
from airflow_provider_hbase_migrate.jobs.load.spec import ImportSpec
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.spec import Report
from airflow_provider_hbase_migrate.jobs.writing.readback import describe
from airflow_provider_hbase_migrate.jobs.writing.target import Target

log = logging.getLogger(__name__)


class LoadJob(Job[ImportSpec]):
    def __init__(self, spec: ImportSpec, run: Run, origin: Origin) -> None:
        super().__init__(spec, run)
        self._origin = origin
        self._target = Target(run, spec.hbase_conn_id, spec)
        self._outcomes: dict[str, Details] = {}
        self._context = contextvars.copy_context()  # users' sources may ask Airflow for the task's context

    def preflight(self) -> Report:
        if not self.spec.create_table:
            self._target.cluster.describe(self.spec.table)
        if self._survey.last_marker >= 0:
            self._target.cluster.require("write_markers", "This load")
        return {"table": self.spec.table} | self._target.preflight([self._table], self._survey.volume)

    def prepare(self, plan_id: str) -> tuple[Sequence[Part], Details]:
        missing = bool(self._survey.families) and not self._target.cluster.find(self.spec.table)
        created = missing and self._target.create(self._table, self.spec.splits).created
        return self._survey.parts, {"created": created, "fingerprint": self._survey.fingerprint}

    def can_resume(self, pieces: Sequence[Piece]) -> bool:
        """Not if the files have changed, or the table was dropped or emptied."""
        if self.plan.state["fingerprint"] != self._survey.fingerprint or not self._target.cluster.find(self.spec.table):
            return False
        return not any(piece.cells for piece in pieces) or self._target.holds_data(self.spec.table)

    def read(self, part: Part) -> Iterator[Cells]:
        outcome = self._outcome(part)
        with closing(self._blocks(part, outcome)) as blocks:
            yield from self._target.portions(self._checked(cells, outcome) for cells in blocks if cells)

    def sink(self, part: Part, name: str) -> Sink:
        sink = self._target.sink(self.spec.table, ordered=False)
        if self._target.path == "api" and (channels := self.spec.channels // len(self.plan.parts)) > 1:
            sink = Spread(sink, partial(self._target.writer.write, self.spec.table), channels)
        return WholePart(sink, self._outcome(part), self._survey.markers_last)

    def commit(self, pieces: Sequence[Piece]) -> Report:
        for part, piece in zip(self.plan.parts, pieces, strict=True):
            if piece.details["held_markers"]:
                self._write_markers(part, piece)
        self._target.clean(self.spec.table)
        report = {"table": self.spec.table, "path": self._target.path, "created": self.plan.state["created"]}
        for count in ("source_rows", "rows_without_cells", "unreadable_cells"):
            report[count] = sum(piece.details.get(count, 0) for piece in pieces)
        report["absent_columns"] = sorted(
            {name for piece in pieces for name in piece.details.get("absent_columns", ())}
        )
        if report["absent_columns"]:
            log.warning("No row had a field for %s. Is its name spelt right?", ", ".join(report["absent_columns"]))
        return report

    def discard(self, pieces: Sequence[Piece]) -> None:
        self._target.clean(self.spec.table)

    @cached_property
    def _survey(self) -> Survey:
        return self._origin.survey()

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {part.source: number for number, part in enumerate(self.plan.parts)}

    @property
    def _table(self) -> Table:
        return Table(name=self.spec.table, families=tuple(self._survey.families))

    def _outcome(self, part: Part) -> Details:
        return self._outcomes.setdefault(part.source, {"unreadable_cells": 0, "held_markers": 0})

    def _blocks(self, part: Part, outcome: Details) -> Generator[Cells, None, None]:
        stamp = self._stamp(part)
        read = partial(self._origin.cells, part, stamp, outcome)
        yield from prefetched(read, self.run.stop, self._context.copy()) if self._origin.read_ahead else read()

    def _stamp(self, part: Part) -> Stamp:
        version = self.spec.version
        if version == "clock":
            return accumulate(iter(now_ms, None), lambda last, now: max(last + 1, now)).__next__
        # The same on a retry, which so adds no versions; and later for a later file, which so wins a repeated key.
        return repeat(self.plan.began + self._numbers[part.source] if version is None else version).__next__

    def _checked(self, cells: Cells, outcome: Details) -> Cells:
        if not (self._survey.own_timestamps or isinstance(self.spec.version, int)):
            return cells
        table = self._target.schema(self.spec.table)
        own_markers = END_OF_TIME if self.plan.state["created"] else self._survey.last_marker
        lost = unreadable(self._target.cluster, table, cells, own_markers)
        if lost and not self.spec.accept_loss:
            raise LossError(
                f"Cells such as {describe(lost, 1)[0]} could not be read from {table.name} once written: their "
                "timestamps are past its TTL, or before one of its delete markers. Load into a new table, "
                "use later timestamps, or set accept_loss=True."
            )
        outcome["unreadable_cells"] += len(lost)
        return cells

    def _write_markers(self, part: Part, piece: Piece) -> None:
        sink = self._target.sink(self.spec.table, ordered=False)
        try:
            with closing(self._blocks(part, {})) as blocks:
                for cells in blocks:
                    if markers := cells.filter(cells.type != CellType.Put):
                        sink.write(markers)
            sink.finish(piece)
        except BaseException:
            sink.abort()
            raise
