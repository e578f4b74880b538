"""The arguments of a DataX job. It stands here because its database readers may need Airflow's hooks."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import Field

from airflow_provider_hbase_migrate.connection import Connection
from airflow_provider_hbase_migrate.dialects.times import parse_zone
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.spec import Report, Spec

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.dialects.datax.job_file import JobFile
    from airflow_provider_hbase_migrate.dialects.datax.reading import Source
    from airflow_provider_hbase_migrate.jobs.run import Run

log = logging.getLogger(__name__)

_READER, _WRITER = "the reader's hbaseConfig", "the writer's hbaseConfig"


class DataXSpec(Spec):
    job_file: str = Field(description="Path of the DataX job file.")
    variables: dict[str, str | int | float] = Field({}, repr=False, description="Values of the file's ${variables}.")
    reader_conn_id: str | None = Field(None, description="Connection that replaces the reader's endpoint and login.")
    writer_conn_id: str | None = Field(None, description="Connection that replaces the writer's endpoint and login.")
    timezone: str | None = Field(None, description="Zone of times that name none: that of the machine that ran DataX.")
    accept_loss: bool = Field(False, description="Write cells although a TTL or a delete marker hides them.")
    dry_run: bool = Field(False, description="Check the file, both ends and the first records, but change nothing.")
    checkpoint: str | None = Field(None, description="Folder URI for the checkpoints.")
    storage_conn_id: str | None = Field(None, description="Connection of that folder.")

    def execute(self, run: "Run") -> Report:
        return self.execute_file(self.read_file(), run)

    def read_file(self) -> "JobFile":
        from airflow_provider_hbase_migrate.dialects.datax.job_file import read_job_file

        connected = [side for side in ("reader", "writer") if getattr(self, f"{side}_conn_id")]
        return read_job_file(self.job_file, {name: str(value) for name, value in self.variables.items()}, connected)

    def execute_file(self, file: "JobFile", run: "Run") -> Report:
        from airflow_provider_hbase_migrate.dialects.datax.job import DataXJob
        from airflow_provider_hbase_migrate.jobs.load.spec import ImportSpec
        from airflow_provider_hbase_migrate.jobs.runner import run_job

        def connection(conn_id: str) -> Connection:
            side = {_READER: "reader", _WRITER: "writer"}.get(conn_id)
            if side is None:
                return run.connection(conn_id)
            if not (config := getattr(file, side).hbase_config).quorum.strip():
                raise ConfigError(f"Give {side}_conn_id, or hbase.zookeeper.quorum in {conn_id}.")
            return config.connection(conn_id)

        for note in file.notes:
            log.warning("%s.", note)
        parse_zone(file.dates.time_zone)
        zone = parse_zone(self.timezone).key if self.timezone else None
        load = ImportSpec.parse(
            hbase_conn_id=self.writer_conn_id or _WRITER,
            table=file.writer.table,
            create_table=file.writer.truncate,  # a crash may have left only its twin
            version=file.writer.version_column.value if file.writer.version_column else None,
            wal=file.writer.uses_wal,
            write_buffer_size=file.writer.write_buffer_size,
            **file.pace,
            **self.model_dump(include={"accept_loss", "dry_run", "checkpoint", "storage_conn_id"}),
        )
        with replace(run, connection=connection) as own_run:
            return run_job(DataXJob(load, own_run, file, self._source(file, own_run), zone))

    def _source(self, file: "JobFile", run: "Run") -> "Source":
        from airflow_provider_hbase_migrate.dialects.datax.database_settings import MongoReader, SqlReader

        if isinstance(file.reader, SqlReader):
            from airflow_provider_hbase_migrate.hooks.sources.datax_sql import SqlSource

            return SqlSource(file.reader, self.reader_conn_id, run)
        if isinstance(file.reader, MongoReader):
            from airflow_provider_hbase_migrate.hooks.sources.datax_mongodb import MongoSource

            return MongoSource(file.reader, self.reader_conn_id, run)
        from airflow_provider_hbase_migrate.dialects.datax.reading import HBaseSource

        return HBaseSource(file.reader, run.cluster(self.reader_conn_id or _READER))
