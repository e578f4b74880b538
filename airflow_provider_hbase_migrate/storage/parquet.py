"""One Parquet file, streamed onto an upload a row group at a time."""

import base64
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from airflow_provider_hbase_migrate.storage.folder import Folder, Pending, Upload

FILE_BYTES = 128 << 20
ROW_GROUP_BYTES = 16 << 20
_BUFFER_BYTES = 64 << 10
_SAMPLE_ROWS = 2048
_SAMPLE_BYTES = 1 << 20
_LONGEST_PIECE_OF_PAGE = 4 << 20
_PAGE_BYTES = 128 << 10  # small enough to be compressed from the processor's cache


class ParquetFile:
    """The upload begins with the first row group. `options` override what is chosen for `ParquetWriter`.

    A column may come as dictionary arrays of its type, if it does in every batch.
    """

    def __init__(
        self, folder: Folder, name: str, schema: pa.Schema, group_bytes: int = ROW_GROUP_BYTES, **options: Any
    ) -> None:
        self.rows = 0
        self._group_bytes = group_bytes
        self._folder, self._name, self._schema, self._options = folder, name, schema, options
        self._batches: list[pa.RecordBatch] = []
        self._buffered = 0
        self._upload: Upload | None = None
        self._stream: Any = None
        self._writer: Any = None

    @property
    def full(self) -> bool:
        return self._upload is not None and self._upload.size >= FILE_BYTES

    def write(self, batch: pa.RecordBatch) -> None:
        if not batch.num_rows:
            return
        self._batches.append(batch)
        self._buffered += batch.get_total_buffer_size() + sum(map(_repeated_bytes, batch.columns))
        self.rows += batch.num_rows
        if self._buffered >= self._group_bytes:
            self._flush()

    def finish(self) -> Pending:
        upload = self._flush()
        self._writer.close()
        self._stream.close()
        return upload.finish()

    def abort(self) -> None:
        self._batches = []
        if self._upload:
            self._upload.abort()
        if self._writer:
            # Left open, it would write its footer whenever it is collected.
            self._writer.is_open = False
            with suppress(Exception):
                self._writer.writer.close()
            with suppress(Exception):
                self._stream.close()

    def _flush(self) -> Upload:
        group = pa.Table.from_batches(self._batches) if self._batches else pa.Table.from_batches([], self._schema)
        if self._upload is None:
            self._upload = self._folder.upload(self._name)
            # Arrow makes several small writes for each column, and each would be a call into Python.
            self._stream = pa.BufferedOutputStream(pa.PythonFile(self._upload, "w"), _BUFFER_BYTES)
            self._options = _options_for(group) | self._options
            self._writer = pq.ParquetWriter(self._stream, group.schema, **self._options | {"store_schema": False})
            if self._options.get("store_schema", True):  # ours, so that no reader sees which columns were dictionaries
                stored = {b"ARROW:schema": base64.b64encode(self._schema.serialize())}
                self._writer.add_key_value_metadata((self._schema.metadata or {}) | stored)
        if group.num_rows:
            kept = self._options["use_dictionary"]
            # Parquet would give up a dictionary that changes within a row group.
            columns = [group[name].unify_dictionaries() if name in kept else group[name] for name in group.column_names]
            self._writer.write_table(pa.Table.from_arrays(columns, schema=group.schema), row_group_size=group.num_rows)
        self._batches, self._buffered = [], 0
        return self._upload


def _options_for(group: pa.Table) -> dict[str, Any]:
    row_bytes = max(group.nbytes // max(group.num_rows, 1), 1)
    sample = group.slice(0, min(_SAMPLE_ROWS, _SAMPLE_BYTES // row_bytes))
    # Bounds of text cost a comparison a value, and only the sorted first column's let a reader skip anything.
    bounded = [field.name for index, field in enumerate(group.schema) if not index or not _is_text(field.type)]
    return {
        "compression": "zstd",
        "compression_level": 1,
        "data_page_size": _PAGE_BYTES,
        "use_dictionary": [name for name in sample.column_names if _repeats(sample[name])],
        "write_statistics": bounded,
        "write_batch_size": min(max(_LONGEST_PIECE_OF_PAGE // row_bytes, 1), 8192),
    }


def _repeated_bytes(column: pa.Array) -> int:
    """Roughly what a reader needs beyond a dictionary array's own buffers."""
    if not pa.types.is_dictionary(column.type):
        return 0
    return int(column.dictionary.nbytes * (len(column) / len(column.dictionary) - 1))


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_binary(kind) or pa.types.is_string(kind) or pa.types.is_dictionary(kind)


def _repeats(column: pa.ChunkedArray) -> bool:
    if pa.types.is_dictionary(column.type):  # it costs less, so fewer repeats pay
        return len(pc.unique(column.chunk(0).indices)) * 3 <= len(column.chunk(0))
    return len(pc.unique(column)) * 16 <= len(column)
