"""Our own exports, read back by the types in their schema's metadata."""

import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import binary_from, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.columns import Column, ValueType
from airflow_provider_hbase_migrate.cells.merge import in_order
from airflow_provider_hbase_migrate.cells.ops import types_of
from airflow_provider_hbase_migrate.cells.types import encode
from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.jobs.load.layout import CellSource, KeyPart, Layout

_EMPTY = binary_from([b""])[0]


def export_mode(schema: pa.Schema) -> str | None:
    """`kv` or `wide`; None for another program's file."""
    return (schema.metadata or {}).get(b"hbase_mode", b"").decode() or None


def version_field(schema: pa.Schema) -> str | None:
    """Only KV exports and change feeds keep timestamps."""
    name = "version" if export_mode(schema) == "kv" else "_version"
    return name if name in schema.names else None


def wide_layout(schema: pa.Schema) -> Layout:
    cells: dict[bytes, CellSource] = {}
    for field in schema:
        if cell := (field.metadata or {}).get(b"hbase_column"):
            column = Column.parse(cell.decode())
            cells.setdefault(cell, CellSource(column.family, column.qualifier, (field.name,), _type_of(field)))
    version = version_field(schema)
    # A change feed's rows are whole, so a null there says that the cell is gone.
    key = KeyPart("rowkey", type=_type_of(schema.field("rowkey")))
    return Layout((key,), tuple(cells.values()), version_field=version, nulls="delete" if version else "skip")


def kv_families(families: pa.ChunkedArray) -> list[bytes]:
    return encode(pc.unique(families), ValueType("escaped")).to_pylist()


def kv_cells(batch: pa.RecordBatch) -> Cells:
    if batch["version"].null_count:
        raise DataError("A KV export has a record without a version.")
    row, qualifier, value = (
        pc.coalesce(encode(batch[name], _type_of(batch.schema.field(name))), _EMPTY)
        for name in ("rowkey", "qualifier", "value")
    )
    family = encode(batch["family"], ValueType("escaped"))
    return in_order(
        Cells.from_columns(row, family, qualifier, to_numpy(batch["version"]), types_of(batch["op"]), value)
    )


def _type_of(field: pa.Field) -> ValueType:
    return ValueType.parse(field.metadata[b"hbase_type"].decode())
