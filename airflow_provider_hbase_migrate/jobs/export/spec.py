"""The arguments of an export."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from airflow_provider_hbase_migrate.cells.columns import Column, ValueType, parse_columns
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.hbase.schema import TableName
from airflow_provider_hbase_migrate.jobs.spec import ReadSpec
from airflow_provider_hbase_migrate.storage.maxcompute_names import is_maxcompute

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.export.job import ExportJob
    from airflow_provider_hbase_migrate.jobs.export.records import Records
    from airflow_provider_hbase_migrate.jobs.run import Run

_BUILT_IN_NAMES = ("rowkey", "_version", "_deleted")
_MODES = {"widetable": "wide", "kvtable": "kv"}


def _mode(name: Any) -> Any:
    return _MODES.get(name.strip().lower(), name.strip().lower()) if isinstance(name, str) else name


def _column_list(columns: Any) -> Any:
    if isinstance(columns, str):  # a comma may be part of a qualifier, so it cannot separate columns
        raise ConfigError("columns must be a list, such as ['d:status|string', 'd:total|decimal(19,2)'].")
    return columns or ()


TypeName = Annotated[str, AfterValidator(lambda text: str(ValueType.parse(text)))]


class ExportSpec(ReadSpec):
    """Export a table, or a window of it, to Parquet files or MaxCompute."""

    hbase_conn_id: str = Field("hbase_default", description="Connection of the HBase cluster.")
    table: TableName = Field(description="Table to export, as 'table' or 'namespace:table'.")
    destination: str = Field(description="URI of the dataset, such as s3://lake/orders.")
    maxcompute_conn_id: str | None = Field(
        None, description="Connection for a maxcompute:// destination. Default: storage_conn_id, or maxcompute_default."
    )
    mode: Annotated[Literal["kv", "wide"] | None, BeforeValidator(_mode)] = Field(
        None, description="A record for each cell (kv) or each row (wide). Default: wide if columns are given."
    )
    columns: Annotated[tuple[str, ...], BeforeValidator(_column_list)] = Field(
        (), description="Columns to export, each as 'family:qualifier|type as name'."
    )
    key_type: TypeName = Field("escaped", description="Type of the row keys.")
    qualifier_type: TypeName = Field("escaped", description="Type of the qualifiers, in kv mode.")
    value_type: TypeName = Field("hex", description="Type of the values in kv mode, and of columns that name none.")
    whole_rows: bool | None = Field(
        None, description="Write a change feed of whole rows, in wide mode. Default: if incremental."
    )
    partition: str | None = Field(None, description="Path below the destination, instead of the window's dt=<day>.")
    replace: bool = Field(False, description="Replace published data of another table, mode, type or window.")
    max_bad_values: int = Field(0, ge=0, description="Values that may be set aside because they do not fit their type.")
    bad_values: str | None = Field(None, description="Folder URI for them. Default: _bad_values in the destination.")
    max_row_bytes: int = Field(
        64 << 20, ge=1, le=256 << 20, description="Limit on the chosen cells of one row, in wide mode."
    )

    @model_validator(mode="after")
    def _fits_mode(self) -> Self:
        if not self.parsed_columns and self.is_wide:
            raise ConfigError("A wide export needs columns, such as ['d:status|string']. Use mode='kv' to take all.")
        if self.whole_rows and not self.is_wide:
            raise ConfigError("whole_rows needs mode='wide' and columns: a KV export has a record for each cell.")
        if self.max_bad_values and not self.bad_values and is_maxcompute(self.destination):
            raise ConfigError("MaxCompute has no place for cells that are set aside. Give bad_values a folder URI.")
        return self

    @property
    def is_wide(self) -> bool:
        return self.mode == "wide" if self.mode else bool(self.columns)

    @property
    def is_feed(self) -> bool:
        return self.is_wide and (self.window.incremental if self.whole_rows is None else self.whole_rows)

    @property
    def destination_conn_id(self) -> str | None:
        if is_maxcompute(self.destination):
            return self.maxcompute_conn_id or self.storage_conn_id or "maxcompute_default"
        return self.storage_conn_id

    @cached_property
    def parsed_columns(self) -> list[Column]:
        if not self.is_wide:
            return [Column.parse(text) for text in self.columns]
        return parse_columns(self.columns, _BUILT_IN_NAMES, ValueType.parse(self.value_type))

    def records(self) -> "Records":
        """What turns cells into this export's records, and knows their schema."""
        from airflow_provider_hbase_migrate.jobs.export.records import KeyValueRecords, WideRecords

        key, qualifier, value = map(ValueType.parse, (self.key_type, self.qualifier_type, self.value_type))
        if self.is_wide:
            return WideRecords(key, self.parsed_columns, self.is_feed)
        return KeyValueRecords(key, qualifier, value)

    def tuning(self) -> set[str]:
        return super().tuning() | {"max_row_bytes", "max_bad_values"}

    def job(self, run: "Run") -> "ExportJob":
        from airflow_provider_hbase_migrate.jobs.export.job import ExportJob

        return ExportJob(self, run)
