"""A folder of Parquet partitions as an export's destination."""

import logging
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import pyarrow as pa

from airflow_provider_hbase_migrate.cells.ranges import TimeRange
from airflow_provider_hbase_migrate.errors import ConfigError, TransientError
from airflow_provider_hbase_migrate.storage import workspace
from airflow_provider_hbase_migrate.storage.conflicts import Survey
from airflow_provider_hbase_migrate.storage.destination import Delivery, Destination, Json, PieceWriter, Slot, Written
from airflow_provider_hbase_migrate.storage.documents import DataFile, data_file_prefix
from airflow_provider_hbase_migrate.storage.folder import Folder, Pending
from airflow_provider_hbase_migrate.storage.journal import JOURNAL, Journal, Replaced
from airflow_provider_hbase_migrate.storage.lease import Lease
from airflow_provider_hbase_migrate.storage.manifest import Manifest, missing_before, read_index, read_manifest
from airflow_provider_hbase_migrate.storage.parquet import ParquetFile
from airflow_provider_hbase_migrate.storage.partitions import Partition, checked_partition
from airflow_provider_hbase_migrate.storage.published import InFolder
from airflow_provider_hbase_migrate.storage.workspace import Note, Workspace, tidying

log = logging.getLogger(__name__)


class Export(Note):
    """A plan that has begun to upload. It is also the state that the steps share."""

    partition: Partition
    began: datetime


class Dataset(Destination):
    def __init__(self, folder: Folder, delivery: Delivery) -> None:
        self._folder, self._delivery = folder, delivery
        self._partition = folder.child(checked_partition(delivery.partition))
        self._workspace = Workspace(folder, Export)

    def check(self) -> None:
        keys = {part.partition("=")[0].lower() for part in self._delivery.partition.split("/") if "=" in part}
        for name in self._delivery.schema.names:
            if name.lower() in keys:
                raise ConfigError(f"Readers would confuse column '{name}' with the partition key. Give it an alias.")
        self._folder.check()
        Survey(InFolder(self._folder), self._delivery).check()

    def prepare(self, plan_id: str) -> Json:
        for note, idle in self._workspace.notes():
            if idle > workspace.ABANDONED_AFTER:
                self._drop(note)
        self._workspace.drop_old_checkpoints()
        note = Export(id=plan_id, partition=self._delivery.partition, began=datetime.now(UTC))
        self._workspace.keep(note)
        return note.model_dump(mode="json")

    def writer(self, state: Json, slot: Slot) -> PieceWriter:
        note = Export.model_validate(state)
        return _Writer(self._file(note, f"{slot.part:05d}-{slot.ordinal:04d}"), lambda: self._workspace.keep(note))

    def commit(self, state: Json, pieces: Sequence[Written]) -> Json:
        note = Export.model_validate(state)
        with Lease(self._folder, note.id) as lease:
            unfinished = Journal.read(self._folder, JOURNAL)
            if unfinished:
                log.info("Finishing an interrupted commit to %s.", self._folder.uri_of(unfinished.manifest.partition))
                unfinished.apply(self._folder, lease)
            if not self._published(note):
                journal = self._journal(note, pieces)
                lease.renew()
                self._folder.write(JOURNAL, journal.dump())
                journal.apply(self._folder, lease)
            manifest = self._published(note)
        self._drop(note)
        if manifest is None:
            raise TransientError(
                f"Uploads to {self._partition.uri} were aborted before the commit, perhaps by a lifecycle rule of the "
                "bucket. What was published is unchanged, and a retry reads the table again."
            )
        return {"location": self._partition.uri, "records": manifest.records, "files": len(manifest.files)}

    def can_resume(self, state: Json) -> bool:
        note = Export.model_validate(state)
        return self._workspace.has(note) or self._published(note) is not None

    def discard(self, state: Json) -> None:
        self._drop(Export.model_validate(state))

    def checkpoint_store(self) -> Folder:
        return self._workspace.checkpoints

    def missing_windows(self) -> list[TimeRange]:
        return missing_before(self._delivery.window, read_index(self._folder))

    def _file(self, note: Export, piece: str) -> ParquetFile:
        return ParquetFile(self._partition, f"{data_file_prefix(note.id)}{piece}.parquet", self._delivery.schema)

    def _published(self, note: Export) -> Manifest | None:
        manifest = read_manifest(self._folder, note.partition)
        return manifest if manifest and manifest.id == note.id else None

    def _drop(self, note: Export) -> None:
        journal = Journal.read(self._folder, JOURNAL)
        if not journal or journal.manifest.id != note.id:  # else the next commit needs the uploads
            with tidying():
                self._folder.child(note.partition).abort_unfinished(data_file_prefix(note.id))
            self._workspace.forget(note)

    def _journal(self, note: Export, pieces: Sequence[Written]) -> Journal:
        survey = Survey(InFolder(self._folder), self._delivery)
        survey.check()
        details = [piece.details for piece in pieces]
        if not any(details):  # Readers learn the schema from a file.
            details[0] = _details(self._file(note, "empty"))
        files = [_data_file(item) for item in details]
        records = sum(file.records for file in files if file)
        manifest = Manifest.of(self._delivery, note.id, note.began, pieces, records, files)
        survey.check_not_poorer(manifest)
        return Journal(
            manifest=manifest,
            owner=survey.next_owner(),
            uploads=tuple(Pending.model_validate(item["upload"]) for item in details if item),
            replaced=tuple(
                Replaced(partition=old.partition, files=tuple(file.name for file in old.files))
                for old in survey.replaced
            ),
            stale_entries=tuple(survey.stale_entries),
        )


class _Writer(PieceWriter):
    def __init__(self, file: ParquetFile, note_progress: Callable[[], None]) -> None:
        self._file, self._note_progress = file, note_progress

    def write(self, batch: pa.RecordBatch) -> None:
        self._file.write(batch)

    @property
    def full(self) -> bool:
        return self._file.full

    def finish(self) -> Json:
        details = _details(self._file) if self._file.rows else {}
        self._note_progress()
        return details

    def abort(self) -> None:
        self._file.abort()


def _details(file: ParquetFile) -> Json:
    return {"upload": file.finish().model_dump(mode="json"), "records": file.rows}


def _data_file(details: Json) -> DataFile | None:
    return DataFile.of(Pending.model_validate(details["upload"]), details["records"]) if details else None
