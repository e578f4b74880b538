"""What sensors wait for. A condition's `execute` gives its report, or raises `NotYetError`."""

import logging
from typing import TYPE_CHECKING, Self

from pydantic import AwareDatetime, Field, model_validator

from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME, time_text
from airflow_provider_hbase_migrate.dialects.times import to_milliseconds
from airflow_provider_hbase_migrate.errors import ConfigError, TransientError
from airflow_provider_hbase_migrate.hbase.endpoint import Endpoint, connect
from airflow_provider_hbase_migrate.hbase.schema import TableName
from airflow_provider_hbase_migrate.jobs.backup.spec import BackupId
from airflow_provider_hbase_migrate.jobs.spec import Report, Spec, Window
from airflow_provider_hbase_migrate.storage.windows import gaps, overlap, window_text

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.run import Run
    from airflow_provider_hbase_migrate.storage.manifest import Entry

log = logging.getLogger(__name__)


class NotYetError(TransientError):
    """What a sensor waits for is not there."""


class Condition(Spec):
    def look(self, run: "Run") -> Report | None:
        """None means wait. An outage is waited out too."""
        try:
            return self.execute(run)
        except TransientError as error:
            run.stop.check()
            log.log(logging.INFO if isinstance(error, NotYetError) else logging.WARNING, "Waiting. %s", error)
            return None


class TableExists(Condition):
    hbase_conn_id: str = Field("hbase_default", description="Connection of the HBase cluster.")
    table: TableName = Field(description="Table to wait for, as 'table' or 'namespace:table'.")

    def execute(self, run: "Run") -> Report:
        # The next look is the retry.
        endpoint = Endpoint.of(run.connection(self.hbase_conn_id)).model_copy(update={"retry_seconds": 0})
        with connect(endpoint, run.stop) as cluster:
            if cluster.find(self.table) is None:
                raise NotYetError(f"Table {self.table} does not exist.")
        return {"table": self.table}


class WindowPublished(Condition):
    destination: str = Field(description="The export's destination. For MaxCompute, with the table's name.")
    storage_conn_id: str | None = Field(None, description="Connection for the destination.")
    partition: str | None = Field(None, description="Count only this partition, such as dt=2026-03-02.")
    window: Window = Field(default_factory=Window)

    @model_validator(mode="after")
    def _tells_runs_apart(self) -> Self:
        if self.window.end is None and self.partition is None:
            raise ConfigError("Say what to wait for: give incremental, end_time or partition, as the export has them.")
        return self

    def execute(self, run: "Run") -> Report:
        from airflow_provider_hbase_migrate.storage.published import open_published

        published = open_published(self.destination, self.storage_conn_id, run.connection, run.stop)
        entries = sorted(filter(self._counts, published.index()), key=lambda entry: entry.window)
        if self.window.end is not None and (missing := gaps((it.window for it in entries), self.window.times)):
            raise NotYetError(f"{self.destination} lacks {', '.join(map(window_text, missing[:3]))}.")
        if not entries:
            raise NotYetError(f"{self.destination} has no partition '{self.partition}'.")
        records = 0
        for entry in entries:
            manifest = published.manifest(entry.partition)
            if manifest is None or manifest.window != entry.window:
                raise NotYetError(f"{published.uri_of(entry.partition)} is being published, or has been deleted.")
            records += manifest.records
        return {"window": self.window.report(), "partitions": [it.partition for it in entries], "records": records}

    def _counts(self, entry: "Entry") -> bool:
        if self.partition is not None and entry.partition != self.partition.strip().strip("/"):
            return False
        # An export without an end holds only what had been written when it ran.
        return overlap(entry.window, self.window.times) and (self.window.end is None or entry.window.end < END_OF_TIME)


class RecordExists(Condition):
    location: str = Field(description="URI of the folder that holds the plans, such as s3://backups.")
    plan_id: BackupId = Field(description="The backup plan.")
    storage_conn_id: str | None = Field(None, description="Connection for the object storage.")
    record_id: BackupId | None = Field(None, description="Wait for this very record.")
    as_of: AwareDatetime | None = Field(None, description="Wait for a record this recent (default: the planned start).")
    timezone: str | None = Field(None, description="Zone of an as_of that has no offset (default: the DAG's).")
    table: TableName | None = Field(None, description="Count only the records that hold this table.")

    @model_validator(mode="after")
    def _names_one_record(self) -> Self:
        if self.record_id and self.as_of:
            raise ConfigError("Give either record_id or as_of, not both.")
        return self

    def execute(self, run: "Run") -> Report:
        from airflow_provider_hbase_migrate.jobs.backup.catalog import Catalog

        catalog = Catalog(run.folder(self.location, self.storage_conn_id), self.plan_id)
        earliest = to_milliseconds(self.as_of) if self.as_of else 0
        for record in [catalog.find(self.record_id)] if self.record_id else catalog.records:
            if record and record.as_of >= earliest and (self.table is None or self.table in record.table_names):
                return {"plan_id": self.plan_id} | record.summary()
        wanted = self.record_id or f"as of {time_text(earliest)} or later"
        raise NotYetError(f"Plan '{self.plan_id}' has no record {wanted}{f' with {self.table}' if self.table else ''}.")
