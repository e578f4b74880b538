"""Reads a table's cells, gives them types, and hands the records to a destination."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from operator import or_
from zoneinfo import ZoneInfo

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import time_text
from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.jobs.export.bad_values import Allowance, BadValueFile
from airflow_provider_hbase_migrate.jobs.export.feed import changed_rows
from airflow_provider_hbase_migrate.jobs.export.newest import newest_rows
from airflow_provider_hbase_migrate.jobs.export.records import Misfit, Records
from airflow_provider_hbase_migrate.jobs.export.spec import ExportSpec
from airflow_provider_hbase_migrate.jobs.job import Details, Job, Part, Piece, Sink
from airflow_provider_hbase_migrate.jobs.run import Run, Store
from airflow_provider_hbase_migrate.jobs.source import Source
from airflow_provider_hbase_migrate.jobs.spec import Report
from airflow_provider_hbase_migrate.storage.destination import (
    Delivery,
    Destination,
    PieceWriter,
    Slot,
    Written,
    open_destination,
)
from airflow_provider_hbase_migrate.storage.folder import Folder
from airflow_provider_hbase_migrate.storage.partitions import default_partition

log = logging.getLogger(__name__)

_MOST_GAPS_REPORTED = 50


class ExportJob(Job[ExportSpec]):
    def __init__(self, spec: ExportSpec, run: Run) -> None:
        super().__init__(spec, run)
        cells = tuple(sorted({(column.family, column.qualifier) for column in spec.parsed_columns}))
        self._source = Source(run.cluster(spec.hbase_conn_id), spec.table, spec, cells)
        self._records = spec.records()
        self._allowance = Allowance(spec.table, spec.max_bad_values)
        self._delivery = _delivery(spec, self._records, run.origin)
        storage = run.connection(spec.destination_conn_id) if spec.destination_conn_id else None
        self._destination: Destination = open_destination(spec.destination, storage, run.stop, self._delivery)

    def preflight(self) -> Report:
        self._source.check()
        if self.spec.is_feed or not self.spec.is_wide:
            purpose = "A change feed" if self.spec.is_feed else "A KV export"
            self._source.cluster.require("raw_scans", purpose)
            self._source.cluster.require("versions", purpose)
        self._destination.check()
        if self.spec.max_bad_values:
            self._bad_values_folder.check()
        if not self.spec.dry_run:
            return {}
        schema = {field.name: str(field.type) for field in self._records.schema}
        return self._summary() | {"estimated_bytes": self._source.size(), "schema": schema}

    def prepare(self, plan_id: str) -> tuple[Sequence[Part], Details]:
        return self._source.parts(self.run.shards), self._destination.prepare(plan_id)

    def read(self, part: Part) -> Iterator[Cells]:
        spec, source = self.spec, self._source
        if spec.is_feed:
            as_of = min(spec.window.times.end, self.plan.began)
            window = source.scan(part.keys, raw=True)
            yield from changed_rows(source.cluster.scan, window, source.families, as_of, spec.max_row_bytes)
        elif spec.is_wide:
            yield from newest_rows(source.cluster, source.scan(part.keys, versions=1), spec.max_row_bytes)
        else:
            yield from source.cluster.scan(source.scan(part.keys, raw=True))

    def sink(self, part: Part, name: str) -> Sink:
        number, ordinal = map(int, name.split("-"))
        writer = self._destination.writer(self.plan.state, Slot(number, len(self.plan.parts), ordinal))
        aside = BadValueFile(self._plan_bad_values, f"{name}.jsonl") if self.spec.max_bad_values else None
        return _RecordSink(self._records, writer, self._allowance, aside)

    def commit(self, pieces: Sequence[Piece]) -> Report:
        self._source.check_after_reading(sum(piece.cells for piece in pieces))
        bad_values = sum(piece.details["bad_values"] for piece in pieces)
        self._allowance.check_total(bad_values)
        report = self._destination.commit(self.plan.state, [_written(piece) for piece in pieces])
        report = self._summary() | report | {"bad_values": bad_values}
        if bad_values:
            report["bad_values_location"] = self._plan_bad_values.uri
            log.warning(
                "%d cells did not fit their types, and are set aside in %s", bad_values, self._plan_bad_values.uri
            )
        if empty := self._empty_columns(pieces):
            report["empty_columns"] = empty
            log.warning("No record has a value for %s. Check the spelling of the qualifiers.", ", ".join(empty))
        return report

    def checkpoint_store(self) -> Store | None:
        own = None if self.spec.checkpoint else self._destination.checkpoint_store()
        return own or super().checkpoint_store()

    def can_resume(self, pieces: Sequence[Piece]) -> bool:
        return self._destination.can_resume(self.plan.state)

    def discard(self, pieces: Sequence[Piece]) -> None:
        self._destination.discard(self.plan.state)
        if self.spec.max_bad_values:
            self._plan_bad_values.delete(self._plan_bad_values.list())

    def _summary(self) -> Report:
        report: Report = {"table": self.spec.table, "mode": self._delivery.mode, "partition": self._delivery.partition}
        if self.spec.window.incremental:
            gaps = self._destination.missing_windows()[-_MOST_GAPS_REPORTED:]
            report["missing_windows"] = [{"start": time_text(gap.start), "end": time_text(gap.end)} for gap in gaps]
            for gap in report["missing_windows"]:
                log.warning("The earlier window [%s, %s) has not been exported. Backfill it.", gap["start"], gap["end"])
        return report

    def _empty_columns(self, pieces: Sequence[Piece]) -> list[str]:
        """HBase has no list of qualifiers, so a misspelt one shows only in this way."""
        quiet_window = self.spec.window.times.start > 0 and not any(piece.cells for piece in pieces)
        if quiet_window or not self.spec.is_wide:
            return []
        filled = reduce(or_, (int(piece.details["filled"], 16) for piece in pieces), 0)
        place = self._records.schema.get_field_index
        return sorted({column.cell for column in self.spec.parsed_columns if not filled >> place(column.name) & 1})

    @cached_property
    def _bad_values_folder(self) -> Folder:
        folder = self.run.folder(self.spec.bad_values or self.spec.destination, self.spec.storage_conn_id)
        return folder if self.spec.bad_values else folder.child("_bad_values")

    @cached_property
    def _plan_bad_values(self) -> Folder:
        return self._bad_values_folder.child(self._delivery.partition).child(self.plan.id)


class _RecordSink(Sink):
    def __init__(self, records: Records, writer: PieceWriter, allowance: Allowance, aside: BadValueFile | None) -> None:
        self._records, self._writer, self._allowance, self._aside = records, writer, allowance, aside
        self._empty_fields = list(range(len(records.schema)))

    def write(self, cells: Cells) -> None:
        for batch in self._records.batches(cells, self._set_aside):
            self._writer.write(batch)
            self._empty_fields = [n for n in self._empty_fields if batch.column(n).null_count == len(batch)]

    @property
    def full(self) -> bool:
        return self._writer.full

    def finish(self, piece: Piece) -> Details:
        if self._aside:
            self._aside.finish()
        filled = 2 ** len(self._records.schema) - 1 - sum(1 << n for n in self._empty_fields)
        return {
            "written": self._writer.finish(),
            "bad_values": self._aside.count if self._aside else 0,
            "filled": f"{filled:x}",  # a bit for each field, to keep checkpoints small
        }

    def abort(self) -> None:
        if self._aside:
            self._aside.abort()
        self._writer.abort()

    def _set_aside(self, misfit: Misfit) -> None:
        self._allowance.take(misfit)
        if self._aside:
            self._aside.add(misfit)


def _delivery(spec: ExportSpec, records: Records, origin: dict[str, str]) -> Delivery:
    window = spec.window
    partition = default_partition(window.times, ZoneInfo(window.zone), window.lag)
    return Delivery(
        table=spec.table,
        mode="wide" if spec.is_wide else "kv",
        schema=records.schema,
        partition=partition if spec.partition is None else spec.partition.strip().strip("/"),
        window=window.times,
        keys=spec.keys,
        settings={
            "families": [] if spec.columns else sorted(map(escape, set(spec.families))),
            "columns": sorted({column.cell for column in spec.parsed_columns}),
            "whole_rows": spec.is_feed,
        },
        origin=origin,
        replace=spec.replace,
        accept_loss=spec.accept_loss,
    )


def _written(piece: Piece) -> Written:
    details, bad_values = piece.details["written"], piece.details["bad_values"]
    return Written(piece.keys, piece.rows, piece.cells, piece.bytes, piece.digest, details, bad_values)
