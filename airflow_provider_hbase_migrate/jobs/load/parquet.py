"""Parquet files as the origin of a load: anyone's, or our own exports."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from airflow_provider_hbase_migrate.cells.arrays import binary_from, to_arrow
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME
from airflow_provider_hbase_migrate.errors import ConfigError, DataError
from airflow_provider_hbase_migrate.hbase.scan import ALL_VERSIONS
from airflow_provider_hbase_migrate.hbase.schema import Family
from airflow_provider_hbase_migrate.jobs.job import Details, Part
from airflow_provider_hbase_migrate.jobs.load.batches import rows_per_batch
from airflow_provider_hbase_migrate.jobs.load.exports import (
    export_mode,
    kv_cells,
    kv_families,
    version_field,
    wide_layout,
)
from airflow_provider_hbase_migrate.jobs.load.listing import Listing, list_files
from airflow_provider_hbase_migrate.jobs.load.mapping import Mapper
from airflow_provider_hbase_migrate.jobs.load.origin import Origin, Survey, layout_survey
from airflow_provider_hbase_migrate.jobs.load.spec import ImportSpec
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.writing.preflight import Volume

PART_BYTES = 128 << 20
_READ_BYTES = 8 << 20  # shared by a file's columns
_BYTES_PER_CELL = 40  # lengths, timestamp and a typical key
_SAMPLE_ROWS = 16
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class _Stretch:
    """Consecutive row groups of one file."""

    name: str
    groups: range
    first_row: int
    size: int

    @property
    def part(self) -> Part:
        return Part(source=f"{self.name}#{self.groups.start}", size=self.size)


@dataclass(frozen=True)
class _File:
    stretches: Sequence[_Stretch]
    rows: int
    cells: int
    families: Sequence[Family]
    versions: Sequence[int]
    """The bounds of an export's own timestamps."""


class ParquetFiles(Origin):
    read_ahead = False  # its reads end on a stop, and its parts overlap already

    def __init__(self, run: Run, uri: str, spec: ImportSpec) -> None:
        self._run, self._uri, self._spec = run, uri, spec
        self._layout = spec.layout() if spec.describes_layout else None

    def survey(self) -> Survey:
        files, parts = self._files.values(), [stretch.part for stretch in self._stretches.values()]
        size = sum(part.size for part in parts) + _BYTES_PER_CELL * sum(file.cells for file in files)
        if self._layout:
            survey = replace(layout_survey(self._layout, parts), later_parts_win=True)
        else:
            families = {family.name: family for file in files for family in file.families}
            # Within one partition of an export, no key repeats.
            several = len({name.rpartition("/")[0] for name in self._files}) > 1
            survey = Survey(
                [families[name] for name in sorted(families)],
                parts,
                own_timestamps=bool(self._versions),
                last_marker=max(self._versions, default=-1),
                markers_last=several,
                later_parts_win=several,
            )
        fingerprint = hashlib.sha256(repr(self._listing.files).encode()).hexdigest()
        return replace(survey, volume=Volume(size, sum(f.rows for f in files), exact=False), fingerprint=fingerprint)

    def cells(self, part: Part, timestamp: int, outcome: Details) -> Iterator[Cells]:
        stretch = self._stretches.get(part.source)
        if stretch is None:
            raise DataError(f"{self._uri} has changed since this load was planned. Run its planning task again.")
        with self._open(stretch.name) as file:
            mapper = self._mapper(stretch.name, file.schema_arrow, stretch.first_row)
            # An export without timestamps is the base to which a change feed beside it applies.
            base = max(min(self._versions) - 2, 0) if self._versions else None
            for batch in self._batches(file, stretch):
                yield mapper.cells(batch, timestamp if base is None else base) if mapper else kv_cells(batch)
            records = sum(file.metadata.row_group(group).num_rows for group in stretch.groups)
        outcome |= mapper.outcome() if mapper else {"source_rows": records}

    @cached_property
    def _listing(self) -> Listing:
        return list_files(self._run, self._uri, self._spec.storage_conn_id)

    @cached_property
    def _files(self) -> dict[str, _File]:
        names = list(self._listing.files)
        with ThreadPoolExecutor(self._spec.channels) as pool:
            return dict(zip(names, pool.map(self._inspect, names), strict=True))

    @cached_property
    def _stretches(self) -> dict[str, _Stretch]:
        return {stretch.part.source: stretch for file in self._files.values() for stretch in file.stretches}

    @cached_property
    def _versions(self) -> list[int]:
        return [version for file in self._files.values() for version in file.versions]

    @contextmanager
    def _open(self, name: str) -> Iterator[pq.ParquetFile]:
        self._run.stop.check()
        with self._listing.folder.open(name) as stream:
            try:
                metadata = pq.read_metadata(stream)
                buffer = max(_READ_BYTES // max(metadata.num_columns, 8), 64 << 10)
                yield pq.ParquetFile(
                    stream,
                    metadata=metadata,
                    buffer_size=buffer,
                    pre_buffer=False,
                    page_checksum_verification=True,
                    coerce_int96_timestamp_unit="us",  # as nanoseconds, Spark's and Hive's 9999-12-31 would wrap
                )
            except (pa.ArrowInvalid, OSError) as error:
                raise DataError(f"{self._listing.folder.uri_of(name)} is damaged or not Parquet: {error}") from error

    def _inspect(self, name: str) -> _File:
        with self._open(name) as file:
            schema, metadata = file.schema_arrow, file.metadata
            if mapper := self._mapper(name, schema):
                mapper.check(self._with_partition(name, _no_rows(schema)))
                families = [Family(name=family) for family in mapper.layout.families]
                width = len(schema) - 1 if mapper.layout.family else len(mapper.layout.cells)
            else:
                found = {family for batch in file.iter_batches(columns=["family"]) for family in kv_families(batch[0])}
                families, width = [Family(name=f, attributes={"VERSIONS": str(ALL_VERSIONS)}) for f in found], 1
            versions = [] if self._layout else _bounds(metadata, version_field(schema))
        if versions and self._spec.version is not None:
            raise ConfigError(f"{self._uri} has timestamps of its own. Leave version out.")
        return _File(list(_stretches(name, metadata)), metadata.num_rows, metadata.num_rows * width, families, versions)

    def _mapper(self, name: str, schema: pa.Schema, first_row: int = 0) -> Mapper | None:
        """None for a KV export, whose records are cells already."""
        uri, mode = self._listing.folder.uri_of(name), export_mode(schema)
        if self._layout:
            return Mapper(self._layout, uri, first_row=first_row)
        if mode is None:
            raise ConfigError(f"{uri} is not one of our exports. Give row_key, and columns or family.")
        if mode == "kv":
            return None
        layout = wide_layout(schema)
        return Mapper(replace(layout, nulls=self._spec.nulls or layout.nulls), uri, first_row=first_row)

    def _batches(self, file: pq.ParquetFile, stretch: _Stretch) -> Iterator[pa.RecordBatch]:
        names = file.schema_arrow.names
        if self._layout and not self._layout.family:
            wanted = {name.casefold() for name in self._layout.fields}
            names = [name for name in names if name.casefold() in wanted]
        # The footer's sizes count a repeated value once, however large it is.
        sample = next(file.iter_batches(_SAMPLE_ROWS, stretch.groups, names, use_threads=False), None)
        if sample is None:
            return
        most = rows_per_batch(sample.nbytes, sample.num_rows, len(names))
        for number in stretch.groups:
            group = file.metadata.row_group(number)
            rows = min(most, rows_per_batch(group.total_byte_size, group.num_rows, len(names)))
            for batch in file.iter_batches(rows, [number], names, use_threads=False):
                yield self._with_partition(stretch.name, batch)

    def _with_partition(self, name: str, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Folders such as `region=eu` hold a field that their files lack."""
        for key, equals, text in (folder.partition("=") for folder in name.split("/")[:-1]):
            field = unquote(key)
            wanted = self._layout and (field in self._layout.fields or not export_mode(batch.schema))
            if equals and wanted and field not in batch.schema.names:
                picks = to_arrow(np.zeros(len(batch), np.int8), np.full(len(batch), text != _HIVE_NULL))
                batch = batch.append_column(field, binary_from([unquote(text).encode()]).view(pa.string()).take(picks))
        return batch


def _no_rows(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def _stretches(name: str, metadata: pq.FileMetaData) -> Iterator[_Stretch]:
    start = first_row = rows = size = 0
    for number in range(metadata.num_row_groups):
        rows += metadata.row_group(number).num_rows
        size += metadata.row_group(number).total_byte_size
        if size >= PART_BYTES or number + 1 == metadata.num_row_groups:
            yield _Stretch(name, range(start, number + 1), first_row, size)
            start, first_row, size = number + 1, rows, 0


def _bounds(metadata: pq.FileMetaData, column: str | None) -> list[int]:
    if column is None or not metadata.num_rows:
        return []
    index = metadata.schema.names.index(column)
    groups = [metadata.row_group(number).column(index).statistics for number in range(metadata.num_row_groups)]
    if not all(group and group.has_min_max for group in groups):
        return [0, END_OF_TIME]
    return [min(group.min for group in groups), max(group.max for group in groups)]
