"""A piece of an export as one block of a MaxCompute upload."""

import logging
import tempfile
from collections.abc import Callable, Iterable
from typing import Any

import pyarrow as pa
import tenacity

from airflow_provider_hbase_migrate.errors import ConfigError, ConflictError, StoppedError, TransientError
from airflow_provider_hbase_migrate.storage.destination import Json, PieceWriter, Slot
from airflow_provider_hbase_migrate.storage.maxcompute_client import Project
from airflow_provider_hbase_migrate.storage.maxcompute_schema import check_cells

log = logging.getLogger(__name__)

BLOCK_BYTES = 64 << 20
RETRY_SECONDS = 600
_BLOCK_IDS = 20_000
_DOUBLINGS = 8
_UPLOAD_SECONDS = 6 * 3600


class BlockWriter(PieceWriter):
    """Spools to a temporary file: the tunnel closes idle writers, and a block that fails must be sent again whole."""

    def __init__(self, project: Project, session: Any, schema: pa.Schema, slot: Slot) -> None:
        ids = _BLOCK_IDS // slot.parts
        if not ids:
            raise ConfigError(f"One upload has at most {_BLOCK_IDS:,} blocks. Export narrower ranges of keys.")
        self._project, self._session, self._schema = project, session, schema
        self._id = slot.part * ids + slot.ordinal
        # Blocks grow as a part uses up its ids, and its last one takes all that is left.
        self._limit = None if slot.ordinal + 1 == ids else BLOCK_BYTES << (_DOUBLINGS * slot.ordinal // ids)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  (closed by finish or abort)
        self._spool = pa.ipc.new_stream(self._file, schema)
        self._records = 0

    def write(self, batch: pa.RecordBatch) -> None:
        batch = batch.cast(self._schema)
        check_cells(batch)
        self._spool.write_batch(batch)
        self._records += batch.num_rows

    @property
    def full(self) -> bool:
        return self._limit is not None and self._file.tell() >= self._limit

    def finish(self) -> Json:
        with self._file:
            self._spool.close()
            if not self._records:
                return {}
            upload(self._project, self._session, self._id, self._replay)
        return {"block": self._id, "records": self._records}

    def abort(self) -> None:
        self._file.close()

    def _replay(self) -> Iterable[pa.RecordBatch]:
        self._file.seek(0)
        return pa.ipc.open_stream(self._file)


def upload(project: Project, session: Any, block: int, batches: Callable[[], Iterable[pa.RecordBatch]]) -> None:
    """Sending a block again replaces it."""

    def send() -> None:
        with session.open_arrow_writer(block) as writer:
            for batch in batches():
                project.stop.check()
                whole = _widened(batch, writer._arrow_schema)
                # pyodps takes decimal(p,0) for decimal(p,18), and would cast to that.
                writer._arrow_schema = whole.schema
                writer.write(whole)

    tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda e: isinstance(e, TransientError) and not isinstance(e, StoppedError)),
        stop=tenacity.stop_after_delay(RETRY_SECONDS),
        wait=tenacity.wait_random_exponential(multiplier=0.2, max=30),
        sleep=project.stop.sleep,
        before_sleep=tenacity.before_sleep_log(log, logging.WARNING),
        reraise=True,
    )(project.call, send, _UPLOAD_SECONDS)


def _widened(batch: pa.RecordBatch, table: pa.Schema) -> pa.RecordBatch:
    """In the table's order, with nulls for the columns that the export lacks."""
    own = {name.lower(): column for name, column in zip(batch.schema.names, batch.columns, strict=True)}
    if not own.keys() <= {name.lower() for name in table.names}:
        raise ConflictError("The MaxCompute table has lost a column since the export began.")
    columns = [own[it.name.lower()] if it.name.lower() in own else pa.nulls(len(batch), it.type) for it in table]
    return pa.RecordBatch.from_arrays(columns, names=table.names)
