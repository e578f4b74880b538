"""The arguments of a load."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated, Any, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME
from airflow_provider_hbase_migrate.cells.text import Key
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.hbase.schema import TableName
from airflow_provider_hbase_migrate.jobs.load.layout import CellSource, KeyPart, Layout, Nulls
from airflow_provider_hbase_migrate.jobs.writing.spec import WriteSpec

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.load.job import LoadJob
    from airflow_provider_hbase_migrate.jobs.run import Run

Rows = Callable[[], Iterable[Any]]
"""Opens a stream of dicts or Arrow batches. It is called and read on one thread."""

_Texts = Annotated[tuple[str, ...], BeforeValidator(lambda texts: [texts] if isinstance(texts, str) else texts or ())]
_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


def _known_zone(name: str) -> str:
    for known in available_timezones():
        if known.lower() == name.strip().lower():
            return known
    raise ValueError(f"'{name}' is not a time zone. Use a name such as UTC or Asia/Shanghai.")


class ImportSpec(WriteSpec):
    """How rows become cells, whatever their source."""

    hbase_conn_id: str = Field("hbase_default", description="Connection of the HBase cluster.")
    table: TableName = Field(description="Table to write, as 'table' or 'namespace:table'.")
    row_key: _Texts = Field((), description="Parts of the row key, each as field, field|type or a quoted 'constant'.")
    columns: _Texts = Field((), description="Cells to write, each as 'family:qualifier|type as field'.")
    family: Key | None = Field(None, description="Family that takes every field with no other use.")
    version_column: str | None = Field(None, description="Field that holds each row's timestamp.")
    version: int | None = Field(
        None, ge=0, lt=END_OF_TIME, description="Timestamp of all cells in milliseconds. Default: when each is written."
    )
    nulls: Annotated[Nulls | None, _ANY_CASE] = Field(
        None, description="A null gives no cell (skip), an empty cell, or deletes the column."
    )
    source_timezone: Annotated[str, AfterValidator(_known_zone)] | None = Field(
        None, description="Zone of the source's times that name none."
    )
    create_table: bool = Field(True, description="Create the table if it is missing.")
    splits: tuple[Key, ...] = Field((), description="Split keys, if the table is created.")

    @model_validator(mode="after")
    def _has_layout(self) -> Self:
        if self.version is not None and self.version_column:
            raise ConfigError("Give version or version_column, not both.")
        if self.describes_layout:
            self.layout()
        return self

    @property
    def describes_layout(self) -> bool:
        return bool(self.row_key or self.columns or self.family or self.version_column)

    def layout(self) -> Layout:
        key, cells = tuple(map(KeyPart.parse, self.row_key)), tuple(map(CellSource.parse, self.columns))
        return Layout(key, cells, self.family, self.version_column, self.nulls, self.source_timezone)

    def job(self, run: "Run") -> "LoadJob":
        raise ConfigError("A load needs something to read: give source, the URI of Parquet files, or rows.")

    def stream_job(self, run: "Run", rows: Rows, name: str = "the rows") -> "LoadJob":
        """`name` stands for the source in messages."""
        from airflow_provider_hbase_migrate.jobs.load.job import LoadJob
        from airflow_provider_hbase_migrate.jobs.load.origin import Stream

        return LoadJob(self, run, Stream(name, rows, self.layout()))


class LoadSpec(ImportSpec):
    """Load Parquet files into a table. Our own exports need no row_key or columns."""

    source: str | None = Field(None, description="URI of a Parquet file, or of a folder of them.")

    def job(self, run: "Run") -> "LoadJob":
        from airflow_provider_hbase_migrate.jobs.load.job import LoadJob
        from airflow_provider_hbase_migrate.jobs.load.parquet import ParquetFiles

        return LoadJob(self, run, ParquetFiles(run, self.source, self)) if self.source else super().job(run)
