"""What a copy is told to do, and the part of that which verify and sync share."""

from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME
from airflow_provider_hbase_migrate.cells.text import unescape
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.hbase.schema import TableName
from airflow_provider_hbase_migrate.jobs.spec import ReadSpec
from airflow_provider_hbase_migrate.jobs.writing.spec import RateSpec, WriteSpec

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.job import Job
    from airflow_provider_hbase_migrate.jobs.run import Run

Column = tuple[bytes, bytes]
"""Family and qualifier."""


def split_column(text: str) -> Column:
    family, colon, qualifier = text.strip().partition(":")
    if not family or not colon or "|" in qualifier:
        raise ConfigError(
            f"'{text}' is not a column. Write family:qualifier, without a type (a | in a qualifier is \\x7C). "
            "Whole families go in `families`."
        )
    return unescape(family), unescape(qualifier)


def _column_list(columns: Any) -> Any:
    return [name for name in columns.split(",") if name.strip()] if isinstance(columns, str) else columns or ()


class PairSpec(RateSpec):
    """Two tables, and how the cells of one appear in the other."""

    source_conn_id: str = Field(description="HBase connection to read from.")
    target_conn_id: str = Field(description="HBase connection of the target.")
    table: TableName = Field(description="Source table, as 'table' or 'namespace:table'.")
    target_table: TableName | None = Field(None, description="Target table (default: the source's name).")
    columns: Annotated[tuple[str, ...], BeforeValidator(_column_list)] = Field(
        (), description="Columns to take, as family:qualifier (default: all)."
    )
    mapping: dict[str, str] = Field({}, description="New names in the target, as in d=data or d:a=x:amount.")

    @model_validator(mode="after")
    def _names_parse(self) -> Self:
        for old, new in self.mapping.items():
            if (":" in old) != (":" in new) or not old.strip() or not new.strip():
                raise ConfigError(f"mapping has '{old}': '{new}'. Map a family to a family, or a column to a column.")
        if len(set(self.column_renames.values())) + len(set(self.family_renames.values())) < len(self.mapping):
            raise ConfigError("mapping has a name twice. Each family or column needs a name of its own.")
        _ = self.chosen_columns
        return self

    @property
    def target(self) -> str:
        return self.target_table or self.table

    @property
    def chosen_columns(self) -> tuple[Column, ...]:
        return tuple(dict.fromkeys(map(split_column, self.columns)))

    @property
    def family_renames(self) -> dict[bytes, bytes]:
        return {unescape(old.strip()): unescape(new.strip()) for old, new in self.mapping.items() if ":" not in old}

    @property
    def column_renames(self) -> dict[Column, Column]:
        return {split_column(old): split_column(new) for old, new in self.mapping.items() if ":" in old}


class SelectionSpec(PairSpec, ReadSpec):
    versions: int | None = Field(
        None, ge=1, lt=2**31, description="Take only so many of the newest visible versions (default: all)."
    )
    timestamp: int | None = Field(
        None, ge=0, lt=END_OF_TIME, description="Fixed timestamp of the target's cells; takes the newest version only."
    )

    @model_validator(mode="after")
    def _one_version_a_timestamp(self) -> Self:
        if self.timestamp is not None and self.versions not in (None, 1):
            raise ConfigError("With a fixed timestamp, a column has room for one version. Leave `versions` out.")
        return self

    @property
    def newest(self) -> int | None:
        """How many versions are taken, if not all."""
        return self.versions if self.timestamp is None else 1


class CopySpec(SelectionSpec, WriteSpec):
    """Copy a table to another cluster, or to another name."""

    @model_validator(mode="after")
    def _increments_are_whole(self) -> Self:
        if self.window.incremental and self.newest:
            setting = "`versions`" if self.timestamp is None else "a fixed timestamp"
            raise ConfigError(f"A copy with {setting} carries no deletes, so it cannot be incremental.")
        return self

    def job(self, run: "Run") -> "Job[Any]":
        from airflow_provider_hbase_migrate.jobs.copy.job import CopyJob

        return CopyJob(self, run)
