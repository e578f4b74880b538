"""A MaxCompute table as an export's destination: one upload session, whose commit overwrites the partition."""

import logging
import threading
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa

from airflow_provider_hbase_migrate.cells.ranges import TimeRange
from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.errors import ConflictError, MigrateError, NotFoundError
from airflow_provider_hbase_migrate.model import Model
from airflow_provider_hbase_migrate.stop import Stop
from airflow_provider_hbase_migrate.storage.conflicts import Survey
from airflow_provider_hbase_migrate.storage.destination import Delivery, Destination, Json, PieceWriter, Slot, Written
from airflow_provider_hbase_migrate.storage.manifest import Manifest, missing_before
from airflow_provider_hbase_migrate.storage.maxcompute_blocks import BlockWriter, upload
from airflow_provider_hbase_migrate.storage.maxcompute_client import Project
from airflow_provider_hbase_migrate.storage.maxcompute_ledger import Ledger
from airflow_provider_hbase_migrate.storage.maxcompute_names import locate
from airflow_provider_hbase_migrate.storage.maxcompute_schema import TableShape, partition_spec

log = logging.getLogger(__name__)

RESUMABLE_FOR = timedelta(hours=20)  # a session lasts 24


class _State(Model):
    id: str
    upload_id: str
    began: datetime


class MaxComputeTable(Destination):
    def __init__(self, uri: str, connection: Connection | None, stop: Stop, delivery: Delivery) -> None:
        project, self._name = locate(uri, delivery.table)
        self._shape = TableShape(self._name, delivery.schema, delivery.partition)
        self._project, self._delivery = Project(project, connection, stop), delivery
        self._sessions: dict[str, Any] = {}
        self._lock = threading.Lock()

    def check(self) -> None:
        table = self._table()
        self._shape.statement(table)
        self._survey(Ledger(self._project, self._name, table))

    def prepare(self, plan_id: str) -> Json:
        for _ in range(2):  # another run may create the table first, with other columns
            if statement := self._shape.statement(self._table()):
                log.info("MaxCompute: %s", statement)
                self._project.execute(statement)
        session = self._project.session(self._name, partition_spec(self._delivery.partition))
        self._sessions[session.id] = session
        return _State(id=plan_id, upload_id=session.id, began=datetime.now(UTC)).model_dump(mode="json")

    def writer(self, state: Json, slot: Slot) -> PieceWriter:
        return BlockWriter(self._project, self._session(state), self._delivery.schema, slot)

    def can_resume(self, state: Json) -> bool:
        if datetime.now(UTC) - _State.model_validate(state).began > RESUMABLE_FOR:
            return False
        try:
            return self._session(state).status.name in ("Normal", "Closed")
        except MigrateError as error:
            self._project.stop.check()
            log.info("The earlier upload cannot be joined: %s", error)
            return False

    def commit(self, state: Json, pieces: Sequence[Written]) -> Json:
        note, delivery = _State.model_validate(state), self._delivery
        if (table := self._table()) is None:
            raise NotFoundError(f"MaxCompute table {self._name} was dropped during the export.")
        ledger = Ledger(self._project, self._name, table)
        records = sum(piece.details.get("records", 0) for piece in pieces)
        manifest = Manifest.of(delivery, note.id, note.began, pieces, records)
        survey = self._survey(ledger)
        survey.check_not_poorer(manifest)
        ledger.claim(delivery.partition)
        blocks = {piece.details["block"] for piece in pieces if piece.details}
        self._commit_once(self._session(state), blocks)
        for old in survey.replaced:
            if old.partition != delivery.partition:
                spec = partition_spec(old.partition, quote="'")
                self._project.execute(f"ALTER TABLE `{self._name}` DROP IF EXISTS PARTITION ({spec});")
                ledger.forget(old.partition)
        ledger.record(manifest, survey.next_owner())
        return {"location": ledger.uri_of(delivery.partition), "records": records, "blocks": len(blocks)}

    def discard(self, state: Json) -> None:
        """A session that is never committed expires by itself."""

    def missing_windows(self) -> list[TimeRange]:
        return missing_before(self._delivery.window, Ledger(self._project, self._name, self._table()).index())

    def _table(self) -> Any:
        return self._project.find(lambda: self._project.odps.get_table(self._name))

    def _survey(self, ledger: Ledger) -> Survey:
        survey, partition = Survey(ledger, self._delivery), self._delivery.partition
        survey.check()
        if not self._delivery.replace and ledger.holds_foreign_data(partition):
            raise ConflictError(
                f"{ledger.uri_of(partition)} holds data that no export wrote, and this one would overwrite it. "
                "Choose another table or partition, or set replace=True."
            )
        return survey

    def _session(self, state: Json) -> Any:
        upload_id, partition = _State.model_validate(state).upload_id, partition_spec(self._delivery.partition)
        with self._lock:
            if upload_id not in self._sessions:
                self._sessions[upload_id] = self._project.session(self._name, partition, upload_id)
            return self._sessions[upload_id]

    def _commit_once(self, session: Any, blocks: set[int]) -> None:
        on_server = set(map(int, self._project.call(session.get_block_list)))
        if session.status.name == "Closed":  # an earlier attempt got this far
            return
        # A commit takes every block that was sent, so those of a failed attempt are emptied.
        nothing = pa.RecordBatch.from_pylist([], self._delivery.schema)
        for stray in on_server - blocks:
            upload(self._project, session, stray, lambda: [nothing])
        self._project.call(lambda: session.commit(sorted(on_server | blocks)))
