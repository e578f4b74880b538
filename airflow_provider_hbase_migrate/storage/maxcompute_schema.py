"""An export's schema as a MaxCompute table, and the limits that pyodps does not check."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from airflow_provider_hbase_migrate.cells.arrays import binary_parts
from airflow_provider_hbase_migrate.errors import ConfigError, ConflictError, DataError
from airflow_provider_hbase_migrate.storage.maxcompute_names import check_column_names

MAX_COLUMNS = 1200
MAX_CELL_BYTES = 8 << 20
_MAX_SCALE = 18
_MAX_PARTITION_LEVELS = 6
_PARTITION = re.compile(r"([A-Za-z]\w*)=([A-Za-z0-9][\w.:@-]{0,254})", re.ASCII)
_TYPES = {
    pa.string(): "string",
    pa.binary(): "binary",
    pa.bool_(): "boolean",
    pa.int16(): "smallint",
    pa.int32(): "int",
    pa.int64(): "bigint",
    pa.float32(): "float",
    pa.float64(): "double",
}


class TableShape:
    """Names are in lower case, as MaxCompute keeps them."""

    def __init__(self, table: str, schema: pa.Schema, partition: str) -> None:
        if len(schema) > MAX_COLUMNS:
            raise ConfigError(
                f"This export has {len(schema):,} columns, and a MaxCompute table at most {MAX_COLUMNS:,}. "
                "Share them among several tables, or use mode='kv'."
            )
        levels = _levels(partition)
        check_column_names([*schema.names, *(key for key, _ in levels)])
        self.table = table
        self.columns = {field.name.lower(): _type(field) for field in schema}
        self.partition_keys = [key.lower() for key, _ in levels]

    def statement(self, existing: Any) -> str | None:
        """What creates the table, or adds the columns that it lacks. Raises if it cannot take the export."""
        if existing is None:
            keys = dict.fromkeys(self.partition_keys, "string")
            partitioned = f" PARTITIONED BY {_definitions(keys)}" if keys else ""
            return f"CREATE TABLE IF NOT EXISTS `{self.table}` {_definitions(self.columns)}{partitioned};"
        keys_there = [column.name.lower() for column in existing.table_schema.partitions or ()]
        if keys_there != self.partition_keys:
            raise ConflictError(
                f"MaxCompute table {self.table} is partitioned by ({', '.join(keys_there)}), and this export by "
                f"({', '.join(self.partition_keys)}). Set partition= to match, or export to another table."
            )
        there = column_types(existing.table_schema)
        for name, kind in self.columns.items():
            if there.get(name, kind) != kind:
                raise ConflictError(
                    f"Column '{name}' is {there[name]} in MaxCompute table {self.table}, and {kind} in this export. "
                    "Declare the table's type, or export to another table."
                )
        missing = {name: kind for name, kind in self.columns.items() if name not in there}
        return f"ALTER TABLE `{self.table}` ADD COLUMNS IF NOT EXISTS {_definitions(missing)};" if missing else None


def column_types(schema: Any) -> dict[str, str]:
    return {column.name.lower(): str(column.type).lower().replace(" ", "") for column in schema.simple_columns}


def partition_spec(partition: str, quote: str = "") -> str:
    return ",".join(f"{key.lower()}={quote}{value}{quote}" for key, value in _levels(partition))


def check_cells(batch: pa.RecordBatch) -> None:
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if column.nbytes > MAX_CELL_BYTES and column.type in (pa.string(), pa.binary()):
            lengths = np.diff(binary_parts(column)[1])
            if lengths[row := int(lengths.argmax())] > MAX_CELL_BYTES:
                raise DataError(
                    f"Column '{name}' of row '{batch[0][row]}' has {lengths[row]:,} bytes, and MaxCompute takes "
                    "at most 8 MB in a cell. hex doubles a value's size: use the type binary, or export to Parquet."
                )


def _levels(partition: str) -> list[tuple[str, str]]:
    levels = [_PARTITION.fullmatch(level) for level in partition.split("/")] if partition else []
    if not all(levels) or len(levels) > _MAX_PARTITION_LEVELS:
        raise ConfigError(
            f"'{partition}' cannot name a MaxCompute partition. Write up to {_MAX_PARTITION_LEVELS} levels such as "
            "ds=20260302/region=eu, with letters, digits and _ . : @ - in the values."
        )
    return [(level[1], level[2]) for level in levels if level]


def _type(field: pa.Field) -> str:
    if not pa.types.is_decimal(field.type):
        return _TYPES[field.type]
    if field.type.scale > _MAX_SCALE:
        raise ConfigError(
            f"Column '{field.name}' has {field.type.scale} digits after the point, and MaxCompute's decimal at most "
            f"{_MAX_SCALE}. Lower the scale, or export the column as hex or binary."
        )
    return f"decimal({field.type.precision},{field.type.scale})"


def _definitions(columns: Mapping[str, str]) -> str:
    return f"({', '.join(f'`{name}` {kind}' for name, kind in columns.items())})"
