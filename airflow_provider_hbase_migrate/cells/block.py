"""A batch of cells, kept in HBase's own cell-block encoding and viewed as columns on demand.

One cell:  int32 length of the rest | int32 key length | int32 value length | key | value | [uint16 length | tags]
Its key:   int16 row length | row | int8 family length | family | qualifier | int64 timestamp | int8 type
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import (
    Bytes,
    Indices,
    Mask,
    at_every_byte,
    binary_array,
    binary_from,
    binary_parts,
    join_each,
    picked,
    to_arrow,
    to_numpy,
)
from airflow_provider_hbase_migrate.cells.cached import cached
from airflow_provider_hbase_migrate.cells.offsets import SMALLEST_CELL, find_offsets
from airflow_provider_hbase_migrate.cells.ranges import MAX_ROW_LENGTH
from airflow_provider_hbase_migrate.errors import DataError

_HEAD = np.dtype([("rest", ">i4"), ("key", ">i4"), ("value", ">i4"), ("row", ">i2")])
_TAIL = np.dtype([("timestamp", ">i8"), ("type", "u1")])
_MAX_FAMILY_LENGTH = 127

Cell = tuple[bytes, bytes, bytes, int, int, bytes]
"""Row, family, qualifier, timestamp, type, value."""
SortKey = tuple[bytes, bytes, bytes, int, int]


class CellType(IntEnum):
    Put = 4
    Delete = 8
    DeleteFamilyVersion = 10
    DeleteColumn = 12
    DeleteFamily = 14


class Layout(NamedTuple):
    """Where each cell's fields begin in `Cells.data`."""

    row: Indices
    column: Indices
    timestamp: Indices
    value: Indices
    tags: Indices


class Cells:
    """Immutable. Slices share the buffer: `data` may hold more than `encoded`."""

    def __init__(self, data: Bytes, offsets: Indices, row_starts: Indices | None = None) -> None:
        self.data = data
        self.offsets = offsets
        if row_starts is not None:
            self.row_starts = row_starts

    @classmethod
    def parse(cls, data: Bytes, count: int, row_starts: Indices | None = None) -> "Cells":
        return cls(data, find_offsets(data, count), row_starts)

    @classmethod
    def from_columns(
        cls,
        row: pa.Array,
        family: pa.Array,
        qualifier: pa.Array,
        timestamp: npt.ArrayLike,
        type: npt.ArrayLike,
        value: pa.Array,
        tags: pa.Array | None = None,
    ) -> "Cells":
        """Arrays are binary or dictionaries of it, without nulls; empty `tags` mean none.

        `timestamp` and `type` may be single numbers.
        """
        row_length, family_length, qualifier_length, value_length = map(_lengths, (row, family, qualifier, value))
        if row_length.min(initial=1) == 0 or row_length.max(initial=0) > MAX_ROW_LENGTH:
            raise DataError(f"A row key must have 1 to {MAX_ROW_LENGTH:,} bytes.")
        if family_length.max(initial=0) > _MAX_FAMILY_LENGTH:
            raise DataError(f"A family name must have at most {_MAX_FAMILY_LENGTH} bytes.")
        key_length = row_length + family_length + qualifier_length + 12
        rest = key_length + value_length + 8
        trailer = []
        if tags is not None and (tags_length := _lengths(tags)).any():
            tagged = tags_length > 0
            rest += tags_length + 2 * tagged
            prefixes = tags_length[tagged].astype(">u2").view(np.uint8)
            trailer = [binary_array(prefixes, np.append(0, np.cumsum(2 * tagged))), tags]
        head, tail = np.empty(len(row), _HEAD), np.empty(len(row), _TAIL)
        head["rest"], head["key"], head["value"], head["row"] = rest, key_length, value_length, row_length
        tail["timestamp"], tail["type"] = timestamp, type
        fields = [_items(head), row, _items(family_length.astype(np.uint8)), family, qualifier, _items(tail), value]
        cells = cls._from_encoded(join_each(*fields, *trailer))
        cells._head, cells.has_tags, cells.type = head, bool(trailer), tail["type"].copy()
        return cells

    @classmethod
    def from_tuples(cls, cells: Iterable[Cell]) -> "Cells":
        columns: list[Any] = list(zip(*cells, strict=True)) or [()] * 6
        row, family, qualifier, timestamp, kind, value = columns
        row, family, qualifier, value = map(binary_from, (row, family, qualifier, value))
        return cls.from_columns(row, family, qualifier, timestamp, kind, value)

    @classmethod
    def concat(cls, blocks: Sequence["Cells"]) -> "Cells":
        if len(blocks) == 1:
            return blocks[0]
        return cls._from_encoded(pa.concat_arrays([binary_from([]), *(block._each for block in blocks)]))

    @classmethod
    def _from_encoded(cls, each: pa.Array) -> "Cells":
        data, offsets = binary_parts(each)
        return cls(data, offsets.astype(np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, span: slice) -> "Cells":
        start, stop, _ = span.indices(len(self))
        if stop - start == len(self):
            return self
        part = Cells(self.data, self.offsets[start : max(start, stop) + 1])
        known = vars(self)
        vars(part).update({name: known[name][start:stop] for name in ("_head", "type") if name in known})
        if part and (rows := known.get("row_starts")) is not None:
            part.row_starts = rows[rows.searchsorted(start, "right") - 1 : rows.searchsorted(stop)] - start
            part.row_starts[0] = 0
        return part

    def take(self, indices: Indices) -> "Cells":
        return self._from_encoded(self._each.take(to_arrow(indices)))

    def filter(self, keep: Mask) -> "Cells":
        return self if keep.all() else self._from_encoded(self._each.filter(to_arrow(keep)))

    def sorted(self) -> "Cells":
        """In HBase's order. Cells with equal keys keep theirs."""
        columns = [self.row, self.family, self.qualifier, to_arrow(~self.timestamp), to_arrow(~self.type)]
        batch = pa.RecordBatch.from_arrays(columns, names=list("rfqst"))
        return self.take(to_numpy(pc.sort_indices(batch, [(name, "ascending") for name in batch.schema.names])))

    def with_timestamps(self, timestamps: npt.ArrayLike) -> "Cells":
        data, first = self.encoded.copy(), self.offsets[0]
        at_every_byte(data, "V8")[self.layout.timestamp - first] = np.asarray(timestamps, ">i8").view("V8")
        cells = Cells(data, self.offsets - first)
        unchanged = ("row_starts", "_head", "has_tags", "type", *(() if first else ("layout",)))
        vars(cells).update({name: value for name, value in vars(self).items() if name in unchanged})
        return cells

    def without_tags(self) -> "Cells":
        if not self.has_tags:
            return self
        starts, ends = self.offsets[:-1], self.layout.tags
        rest = _items((ends - starts - 4).astype(">i4"))
        return self._from_encoded(join_each(rest, self.between(starts + 4, ends)))

    @property
    def encoded(self) -> Bytes:
        """The cell block, as HBase's RPC carries it."""
        return self.data[self.offsets[0] : self.offsets[-1]]

    @property
    def nbytes(self) -> int:
        return int(self.offsets[-1] - self.offsets[0])

    @cached
    def layout(self) -> Layout:
        starts, ends = self.offsets[:-1], self.offsets[1:]
        head = self._head
        row = starts + _HEAD.itemsize
        column = row + head["row"]
        value = starts + head["key"]
        value += 12
        timestamp, tags = value - _TAIL.itemsize, value + head["value"]
        if ((column < row) | (timestamp <= column) | (tags < value) | (ends < tags)).any():
            raise damaged()
        return Layout(row, column, timestamp, value, tags)

    @cached
    def has_tags(self) -> bool:
        head = self._head
        return int(head["key"].sum()) + int(head["value"].sum()) + 12 * len(self) != self.nbytes

    @cached
    def row(self) -> pa.Array:
        return self.between(self.layout.row, self.layout.column)

    @cached
    def family(self) -> pa.Array:
        return self.between(self.layout.column + 1, self._qualifier_starts)

    @cached
    def qualifier(self) -> pa.Array:
        return self.between(self._qualifier_starts, self.layout.timestamp)

    @cached
    def column(self) -> pa.Array:
        """Family and qualifier as one value, comparable with `column_key`."""
        return self.between(self.layout.column, self.layout.timestamp)

    @cached
    def distinct_columns(self) -> pa.DictionaryArray:
        """`column` as a dictionary array."""
        names, rows = self.column, self.row_starts
        # Where every row has every column, the names repeat, which is quicker to confirm than to look each one up.
        if len(rows) > 2 and names[(period := int(rows[2] - rows[1])) :].equals(names[:-period]):
            first = pc.dictionary_encode(names[:period])
            return picked(first.dictionary, np.tile(to_numpy(first.indices), len(self) // period + 1)[: len(self)])
        return pc.dictionary_encode(names)

    @cached
    def key(self) -> pa.Array:
        """All but the value, as HBase encodes it. Fit for equality, not for order."""
        return self.between(self.layout.row - 2, self.layout.value)

    @cached
    def value(self) -> pa.Array:
        return self.between(self.layout.value, self.layout.tags)

    @cached
    def tags(self) -> pa.Array:
        """Empty where a cell has none."""
        return self.between(np.minimum(self.layout.tags + 2, self.offsets[1:]), self.offsets[1:])

    @cached
    def timestamp(self) -> npt.NDArray[np.int64]:
        return self._gather(self.layout.timestamp, np.dtype(">i8")).astype(np.int64)

    @cached
    def type(self) -> npt.NDArray[np.uint8]:
        return self.data.take(self.layout.value - 1)

    @cached
    def row_starts(self) -> Indices:
        """The index of each row's first cell in this block."""
        if not self:
            return np.zeros(0, np.int64)
        return np.append(0, np.flatnonzero(to_numpy(pc.not_equal(self.row[1:], self.row[:-1]))) + 1)

    def rows_at(self, indices: Indices) -> pa.Array:
        """The row keys of some cells, in ascending places, without a look at the others."""
        return Cells(self.data, np.append(self.offsets[indices], self.offsets[-1])).row

    def row_at(self, index: int) -> bytes:
        start = int(self.offsets[:-1][index]) + _HEAD.itemsize
        return self.data[start : start + int.from_bytes(self.data[start - 2 : start].tobytes())].tobytes()

    def sort_key(self, index: int) -> SortKey:
        """One cell's place in HBase's order, for `bisect`."""
        start = int(self.offsets[:-1][index])
        key = self.data[start + 12 : start + 12 + int.from_bytes(self.data[start + 4 : start + 8].tobytes())].tobytes()
        family = 3 + int.from_bytes(key[:2])
        qualifier = family + key[family - 1]
        timestamp = int.from_bytes(key[-9:-1], signed=True)
        return key[2 : family - 1], key[family:qualifier], key[qualifier:-9], -timestamp, -key[-1]

    def tuples(self) -> list[Cell]:
        names = (column.to_pylist() for column in (self.row, self.family, self.qualifier))
        return list(zip(*names, self.timestamp.tolist(), self.type.tolist(), self.value.to_pylist(), strict=True))

    def between(self, starts: Indices, ends: Indices) -> pa.Array:
        """The spans of `data` as a binary array. They must ascend without overlap."""
        bounds = np.zeros(max(2 * len(starts), 1), np.int32)
        bounds[: 2 * len(starts) : 2], bounds[1::2] = starts, ends
        every_other = to_arrow(np.arange(0, 2 * len(starts), 2, dtype=np.int32))
        return pc.take(binary_array(self.data, bounds), every_other, boundscheck=False)

    @cached
    def _head(self) -> npt.NDArray[np.void]:
        if np.diff(self.offsets).min(initial=SMALLEST_CELL) < SMALLEST_CELL:
            raise damaged()
        return self._gather(self.offsets[:-1], _HEAD)

    @cached
    def _qualifier_starts(self) -> Indices:
        starts = self.layout.column + self.data.take(self.layout.column) + 1
        if (starts > self.layout.timestamp).any():
            raise damaged()
        return starts

    @property
    def _each(self) -> pa.Array:
        return binary_array(self.data, self.offsets)

    def _gather(self, positions: Indices, dtype: np.dtype[Any]) -> npt.NDArray[Any]:
        # NumPy gathers opaque items several times as fast as byte-swapped or structured ones.
        return at_every_byte(self.data, f"V{dtype.itemsize}")[positions].view(dtype)


def column_key(family: bytes, qualifier: bytes) -> bytes:
    return bytes([len(family)]) + family + qualifier


def _lengths(array: pa.Array) -> npt.NDArray[np.int32]:
    if array.null_count:
        raise DataError("A cell cannot have a null row key, family, qualifier or value.")
    if pa.types.is_dictionary(array.type):
        return _lengths(array.dictionary).take(to_numpy(array.indices))
    return np.diff(binary_parts(array)[1])


def _items(values: npt.NDArray[Any]) -> pa.Array:
    """The bytes of each item."""
    return binary_array(values.view(np.uint8), np.arange(0, values.nbytes + 1, values.itemsize, dtype=np.int32))


def damaged() -> DataError:
    return DataError("A cell block is damaged: the lengths inside a cell do not add up.")
