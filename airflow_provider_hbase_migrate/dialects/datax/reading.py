"""Where records come from, and hbase11xreader."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import pyarrow as pa

from airflow_provider_hbase_migrate.cells.arrays import binary_from, binary_parts, to_arrow, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.casts import nulled, present
from airflow_provider_hbase_migrate.cells.columns import ValueType
from airflow_provider_hbase_migrate.cells.pivot import MISSING, Pivot, whole_rows
from airflow_provider_hbase_migrate.cells.types import MisfitError, decode, encode
from airflow_provider_hbase_migrate.dialects.datax.dates import parse_dates
from airflow_provider_hbase_migrate.dialects.datax.hbase_settings import MULTI_VERSION, HBaseReader, ReadColumn
from airflow_provider_hbase_migrate.dialects.datax.records import EMPTY, NUMBER, TEXT, UNREADABLE, Values, to_batch
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.scan import ALL_VERSIONS, Scan
from airflow_provider_hbase_migrate.jobs.job import Part
from airflow_provider_hbase_migrate.jobs.planning import plan_parts

Batches = Generator[pa.RecordBatch, None, None]

_MAX_ROW_BYTES = 1 << 30
_KINDS = {"boolean": "boolean", "float": "double", "double": "double", "short": "long", "int": "long", "long": "long"}


class Source(ABC):
    encoding = "utf-8"

    @abstractmethod
    def parts(self, channels: int) -> Sequence[Part]:
        """Each with a `source` of its own."""

    @abstractmethod
    def records(self, part: Part) -> Batches: ...

    def is_table(self, cluster: Cluster, table: str) -> bool:
        """Whether it reads that table, or cannot be told from it."""
        return False

    def misses_every_row(self) -> bool:
        """Whether it has rows, but none with a column that the reader names."""
        return False


class HBaseSource(Source):
    def __init__(self, reader: HBaseReader, cluster: Cluster) -> None:
        self.encoding = reader.encoding
        self._reader, self._cluster, self._columns = reader, cluster, reader.columns
        self._pivot = Pivot(self._columns)

    def parts(self, channels: int) -> Sequence[Part]:
        schema = self._cluster.describe(self._reader.table)
        for family, _ in self._columns:
            schema.family(family)
        if self._reader.mode == MULTI_VERSION:
            self._cluster.require("versions", f"Mode {MULTI_VERSION}")
        parts = plan_parts(self._cluster, schema.name, self._reader.keys, channels)
        return [part.model_copy(update={"source": f"{schema.name}, range {n}"}) for n, part in enumerate(parts, 1)]

    def records(self, part: Part) -> Batches:
        wanted = self._reader.max_version or 1
        versions = ALL_VERSIONS if wanted == -1 else min(wanted, ALL_VERSIONS)
        scan = Scan(
            self._reader.table, part.keys, columns=self._columns, versions=versions, keys_only=not self._columns
        )
        with closing(self._cluster.scan(scan)) as blocks:
            if self._reader.mode == MULTI_VERSION:
                yield from (to_batch(self._fields_of_cells(cells)) for cells in blocks)
            else:
                yield from (to_batch(self._fields_of_rows(cells)) for cells in whole_rows(blocks, _MAX_ROW_BYTES))

    def is_table(self, cluster: Cluster, table: str) -> bool:
        if table != self._reader.table:
            return False
        ours, theirs = self._cluster.identity(), cluster.identity()
        if ours == theirs or ":" not in ours + theirs:
            return ours == theirs
        # An endpoint that keeps its cluster's ID to itself is known only by its address.
        first = _first_cell(self._cluster, table)
        return bool(first) and first == _first_cell(cluster, table)

    def misses_every_row(self) -> bool:
        def finds(**selection: Any) -> bool:
            scan = Scan(self._reader.table, self._reader.keys, versions=1, limit=1, **selection)
            with closing(self._cluster.scan(scan)) as blocks:
                return any(blocks)

        return not finds(columns=self._columns) and finds()

    def _fields_of_rows(self, cells: Cells) -> Iterator[list[Values]]:
        slots = dict(zip(self._columns, self._pivot.slots(cells), strict=True)) if self._columns else {}
        for entry in self._reader.column:
            if entry.value is not None:
                yield self._constant(entry, entry.value, len(cells.row_starts))
            elif column := entry.column:
                yield _typed(cells.value.take(to_arrow(slots[column], slots[column] != MISSING)), entry)
            else:
                yield _typed(cells.row.take(to_arrow(cells.row_starts)), entry)

    def _fields_of_cells(self, cells: Cells) -> Iterator[list[Values]]:
        numbers = self._pivot.numbers(cells)
        entries = {entry.column: entry for entry in self._reader.column}
        names = binary_from([b":".join(column).decode().encode(self.encoding) for column in self._columns])
        yield _typed(cells.row, entries[None])
        yield [Values(TEXT, names.take(to_arrow(numbers)))]
        yield [Values("long", to_arrow(cells.timestamp))]
        alike: dict[tuple[str, str], list[int]] = {}
        for number, column in enumerate(self._columns):
            alike.setdefault((entries[column].type, entries[column].format), []).append(number)
        yield [
            values
            for group in alike.values()
            for values in _typed(nulled(cells.value, np.isin(numbers, group)), entries[self._columns[group[0]]])
        ]

    def _constant(self, entry: ReadColumn, text: str, count: int) -> list[Values]:
        try:
            stored = binary_from([text.encode(self.encoding)]).take(to_arrow(np.zeros(count, np.int32)))
        except UnicodeError:
            raise ConfigError(f"The reader's constant '{text}' does not exist in {self.encoding}.") from None
        if entry.type in ("float", "double"):
            return [Values(NUMBER, stored)]
        if entry.type == "string":
            return [Values(TEXT, stored)]
        return _typed(stored if entry.type == "date" else encode(stored, ValueType(entry.type)), entry)


def _typed(stored: pa.Array, entry: ReadColumn) -> list[Values]:
    given = present(stored)
    filled = given & (np.diff(binary_parts(stored)[1]) > 0)
    values = stored if filled.all() else nulled(stored, filled)
    if entry.type in ("string", "binarystring"):
        text = values if entry.type == "string" else decode(values, ValueType("escaped")).view(pa.binary())
        empty = given & ~filled
        return [Values(TEXT, text), *([Values(EMPTY, nulled(stored, empty))] if empty.any() else [])]
    try:
        typed = parse_dates(values, entry.format) if entry.type == "date" else decode(values, ValueType(entry.type))
    except MisfitError as error:
        typed = error.rest
    if pa.types.is_floating(typed.type):
        typed = nulled(typed, present(typed) & np.isfinite(to_numpy(typed)))
    bad = filled & ~present(typed)
    unreadable = [Values(UNREADABLE, nulled(stored, bad))] if bad.any() else []
    return [Values(_KINDS.get(entry.type, "datetime"), typed), *unreadable]


def _first_cell(cluster: Cluster, table: str) -> object:
    with closing(cluster.scan(Scan(table, versions=1, limit=1))) as blocks:
        return next((cells[:1].tuples() for cells in blocks), None)
