"""The settings that every writing job shares."""

from pydantic import ByteSize, Field

from airflow_provider_hbase_migrate.jobs.spec import JobSpec


class RateSpec(JobSpec):
    """A job that writes through HBase's API."""

    cu_limit: float | None = Field(
        None, ge=0, allow_inf_nan=False, description="Write capacity units a second, for the whole job (0: no limit)."
    )
    cu_bytes: ByteSize = Field(ByteSize(1024), gt=0, description="Bytes of a row that one write capacity unit buys.")
    rows_per_second: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="Limit on rows written, for the whole job."
    )
    bytes_per_second: ByteSize | None = Field(None, gt=0, description="Limit on bytes written, for the whole job.")
    write_buffer_size: ByteSize | None = Field(
        None, gt=0, le=64 * 2**20, description="Most bytes in one write request (default: what suits the target)."
    )
    wal: bool = Field(True, description="Use the write-ahead log. Without it, a server crash loses written cells.")
    accept_loss: bool = Field(False, description="Report lost or unreadable cells instead of failing.")

    def tuning(self) -> set[str]:
        return super().tuning() | {"cu_limit", "cu_bytes", "rows_per_second", "bytes_per_second", "write_buffer_size"}


class WriteSpec(RateSpec):
    """A job that fills a table, through the API or by bulk load."""

    staging: str | None = Field(None, description="Folder URI that the target's region servers reach, for bulk load.")
    staging_conn_id: str | None = Field(None, description="Connection for staging (default: storage_conn_id).")
    storage_quota: ByteSize | None = Field(
        None, gt=0, description="Free storage of the target, in uncompressed bytes or as in '20GB'."
    )

    def tuning(self) -> set[str]:
        return super().tuning() | {"storage_quota"}
