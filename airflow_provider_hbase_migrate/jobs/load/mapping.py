"""Turns batches of rows into cells."""

from collections.abc import Callable
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import (
    Indices,
    Mask,
    binary_from,
    binary_parts,
    picked,
    to_arrow,
    to_numpy,
)
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.casts import present
from airflow_provider_hbase_migrate.cells.columns import ValueType
from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME, MAX_ROW_LENGTH
from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.cells.types import MisfitError, decode, encode, expectation
from airflow_provider_hbase_migrate.errors import ConfigError, DataError
from airflow_provider_hbase_migrate.jobs.load.batches import SPARSE
from airflow_provider_hbase_migrate.jobs.load.layout import CellSource, KeyPart, Layout
from airflow_provider_hbase_migrate.jobs.load.values import Values, mixed_types

Reject = Callable[[DataError, int], None]
"""Hears the first cause, and the number, of rows that cannot be written. If it returns, they are left out."""

_EMPTY = binary_from([b""])[0]
_LONG = ValueType("long")


def refuse(error: DataError, rows: int) -> None:
    raise error


class Mapper:
    """For one stream, on one thread."""

    def __init__(self, layout: Layout, source: str = "the source", reject: Reject = refuse, first_row: int = 0) -> None:
        self.layout, self.source, self.reject, self.first_row = layout, source, reject, first_row
        self.rows = self.rows_without_cells = 0
        self.found: set[CellSource] = set()
        """The layout's cells whose field has been seen."""
        self._own_types: dict[str, str] = {}

    def cells(self, batch: pa.RecordBatch, timestamp: int) -> Cells:
        """In HBase's order. Of rows with one key and version, the later wins. A version field overrides `timestamp`."""
        if not batch.num_rows:
            return Cells.from_tuples([])
        cells = _Conversion(self, batch).cells(timestamp)
        self.rows += batch.num_rows
        return cells

    def check(self, empty: pa.RecordBatch) -> None:
        """Name a field that batches like this one lack."""
        _Conversion(self, empty).cells(0)

    def outcome(self) -> dict[str, Any]:
        absent = [str(cell) for cell in self.layout.cells if self.rows and cell not in self.found]
        return {"source_rows": self.rows, "rows_without_cells": self.rows_without_cells, "absent_columns": absent}

    def own_type(self, values: Values) -> ValueType:
        kind = values.own_type()
        if values.array.null_count < len(values.array):
            first = self._own_types.setdefault(values.field.name, kind.name)
            if first != kind.name:
                raise mixed_types(values.field.name, f"{first} and {kind.name}")
        return kind


class _Conversion:
    def __init__(self, mapper: Mapper, batch: pa.RecordBatch) -> None:
        self._mapper, self._layout, self._batch = mapper, mapper.layout, batch
        self._good = np.ones(batch.num_rows, bool)
        self._keys: pa.Array | None = None
        self._used: set[int] = set()
        self._names: list[str] = batch.schema.names
        self._by_folded_name: dict[str, list[int]] = {}
        for index, name in enumerate(self._names):
            self._by_folded_name.setdefault(name.casefold(), []).append(index)

    def cells(self, timestamp: int) -> Cells:
        keys = self._keys = self._row_keys()
        versions = self._versions(timestamp)
        columns = self._columns()
        filled = np.zeros((len(keys), len(columns)), bool)
        for number, (_, values) in enumerate(columns):
            filled[:, number] = present(values)
        written = filled if self._layout.nulls in (None, "skip") else np.ones_like(filled)
        empty = np.count_nonzero(written, axis=1) == 0
        if self._layout.nulls is None:
            advice = "Pass nulls='skip' to leave such rows out, or nulls='empty' to write empty cells."
            self._reject(empty, lambda _: f"all its values are null, and HBase has no row without a cell. {advice}")
        self._mapper.rows_without_cells += int((empty & self._good).sum())
        if not (rows := np.flatnonzero(self._good & ~empty)).size:
            return Cells.from_tuples([])

        row, column, in_order = _arrange(keys, versions, rows, written)
        marker = ~filled[row, column] if self._layout.nulls == "delete" else np.False_
        pool = pa.concat_arrays([values for _, values in columns])
        cells = Cells.from_columns(
            picked(keys, row),
            picked(binary_from([cell.family for cell, _ in columns]), column),
            picked(binary_from([cell.qualifier for cell, _ in columns]), column),
            # A marker hides its own timestamp too, which would hide the value that a retry may bring.
            np.maximum(versions[row] - marker, 0),
            np.where(marker, CellType.DeleteColumn, CellType.Put),
            picked(pc.coalesce(pool, _EMPTY), column * len(keys) + row),
        )
        if not in_order:
            return cells.sorted()
        cells.row_starts = np.flatnonzero(np.diff(row, prepend=-1))
        return cells

    def _row_keys(self) -> pa.Array:
        keys = pc.binary_join_element_wise(*map(self._key_part, self._layout.key), _EMPTY, null_handling="skip")
        lengths = np.diff(binary_parts(keys)[1])
        self._reject(
            (lengths == 0) | (lengths > MAX_ROW_LENGTH),
            lambda row: f"its row key has {lengths[row]:,} bytes, and HBase takes 1 to {MAX_ROW_LENGTH:,}.",
        )
        return keys

    def _key_part(self, part: KeyPart) -> pa.Array | pa.Scalar:
        if part.field is None:
            constant = binary_from([part.constant])
            return (encode(constant, part.type) if part.type else constant)[0]
        values = self._field(part.field)
        if not part.type and values.own_type().name == "decimal":
            raise ConfigError(f"A decimal in a row key needs its scale, as in '{part.field}|decimal(19,2)'.")
        self._reject(~present(values.array), lambda _: f"field '{part.field}' of its row key is null or missing.")
        return pc.coalesce(self._encoded(values, part.type), _EMPTY)

    def _versions(self, timestamp: int) -> Indices:
        if (name := self._layout.version_field) is None:
            return np.full(self._batch.num_rows, timestamp)
        versions = decode(self._encoded(self._field(name), _LONG), _LONG)
        numbers = to_numpy(versions)
        self._reject(
            ~present(versions) | (numbers < 0) | (numbers == END_OF_TIME),
            lambda row: (
                f"its version, field '{name}', is {versions[row]}. It must be a time or milliseconds since 1970."
            ),
        )
        return numbers

    def _columns(self) -> list[tuple[CellSource, pa.Array]]:
        sources = [(cell, self._field(*cell.fields)) for cell in self._layout.cells]
        self._mapper.found.update(cell for cell, values in sources if values.field.name in self._names)
        if family := self._layout.family:
            for index in sorted(set(range(len(self._names))) - self._used):
                cell = CellSource(family, self._names[index].encode(), (self._names[index],))
                sources.append((cell, Values.of(self._batch, index)))
        sources.sort(key=lambda source: (source[0].family, source[0].qualifier))
        for (cell, one), (following, other) in pairwise(sources):
            if (cell.family, cell.qualifier) == (following.family, following.qualifier):
                raise ConfigError(
                    f"Fields '{one.field.name}' and '{other.field.name}' would both be {cell}. Rename one."
                )
        return [(cell, self._encoded(values, cell.type)) for cell, values in sources]

    def _field(self, *names: str) -> Values:
        sparse = SPARSE in (self._batch.schema.metadata or {})
        alike = sorted({index for name in names for index in self._by_folded_name.get(name.casefold(), ())})
        found = [index for index in alike if self._names[index] in names] or ([] if sparse else alike)
        if len(found) > 1:
            listed = " and ".join(f"'{self._names[index]}'" for index in found)
            raise ConfigError(
                f"{listed} in {self._mapper.source} could both be meant. Choose with 'as', or rename one."
            )
        if found:
            self._used.add(found[0])
            return Values.of(self._batch, found[0])
        if sparse:
            return Values(pa.field(names[0], pa.null()), pa.nulls(self._batch.num_rows))
        nearest = get_close_matches(names[0], self._names, n=1)
        hint = f"Did you mean '{nearest[0]}'?" if nearest else f"It has: {', '.join(self._names[:50])}."
        raise ConfigError(f"There is no field '{names[0]}' in {self._mapper.source}. {hint}")

    def _encoded(self, values: Values, declared: ValueType | None) -> pa.Array:
        kind = declared or self._mapper.own_type(values)
        try:
            return values.encoded(kind, self._layout.zone)
        except MisfitError as error:
            misfits = np.zeros(len(values.array), bool)
            misfits[error.indices] = True
            self._reject(
                misfits,
                lambda row: (
                    f"field '{values.field.name}' is {shown(values.array[row])}, "
                    f"which does not fit {kind} ({expectation(kind)})."
                ),
            )
            return error.rest

    def _reject(self, bad: Mask, cause: Callable[[int], str]) -> None:
        if (rows := np.flatnonzero(bad & self._good)).size:
            first = int(rows[0])
            key = "" if self._keys is None else f" (key {shown(self._keys[first])})"
            place = f"Row {self._mapper.first_row + self._mapper.rows + first + 1:,} of {self._mapper.source}{key}"
            self._mapper.reject(DataError(f"{place}: {cause(first)}"), len(rows))
            self._good[rows] = False


def _arrange(keys: pa.Array, versions: Indices, rows: Indices, written: Mask) -> tuple[Indices, Indices, bool]:
    """The row and column of each cell, and whether they are in HBase's order."""
    rows = rows[np.argsort(versions[rows], kind="stable")]
    rows = rows[to_numpy(pc.sort_indices(keys.take(to_arrow(rows))))]
    ordered = keys.take(to_arrow(rows))
    rank, column = np.nonzero(written[rows])
    repeats = to_numpy(pc.equal(ordered[1:], ordered[:-1]))
    if not repeats.any():
        return rows[rank], column, True
    group = np.append(0, np.cumsum(~repeats | (np.diff(versions[rows]) != 0)))
    _, from_the_end = np.unique((group[rank] * written.shape[1] + column)[::-1], return_index=True)
    last = len(rank) - 1 - from_the_end
    return rows[rank[last]], column[last], False


def shown(scalar: pa.Scalar) -> str:
    """For a message."""
    if (value := scalar.as_py()) is None:
        return "null"
    return f"'{escape(value[:100]) if isinstance(value, bytes) else str(value)[:100]}'"
