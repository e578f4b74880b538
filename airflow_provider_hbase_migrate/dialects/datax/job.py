"""A job file as a load."""

import hashlib
import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.dialects.datax.conversions import Converter
from airflow_provider_hbase_migrate.dialects.datax.dates import Calendar
from airflow_provider_hbase_migrate.dialects.datax.job_file import ErrorLimit, JobFile
from airflow_provider_hbase_migrate.dialects.datax.reading import Source
from airflow_provider_hbase_migrate.dialects.datax.truncation import Truncation
from airflow_provider_hbase_migrate.dialects.datax.writing import RecordWriter, layout_of
from airflow_provider_hbase_migrate.errors import ConflictError, DataError
from airflow_provider_hbase_migrate.jobs.job import Details, Part, Piece
from airflow_provider_hbase_migrate.jobs.load.job import LoadJob
from airflow_provider_hbase_migrate.jobs.load.mapping import Reject
from airflow_provider_hbase_migrate.jobs.load.origin import Origin, Survey, layout_survey
from airflow_provider_hbase_migrate.jobs.load.spec import ImportSpec
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.spec import Report

log = logging.getLogger(__name__)

_LOGGED_CAUSES = 20


class DataXJob(LoadJob):
    def __init__(self, spec: ImportSpec, run: Run, file: JobFile, source: Source, zone: str | None) -> None:
        self._file, self._source = file, source
        self._dirt = _Dirt(file.error_limit)
        self._records = _Records(file, source, zone, spec.channels, self._dirt.add)
        super().__init__(spec, run, self._records)
        self._truncation = Truncation(self._target.cluster, spec.table)

    def preflight(self) -> Report:
        cluster, truncate = self._target.cluster, self._file.writer.truncate
        exists = truncate and self._truncation.check().name == self.spec.table
        report = super().preflight()
        if exists and self._source.is_table(cluster, self.spec.table):
            raise ConflictError(
                f"truncate would empty {self.spec.table}, and the reader's table is that one, or cannot be told from "
                "it. Write to another table, or set truncate to false."
            )
        if truncate and not self.spec.accept_loss and self._source.misses_every_row():
            raise ConflictError(
                f"truncate would leave {self.spec.table} empty: the reader's range has rows, but none has any of its "
                "columns. Check their names, or pass accept_loss=True."
            )
        if self.spec.dry_run:
            self._records.try_out(self._survey.parts)
        return report | {"truncate": self._file.writer.truncate, "notes": self._file.notes}

    def prepare(self, plan_id: str) -> tuple[Sequence[Part], Details]:
        if self._file.writer.truncate:
            self._records.try_out(self._survey.parts)
            self._truncation.run()
        return super().prepare(plan_id)

    def commit(self, pieces: Sequence[Piece]) -> Report:
        report = super().commit(pieces)
        dirty = sum(piece.details["dirty_records"] for piece in pieces)
        self._dirt.check_total(dirty, report["source_rows"])
        counts = {name: report[name] for name in ("table", "source_rows", "rows_without_cells", "unreadable_cells")}
        return counts | {"dirty_records": dirty, "truncate": self._file.writer.truncate, "notes": self._file.notes}


class _Records(Origin):
    def __init__(self, file: JobFile, source: Source, zone: str | None, channels: int, reject: Reject) -> None:
        self._file, self._source, self._channels, self._reject = file, source, channels, reject
        self._converter = Converter(Calendar(file.dates, zone), source.encoding, file.writer.encoding)

    def survey(self) -> Survey:
        file = self._file
        pace = {"write_buffer_size": True, "hbase_config": {"cu_limit"}}
        settings = (file.reader.model_dump(), file.writer.model_dump(exclude=pace), self._converter)  # type: ignore[arg-type]
        survey = layout_survey(layout_of(file.writer), self._source.parts(self._channels))
        return replace(survey, fingerprint=hashlib.sha256(repr(settings).encode()).hexdigest())

    def cells(self, part: Part, timestamp: int, outcome: Details) -> Iterator[Cells]:
        writer = RecordWriter(self._file.writer, self._converter, part.source, self._reject)
        with closing(self._source.records(part)) as batches:
            for batch in batches:
                yield writer.cells(batch, timestamp)
        outcome |= writer.outcome()

    def try_out(self, parts: Sequence[Part]) -> None:
        """Convert the first records of each part, so that a wrong job fails before anything is lost."""
        dirt = _Dirt(self._file.error_limit, quiet=True)
        for part in parts:
            with closing(self._source.records(part)) as batches:
                for batch in islice(batches, 1):
                    RecordWriter(self._file.writer, self._converter, part.source, dirt.add).cells(batch, 0)


class _Dirt:
    """Counts the dirty records of all channels against errorLimit."""

    def __init__(self, limit: ErrorLimit, quiet: bool = False) -> None:
        self._share = limit.percentage if limit.record is None else None
        self._most = None if self._share else limit.record or 0
        self._count, self._causes_to_log = 0, 0 if quiet else _LOGGED_CAUSES
        self._lock = threading.Lock()

    def add(self, error: DataError, count: int) -> None:
        with self._lock:
            self._count += count
            self._check_count(self._count, f"{error} ")
            if self._causes_to_log:
                self._causes_to_log -= 1
                log.warning("Leaving out %d dirty records such as this: %s", count, error)

    def check_total(self, dirty: int, records: int) -> None:
        self._check_count(dirty)
        if self._share and dirty / max(records, 1) > self._share:
            raise DataError(
                f"{dirty:,} of {records:,} records are dirty, and errorLimit.percentage allows {self._share:g} of "
                "them. The others are written. The log names the causes."
            )

    def _check_count(self, dirty: int, cause: str = "") -> None:
        if self._most is not None and dirty > self._most:
            raise DataError(
                f"{cause}Dirty records so far: {dirty:,}, and errorLimit allows {self._most:,}. "
                "Mend them, or raise job.setting.errorLimit.record."
            )
