"""Writes the cells of an origin, which come in no order, through the one writer."""

import contextvars
import logging
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import cached_property, partial

from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.memory import release_buffers
from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME
from airflow_provider_hbase_migrate.errors import LossError
from airflow_provider_hbase_migrate.hbase.schema import Table
from airflow_provider_hbase_migrate.jobs.job import Details, Job, Part, Piece, Sink
from airflow_provider_hbase_migrate.jobs.load.origin import Origin, Survey
from airflow_provider_hbase_migrate.jobs.load.prefetch import prefetched
from airflow_provider_hbase_migrate.jobs.load.readable import may_hold_markers, unreadable
from airflow_provider_hbase_migrate.jobs.load.sinks import Spread, WholePart
from airflow_provider_hbase_migrate.jobs.load.sorting import Sorting
from airflow_provider_hbase_migrate.jobs.load.spec import ImportSpec
from airflow_provider_hbase_migrate.jobs.load.stamping import UNSTAMPED, Clock, Stamping, unwritten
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
        self._channels, self._clock, self._resumed = spec.channels, Clock(), False
        self._context = contextvars.copy_context()  # users' sources may ask Airflow for the task's context
        if self._target.path == "bulk":  # sorting one part keeps two cores busy, and takes some 250 MiB
            self.spec = spec.model_copy(update={"channels": 1})

    def preflight(self) -> Report:
        if not self.spec.create_table:
            self._target.cluster.describe(self.spec.table)
        if self._survey.last_marker >= 0:
            self._target.cluster.require("write_markers", "This load")
        if self._in_turn:  # the runner then takes one part at a time, and its writes share the channels
            self.spec = self.spec.model_copy(update={"channels": 1})
        return {"table": self.spec.table} | self._target.preflight([self._table], self._survey.volume)

    def prepare(self, plan_id: str) -> tuple[Sequence[Part], Details]:
        missing = bool(self._survey.families) and not self._target.cluster.find(self.spec.table)
        created = missing and self._target.create(self._table, self.spec.splits).created
        # The runner begins with the largest part, and keeps the order of equals.
        parts = [part.model_copy(update={"size": 0}) if self._in_turn else part for part in self._survey.parts]
        checked = bool(self._survey.families) and not created and not self._by_clock
        blank = not (checked and may_hold_markers(self._target.cluster, self.spec.table))
        return parts, {"created": created, "blank": blank, "fingerprint": self._survey.fingerprint}

    def can_resume(self, pieces: Sequence[Piece]) -> bool:
        """Not if the files have changed, or the table was dropped or emptied."""
        if self.plan.state["fingerprint"] != self._survey.fingerprint or not self._target.cluster.find(self.spec.table):
            return False
        self._resumed = not any(piece.cells for piece in pieces) or self._target.holds_data(self.spec.table)
        return self._resumed

    def read(self, part: Part) -> Iterator[Cells]:
        release_buffers()  # each part has threads of its own
        outcome = self._outcome(part)
        with closing(self._blocks(part, outcome)) as blocks:
            yield from self._target.portions(self._checked(cells, outcome) for cells in blocks if cells)

    def sink(self, part: Part, name: str) -> Sink:
        return WholePart(self._way_in(), self._outcome(part), self._survey.markers_last and not self._by_clock)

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

    @property
    def _by_clock(self) -> bool:
        return self.spec.version is None and not self._survey.own_timestamps

    @property
    def _in_turn(self) -> bool:
        return self._by_clock and self._survey.later_parts_win and len(self._survey.parts) > 1

    @property
    def _table(self) -> Table:
        return Table(name=self.spec.table, families=tuple(self._survey.families))

    def _outcome(self, part: Part) -> Details:
        return self._outcomes.setdefault(part.source, {"unreadable_cells": 0, "held_markers": 0})

    def _blocks(self, part: Part, outcome: Details) -> Generator[Cells, None, None]:
        timestamp = UNSTAMPED if self.spec.version is None else self.spec.version
        read = partial(self._origin.cells, part, timestamp, outcome)
        ahead = self._origin.read_ahead or self._in_turn or self._target.path == "bulk"
        yield from prefetched(read, self.run.stop, self._context.copy()) if ahead else read()

    def _way_in(self) -> Sink:
        target, table = self._target, self._target.schema(self.spec.table)
        if target.path == "bulk":
            families = [family.name for family in table.families]
            clock = self._clock if self._by_clock else None
            return Sorting(target.staging(table.name).sink(), families, self.run.stop, clock)
        sink = target.writer.sink(table.name, ordered=False)
        if (channels := self._channels // min(self.spec.channels, len(self.plan.parts))) > 1:
            sink = Spread(sink, partial(target.writer.write, table.name), channels)
        if not self._by_clock:
            return sink
        repeats = self._resumed and any(table.family(family.name).versions > 1 for family in self._survey.families)
        needed = partial(unwritten, target.cluster, table.name, self.plan.began) if repeats else None
        return Stamping(sink, self._clock, needed)

    def _checked(self, cells: Cells, outcome: Details) -> Cells:
        if self._by_clock:
            return cells
        table = self._target.schema(self.spec.table)
        own_markers = END_OF_TIME if self.plan.state.get("blank") else self._survey.last_marker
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
        sink = self._way_in()
        try:
            with closing(self._blocks(part, {})) as blocks:
                for cells in blocks:
                    if markers := cells.filter(cells.type != CellType.Put):
                        sink.write(markers)
            sink.finish(piece)
        except BaseException:
            sink.abort()
            raise
