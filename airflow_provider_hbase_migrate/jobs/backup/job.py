"""Reads tables into the Parquet files of one record, and writes its manifest last."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import TimeRange, time_text
from airflow_provider_hbase_migrate.cells.text import Key
from airflow_provider_hbase_migrate.errors import LossError, MigrateError, TransientError
from airflow_provider_hbase_migrate.hbase.schema import Table
from airflow_provider_hbase_migrate.jobs.backup.attempts import Attempt, Attempts
from airflow_provider_hbase_migrate.jobs.backup.catalog import Catalog, id_time, named_folders
from airflow_provider_hbase_migrate.jobs.backup.files import CellFile
from airflow_provider_hbase_migrate.jobs.backup.records import Record, TableRecord, table_folder
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupSpec
from airflow_provider_hbase_migrate.jobs.checkpoints import Checkpoints, now_ms
from airflow_provider_hbase_migrate.jobs.job import Details, Job, Part, Piece, Sink
from airflow_provider_hbase_migrate.jobs.run import Run, Store
from airflow_provider_hbase_migrate.jobs.source import Source
from airflow_provider_hbase_migrate.jobs.spec import Report
from airflow_provider_hbase_migrate.jobs.writing.schemas import unseen
from airflow_provider_hbase_migrate.model import Model
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage.documents import MANIFEST, Range, data_file_prefix
from airflow_provider_hbase_migrate.storage.windows import window_text

log = logging.getLogger(__name__)

_NOTE_SECONDS = 60
_ABANDON_SECONDS = 30
_MOST_GAPS_REPORTED = 50


class _Shape(Model):
    table: Table
    splits: tuple[Key, ...]


class _State(Model):
    attempt: Attempt
    shapes: tuple[_Shape, ...] = ()
    """Empty if the record is finished already."""
    frozen_at: int | None = None


class BackupJob(Job[BackupSpec]):
    def __init__(self, spec: BackupSpec, run: Run) -> None:
        super().__init__(spec, run)
        self._cluster = run.cluster(spec.hbase_conn_id)
        self._location = run.folder(spec.location, spec.storage_conn_id)
        self._catalog = Catalog(self._location, spec.plan_id)
        self._attempts = Attempts(self._catalog, self._cluster)
        self._sources = {table: Source(self._cluster, table, spec) for table in spec.tables}
        self._noted = time.monotonic()

    def preflight(self) -> Report:
        for source in self._sources.values():
            source.check()
            source.check_history("A backup")
            for line in unseen(self._cluster, source.table):
                log.warning("Not backed up: %s.", line)
        if self.spec.snapshot:
            self._cluster.require("snapshots", "A backup with snapshot=True")
        self._catalog.folder.check()
        if not self.spec.dry_run:
            return {}
        sizes = {table: source.size() for table, source in self._sources.items()}
        return {"plan_id": self.spec.plan_id, "tables": list(sizes), "estimated_bytes": sizes}

    def prepare(self, plan_id: str) -> tuple[Sequence[Part], Details]:
        record_id = self._record_id()
        earlier = self._catalog.find(record_id)
        # Reading the tables again would put today's state in place of the one that was backed up.
        keep = earlier is not None and earlier.is_full and self._has_its_files(earlier)
        attempt = Attempt(
            id=plan_id,
            record_id=record_id,
            replaces=earlier.attempt if earlier else None,
            cluster=self._cluster.identity(),
            cloned=self.spec.tables if self.spec.snapshot and not keep else (),
        )
        frozen_at = self._attempts.begin(attempt)
        if keep:
            log.info("This run has made the full record %s already. It is kept as it is.", record_id)
            return [], _State(attempt=attempt).model_dump(mode="json")
        parts = [part for source in self._sources.values() for part in source.parts(self.run.shards)]
        shapes = tuple(map(_shape, self._sources.values()))
        return parts, _State(attempt=attempt, shapes=shapes, frozen_at=frozen_at).model_dump(mode="json")

    def read(self, part: Part) -> Iterator[Cells]:
        attempt, source = self._attempt, self._sources[part.source]
        if attempt.cloned:
            source = Source(self._cluster, attempt.clone(part.source), self.spec)
        for cells in source.history(part.keys):
            self._note_progress()
            yield cells

    def sink(self, part: Part, name: str) -> Sink:
        folder = table_folder(self._catalog.folder, self._attempt.record_id, part.source)
        return _FileSink(CellFile(folder, f"{data_file_prefix(self.plan.id)}{name}.parquet"), self._note_progress)

    def commit(self, pieces: Sequence[Piece]) -> Report:
        attempt = self._attempt
        record = self._catalog.find(attempt.record_id)
        if record is None or (self._state.shapes and record.attempt != attempt.id):
            earlier, record = record, self._record(pieces)
            for entry in record.tables:
                self._sources[entry.table.name].check_after_reading(entry.cells)
            if earlier and not earlier.is_full:
                self._check_not_poorer(earlier, record)
            if not self._has_its_files(record):
                raise TransientError(f"Files of record {record.record_id} were deleted meanwhile. A retry starts over.")
            self._catalog.folder.child(record.record_id).write(MANIFEST, record.dump())
        self._attempts.end(attempt)
        report = {"plan_id": self.spec.plan_id, "location": self._location.uri} | record.summary()
        return report if record.is_full else report | {"missing_windows": self._missing_windows(record)}

    def checkpoint_store(self) -> Store | None:
        return super().checkpoint_store() if self.spec.checkpoint else self._attempts.workspace.checkpoints

    def can_resume(self, pieces: Sequence[Piece]) -> bool:
        attempt = self._attempt
        if (record := self._catalog.find(attempt.record_id)) and record.attempt == attempt.id:
            return True
        present = {path.rpartition("/")[2] for path in self._catalog.folder.list(f"{attempt.record_id}/")}
        written = {piece.details["file"]["name"] for piece in pieces if piece.details["file"]}
        return written <= present and self._attempts.is_intact(attempt)

    def discard(self, pieces: Sequence[Piece]) -> None:
        self._attempts.end(self._attempt)

    def abandon(self) -> None:
        for attempt, _ in self._attempts.workspace.notes():
            if attempt.record_id.endswith(self._suffix):
                self._attempts.abandon(attempt)

    @property
    def _attempt(self) -> Attempt:
        return Attempt.model_validate(self.plan.state["attempt"])

    @property
    def _state(self) -> _State:
        return _State.model_validate(self.plan.state)

    @cached_property
    def _suffix(self) -> str:
        return f"-{Checkpoints(self).key[:12]}"

    def _record_id(self) -> str:
        """It ends in a hash of the run and its settings, by which a retry finds it again."""
        noted = [attempt.record_id for attempt, _ in self._attempts.workspace.notes()]
        known = [name for name in (*named_folders(self._catalog.folder), *noted) if name.endswith(self._suffix)]
        return known[0] if known else id_time(now_ms()) + self._suffix

    def _has_its_files(self, record: Record) -> bool:
        return not any(self._catalog.stored(record, table).problems(checksums=False) for table in record.table_names)

    def _note_progress(self) -> None:
        if time.monotonic() - self._noted > _NOTE_SECONDS:
            self._noted = time.monotonic()
            self._attempts.workspace.keep(self._attempt)

    def _record(self, pieces: Sequence[Piece]) -> Record:
        state = self._state
        return Record(
            plan_id=self.spec.plan_id,
            record_id=state.attempt.record_id,
            attempt=state.attempt.id,
            conn_id=self.spec.hbase_conn_id,
            cluster=state.attempt.cluster,
            window=self.spec.window.times,
            keys=self.spec.keys,
            families=self.spec.families,
            began=self.plan.began,
            ended=state.frozen_at or now_ms(),
            snapshot=self.spec.snapshot,
            tags=self._cluster.abilities.tags,
            tables=tuple(_table_record(shape, pieces) for shape in state.shapes),
        )

    def _check_not_poorer(self, earlier: Record, record: Record) -> None:
        for old, new in zip(earlier.tables, record.tables, strict=True):
            if new.cells < old.cells and not self.spec.accept_loss:
                raise LossError(
                    f"Record {record.record_id} holds {old.cells:,} cells of {old.table.name} in the window "
                    f"{self.spec.window}, but HBase now has only {new.cells:,}. The record is left as it was. "
                    "Set accept_loss=True to replace it."
                )

    def _missing_windows(self, record: Record) -> list[Report]:
        missing: set[TimeRange] = set()
        for table in record.table_names:
            for gap in self._catalog.chain_of(record, table).gaps:
                remedy = "Back it up" if gap.start else "Take a full backup in this plan"
                log.warning("The chain of %s lacks %s, so it will not restore. %s.", table, window_text(gap), remedy)
                missing.add(gap)
        latest = sorted(missing)[-_MOST_GAPS_REPORTED:]
        return [{"start": time_text(gap.start) if gap.start else None, "end": time_text(gap.end)} for gap in latest]


def abandon(spec: BackupSpec, failed: Run) -> None:
    """With a switch and connections of its own, since those of a failed run may be stopped."""
    stop = Stop()
    limit = threading.Timer(_ABANDON_SECONDS, stop.set)
    limit.start()
    try:
        with replace(failed, stop=stop) as run:
            BackupJob(spec, run).abandon()
    except MigrateError as error:
        log.warning("If this run left a snapshot, the plan's next backup removes it: %s", error)
    finally:
        limit.cancel()


class _FileSink(Sink):
    def __init__(self, file: CellFile, note_progress: Callable[[], None]) -> None:
        self._file, self._note_progress = file, note_progress

    def write(self, cells: Cells) -> None:
        self._file.write(cells)

    @property
    def full(self) -> bool:
        return self._file.full

    def finish(self, piece: Piece) -> Details:
        file = self._file.finish()
        self._note_progress()
        return {"file": file.model_dump() if file else None}

    def abort(self) -> None:
        self._file.abort()


def _shape(source: Source) -> _Shape:
    splits = tuple(region.keys.start for region in source.cluster.regions(source.table)[1:])
    return _Shape(table=source.schema.model_copy(update={"families": tuple(source.families)}), splits=splits)


def _table_record(shape: _Shape, pieces: Sequence[Piece]) -> TableRecord:
    ranges = tuple(
        Range(keys=it.keys, rows=it.rows, cells=it.cells, bytes=it.bytes, digest=it.digest, file=it.details["file"])
        for it in pieces
        if it.source == shape.table.name
    )
    totals = {name: sum(getattr(item, name) for item in ranges) for name in ("rows", "cells", "bytes")}
    return TableRecord(table=shape.table, splits=shape.splits, ranges=ranges, **totals)
