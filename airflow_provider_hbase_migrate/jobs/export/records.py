"""Cells as typed records: one for each cell (KV) or one for each row (wide)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import (
    Indices,
    Mask,
    binary_array,
    binary_from,
    picked,
    to_arrow,
    to_numpy,
)
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.casts import nulled, present
from airflow_provider_hbase_migrate.cells.columns import Column, ValueType
from airflow_provider_hbase_migrate.cells.names import families_and_qualifiers, row_numbers
from airflow_provider_hbase_migrate.cells.ops import ops_of
from airflow_provider_hbase_migrate.cells.pivot import MISSING, Pivot, rows_of, spread
from airflow_provider_hbase_migrate.cells.spellings import to_escaped
from airflow_provider_hbase_migrate.cells.types import MisfitError, arrow_type, decode

_SLOTS_PER_BATCH = 1 << 19


class Misfit(NamedTuple):
    """Cells whose `part` (row key, qualifier or value) does not fit `type`."""

    cells: Cells
    part: str
    type: ValueType


OnMisfit = Callable[[Misfit], None]


class Records(ABC):
    """Safe to share between threads."""

    schema: pa.Schema

    def __init__(self, key_type: ValueType) -> None:
        self._key_type = key_type

    @abstractmethod
    def batches(self, cells: Cells, on_misfit: OnMisfit) -> Iterator[pa.RecordBatch]:
        """If `on_misfit` returns, the record is left out or, for a value of a wide record, holds null.

        A column of text may come as a dictionary array.
        """

    def _keys(self, cells: Cells, on_misfit: OnMisfit) -> pa.Array:
        """One for each row; null if it does not fit."""
        keys, bad = _decoded(cells.rows_at(cells.row_starts), self._key_type)
        if len(bad):
            on_misfit(Misfit(cells.filter(np.isin(row_numbers(cells), bad)), "row key", self._key_type))
        return keys

    def _batch(self, arrays: list[pa.Array], keep: Mask) -> pa.RecordBatch:
        batch = pa.RecordBatch.from_arrays(arrays, self.schema.names)
        return batch if keep.all() else batch.filter(to_arrow(keep))


class KeyValueRecords(Records):
    def __init__(self, key_type: ValueType, qualifier_type: ValueType, value_type: ValueType) -> None:
        super().__init__(key_type)
        self._qualifier_type, self._value_type = qualifier_type, value_type
        self.schema = pa.schema(
            [
                _field("rowkey", key_type),
                ("version", pa.int64()),
                ("op", pa.string()),
                ("family", pa.string()),
                _field("qualifier", qualifier_type),
                _field("value", value_type),
            ],
            metadata={"hbase_mode": "kv"},
        )

    def batches(self, cells: Cells, on_misfit: OnMisfit) -> Iterator[pa.RecordBatch]:
        keys, rows = self._keys(cells, on_misfit), row_numbers(cells)
        keep, kinds = present(keys).take(rows), cells.type

        def set_aside(part: str, kind: ValueType, bad: Indices) -> None:
            if len(bad := bad[keep[bad]]):
                on_misfit(Misfit(cells.take(bad), part, kind))
                keep[bad] = False

        families, raw_names = families_and_qualifiers(cells)
        names, columns = _decoded(raw_names.dictionary, self._qualifier_type)[0], to_numpy(raw_names.indices)
        if names.null_count:
            whole_family = (kinds == CellType.DeleteFamily) | (kinds == CellType.DeleteFamilyVersion)
            set_aside("qualifier", self._qualifier_type, np.flatnonzero(~present(names).take(columns) & ~whole_family))
        kind = self._value_type
        values, bad = _decoded(cells.value if kind.is_byte_string else nulled(cells.value, kinds == CellType.Put), kind)
        set_aside("value", kind, bad)
        families = picked(to_escaped(families.dictionary).values, to_numpy(families.indices))
        arrays = [_repeated(keys, rows), to_arrow(cells.timestamp), ops_of(kinds), families, _repeated(names, columns)]
        yield self._batch([*arrays, values], keep)


class WideRecords(Records):
    """Takes whole rows. Columns of one type are decoded together, so that a thousand cost no more calls than ten."""

    def __init__(self, key_type: ValueType, columns: Sequence[Column], feed: bool) -> None:
        super().__init__(key_type)
        self._columns, self._feed = columns, feed
        sources = {cell: n for n, cell in enumerate(dict.fromkeys((c.family, c.qualifier) for c in columns))}
        self._pivot = Pivot(list(sources))
        self._sources = np.array([sources[column.family, column.qualifier] for column in columns])
        self._by_type: dict[ValueType, list[int]] = {}
        for number, column in enumerate(columns):
            self._by_type.setdefault(column.type, []).append(number)
        fields = [_field("rowkey", key_type), *(_field(c.name, c.type, hbase_column=c.cell) for c in columns)]
        if feed:
            fields += [("_version", pa.int64()), ("_deleted", pa.bool_())]
        self.schema = pa.schema(fields, metadata={"hbase_mode": "wide"})

    def batches(self, cells: Cells, on_misfit: OnMisfit) -> Iterator[pa.RecordBatch]:
        step = max(_SLOTS_PER_BATCH // len(self._columns), 1)  # nulls take room too
        for first in range(0, len(cells.row_starts), step):
            yield self._records(rows_of(cells, first, first + step), on_misfit)

    def _records(self, cells: Cells, on_misfit: OnMisfit) -> pa.RecordBatch:
        keys = self._keys(cells, on_misfit)
        keep, slots, count = present(keys), self._pivot.slots(cells), len(keys)
        slots[:, ~keep] = MISSING
        spans = _value_spans(cells)
        arrays = [keys] * (1 + len(self._columns))
        for kind, numbers in self._by_type.items():
            picks = slots[self._sources[numbers]].ravel()
            filled = picks != MISSING
            picks = picks if filled.all() else picks.take(np.flatnonzero(filled))
            values, bad = _decoded(pc.take(spans, to_arrow(2 * picks), boundscheck=False), kind)
            if len(bad):
                on_misfit(Misfit(cells.take(np.sort(picks[bad])), "value", kind))
            values = spread(values, filled)
            for place, number in enumerate(numbers):
                arrays[1 + number] = values.slice(place * count, count)
        if self._feed:
            arrays.append(to_arrow(np.maximum.reduceat(cells.timestamp, cells.row_starts)))
            arrays.append(to_arrow((slots == MISSING).all(axis=0)))
        return self._batch(arrays, keep)


def _field(name: str, kind: ValueType, **metadata: str) -> pa.Field:
    """The metadata lets a load turn the records back into cells."""
    return pa.field(name, arrow_type(kind), metadata={"hbase_type": str(kind), **metadata})


def _repeated(values: pa.Array, indices: Indices) -> pa.Array:
    if values.type not in (pa.string(), pa.binary()):
        return values.take(to_arrow(indices))
    # Only records that are left out have null text, which Parquet refuses in a dictionary.
    return picked(pc.coalesce(values, binary_from([b""]).view(values.type)[0]), indices)


def _value_spans(cells: Cells) -> pa.Array:
    """Item 2i is the value of cell i. Unlike `cells.value`, this copies nothing."""
    bounds = np.empty(2 * len(cells), np.int32)
    bounds[::2], bounds[1::2] = cells.layout.value, cells.layout.tags
    return binary_array(cells.data, bounds)


def _decoded(values: pa.Array, kind: ValueType) -> tuple[pa.Array, Indices]:
    try:
        return decode(values, kind), np.zeros(0, np.int64)
    except MisfitError as error:
        return error.rest, error.indices
