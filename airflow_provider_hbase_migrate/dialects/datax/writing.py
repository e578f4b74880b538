"""hbase11xwriter: records become cells, or are dirty."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import Mask, binary_from, to_arrow, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.casts import present
from airflow_provider_hbase_migrate.cells.columns import ValueType
from airflow_provider_hbase_migrate.dialects.datax.conversions import Converter
from airflow_provider_hbase_migrate.dialects.datax.fields import split_column
from airflow_provider_hbase_migrate.dialects.datax.hbase_settings import HBaseWriter, KeyColumn
from airflow_provider_hbase_migrate.dialects.datax.records import EMPTY, UNREADABLE, Values, from_batch
from airflow_provider_hbase_migrate.errors import ConfigError, DataError
from airflow_provider_hbase_migrate.jobs.load.layout import CellSource, KeyPart, Layout
from airflow_provider_hbase_migrate.jobs.load.mapping import Mapper, Reject, shown

_BYTES = ValueType("binary")
_NO_BYTES = binary_from([b""])[0]
_VERSION = "versionColumn"


def layout_of(writer: HBaseWriter) -> Layout:
    """For batches whose fields are converted already, and named after the writer's settings."""
    key = tuple(_key_part(number, part, writer.encoding) for number, part in enumerate(writer.rowkey_column))
    cells = tuple(
        CellSource(*split_column(column.name), (f"column[{number}]",), _BYTES)
        for number, column in enumerate(writer.column)
    )
    versioned = writer.version_column is not None and writer.version_column.index >= 0
    nulls = "skip" if writer.null_mode == "skip" else "empty"
    return Layout(key, cells, version_field=_VERSION if versioned else None, nulls=nulls)  # type: ignore[arg-type]


def _key_part(number: int, part: KeyColumn, encoding: str) -> KeyPart:
    if part.value is None:
        return KeyPart(f"rowkeyColumn[{number}]", type=_BYTES)
    try:
        return KeyPart(None, part.value.encode(encoding), None if part.type == "string" else ValueType(part.type))
    except UnicodeError:
        raise ConfigError(f"The constant of rowkeyColumn[{number}] does not exist in {encoding}.") from None


class RecordWriter:
    """For one stream of records, on one thread."""

    def __init__(self, writer: HBaseWriter, converter: Converter, source: str, reject: Reject) -> None:
        self._writer, self._converter, self._source, self._reject = writer, converter, source, reject
        self._mapper = Mapper(layout_of(writer), f"the clean records of {source}", self._dirty)
        self._records = self._dirty_records = 0
        self._fields: list[list[Values]] = []
        self._clean = np.ones(0, bool)

    def cells(self, batch: pa.RecordBatch, timestamp: int) -> Cells:
        self._fields, self._clean = from_batch(batch), np.ones(batch.num_rows, bool)
        for index, field in enumerate(self._fields):
            for kind, array in field:
                if kind == UNREADABLE:
                    self._drop(present(array), index, array, "does not fit the reader's type")
        columns = self._key_columns() | self._version_column()
        for number, column in enumerate(self._writer.column):
            columns[f"column[{number}]"] = self._encoded(column.index, column.type, keep_empty=column.type == "string")
        converted = pa.RecordBatch.from_arrays(list(columns.values()), names=list(columns))
        self._records += batch.num_rows
        return self._mapper.cells(
            converted if self._clean.all() else converted.filter(to_arrow(self._clean)), timestamp
        )

    def outcome(self) -> dict[str, int]:
        empty = self._mapper.rows_without_cells
        return {"source_rows": self._records, "dirty_records": self._dirty_records, "rows_without_cells": empty}

    def _key_columns(self) -> dict[str, pa.Array]:
        columns = {}
        for number, part in enumerate(self._writer.rowkey_column):
            if part.index >= 0:
                encoded = self._encoded(part.index, part.type)
                if self._writer.null_mode == "skip":
                    self._drop(~present(encoded), part.index, encoded, "is part of the row key")
                columns[f"rowkeyColumn[{number}]"] = pc.coalesce(encoded, _NO_BYTES)
        return columns

    def _version_column(self) -> dict[str, pa.Array]:
        version = self._writer.version_column
        if version is None or version.index < 0:
            return {}
        wanted = "a version: a number of milliseconds, a date, or text as in 2026-03-02 01:00:00 250"
        versions = self._converted(version.index, self._converter.version, wanted)
        self._drop(~present(versions) | (to_numpy(versions) < 0), version.index, versions, f"must be {wanted}")
        return {_VERSION: versions}

    def _encoded(self, index: int, type_name: str, keep_empty: bool = False) -> pa.Array:
        wanted = f"text in {self._writer.encoding}" if type_name == "string" else type_name
        return self._converted(index, lambda values: self._converter.encoded(values, type_name), wanted, keep_empty)

    def _converted(
        self, index: int, convert: Callable[[Values], pa.Array], wanted: str, keep_empty: bool = False
    ) -> pa.Array:
        results = []
        for values in self._field(index):
            if values.kind != UNREADABLE and (keep_empty or values.kind != EMPTY):
                results.append(result := convert(values))
                if result.null_count > values.array.null_count:
                    self._drop(present(values.array) & ~present(result), index, values.array, f"does not fit {wanted}")
        return pc.coalesce(*results) if results[1:] else results[0]

    def _field(self, index: int) -> Sequence[Values]:
        if index >= len(self._fields):
            raise ConfigError(f"The writer uses index {index}, but the reader's last is {len(self._fields) - 1}.")
        return self._fields[index]

    def _drop(self, bad: Mask, index: int, values: pa.Array, cause: str) -> None:
        if (rows := np.flatnonzero(bad & self._clean)).size:
            self._clean[rows] = False
            first = int(rows[0])
            place = f"Record {self._records + first + 1:,} of {self._source}"
            self._dirty(DataError(f"{place}: index {index} is {shown(values[first])}, and {cause}."), len(rows))

    def _dirty(self, error: DataError, count: int) -> None:
        self._dirty_records += count
        self._reject(error, count)
