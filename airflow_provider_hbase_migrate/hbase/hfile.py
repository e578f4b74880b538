"""Writes version 3 HFiles for bulk load, and reads our own back.

A file is: data blocks, with leaf index blocks among them | root index | empty meta index | file info | trailer.
"""

import io
import struct
import time
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import BinaryIO, NamedTuple

import google_crc32c
import numpy as np
import pyarrow as pa
from google.protobuf import proto

from airflow_provider_hbase_migrate.cells.arrays import binary_array, binary_parts, join_each
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME
from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.hbase.compression import Codec
from airflow_provider_hbase_migrate.hbase.native import hbase_pb2

BLOCK_SIZE = 64 << 10

_DATA, _LEAF, _ROOT, _INFO, _TRAILER = b"DATABLK*", b"IDXLEAF2", b"IDXROOT2", b"FILEINF2", b'TRABLK"$'
# Magic, stored size with checksums, plain size, previous block of this kind, checksum type, its span, checked size.
_HEADER = struct.Struct(">8siiqbii")
_LENGTHS = struct.Struct(">ii")
_CRC32C, _CHECKSUM_SPAN = 2, 16 << 10
_LEAF_SIZE, _FEWEST_LEAF_ENTRIES = 128 << 10, 16
_TRAILER_SIZE, _VERSION = 4096, b"\x03\x00\x00\x03"
_READ_SIZE = 4 << 20
_COMPARATOR = "org.apache.hadoop.hbase.KeyValue$KVComparator"


class _Entry(NamedTuple):
    offset: int
    size: int
    key: bytes


class HFileWriter:
    """Takes one family's cells in HBase's order, at least one. Only a file opened with `tags` keeps them."""

    def __init__(
        self, write: Callable[[bytes], object], codec: Codec, *, tags: bool = False, block_size: int = BLOCK_SIZE
    ) -> None:
        self.codec, self.tags = codec, tags
        self.size = 0
        self._write, self._block_size = write, block_size
        self._block: list[memoryview] = []
        self._block_bytes = 0
        self._previous: dict[bytes, int] = {}
        self._entries: list[_Entry] = []
        self._leaves: list[_Entry] = []
        self._blocks_through_leaf: list[int] = []
        self._blocks = self._entry_bytes = self._index_bytes = self._plain_bytes = 0
        self._count = self._key_bytes = self._value_bytes = self._longest_tags = 0
        self._oldest, self._newest = END_OF_TIME, 0
        self._last_key = b""

    def write(self, cells: Cells) -> None:
        self._note(cells)
        data, offsets = binary_parts(self._encode(cells))
        start, total = int(offsets[0]), int(offsets[-1])
        while start < total:
            full = np.int32(min(start + self._block_size - self._block_bytes, total))
            end = int(offsets[offsets.searchsorted(full)])
            self._block.append(data[start:end].data)
            self._block_bytes += end - start
            if self._block_bytes >= self._block_size:
                self._end_data_block()
            start = end

    def close(self) -> None:
        if self._block:
            self._end_data_block()
        if self._leaves and self._entries:
            self._end_leaf()
        entries = self._leaves or self._entries
        root = b"".join(struct.pack(">qi", offset, size) + _vint(len(key)) + key for offset, size, key in entries)
        root_offset = self._put(_ROOT, root + self._middle())
        self._put(_ROOT, b"")
        info_offset = self._put(_INFO, _delimited(b"PBUF", self._info()))
        trailer = hbase_pb2.FileTrailerProto(
            file_info_offset=info_offset,
            load_on_open_data_offset=root_offset,
            uncompressed_data_index_size=self._index_bytes + len(root),
            total_uncompressed_bytes=self._plain_bytes + _TRAILER_SIZE,
            data_index_count=len(entries),
            meta_index_count=0,
            entry_count=self._count,
            num_data_index_levels=2 if self._leaves else 1,
            first_data_block_offset=0,
            last_data_block_offset=self._previous[_DATA],
            comparator_class_name=_COMPARATOR,
            compression_codec=self.codec.ordinal,
        )
        self._write(_delimited(_TRAILER, trailer).ljust(_TRAILER_SIZE - len(_VERSION), b"\0") + _VERSION)
        self.size += _TRAILER_SIZE

    def _encode(self, cells: Cells) -> pa.Array:
        """As in a cell block, less the leading length; in a file with tags, every cell states their length."""
        plain = cells.between(cells.offsets[:-1] + 4, cells.layout.tags)
        if not self.tags:
            return plain
        lengths = np.diff(binary_parts(cells.tags)[1])
        self._longest_tags = max(self._longest_tags, int(lengths.max()))
        prefixes = binary_array(lengths.astype(">u2").view(np.uint8), 2 * np.arange(len(cells) + 1))
        return join_each(plain, prefixes, cells.tags)

    def _note(self, cells: Cells) -> None:
        layout = cells.layout
        values = int(layout.value.sum())
        self._count += len(cells)
        self._key_bytes += values - int(layout.row.sum()) + 2 * len(cells)
        self._value_bytes += int(layout.tags.sum()) - values
        self._last_key = cells.data[layout.row[-1] - 2 : layout.value[-1]].tobytes()
        # These markers reach back to time zero. A reader of an earlier time range must not skip the file.
        reaches_back = cells.type.max() >= CellType.DeleteColumn
        self._oldest = 0 if reaches_back else min(self._oldest, int(cells.timestamp.min()))
        self._newest = max(self._newest, int(cells.timestamp.max()))

    def _end_data_block(self) -> None:
        block, self._block, self._block_bytes = b"".join(self._block), [], 0
        key = block[_LENGTHS.size : _LENGTHS.size + _LENGTHS.unpack_from(block)[0]]
        offset = self._put(_DATA, block)
        self._entries.append(_Entry(offset, self.size - offset, key))
        self._blocks += 1
        self._entry_bytes += 16 + len(key)
        if self._entry_bytes >= _LEAF_SIZE and len(self._entries) >= _FEWEST_LEAF_ENTRIES:
            self._end_leaf()

    def _end_leaf(self) -> None:
        """A server keeps a file's root index in memory, so a large index moves into leaves."""
        entries = [struct.pack(">qi", offset, size) + key for offset, size, key in self._entries]
        starts = list(accumulate(map(len, entries), initial=0))
        leaf = struct.pack(f">i{len(starts)}i", len(entries), *starts) + b"".join(entries)
        offset = self._put(_LEAF, leaf)
        self._leaves.append(_Entry(offset, self.size - offset, self._entries[0].key))
        self._blocks_through_leaf.append(self._blocks)
        self._index_bytes += len(leaf)
        self._entries, self._entry_bytes = [], 0

    def _middle(self) -> bytes:
        """Where a two-level index has the key at which HBase splits the region."""
        if not self._leaves:
            return b""
        middle = (self._blocks - 1) // 2
        leaf = int(np.searchsorted(self._blocks_through_leaf, middle, "right"))
        before = self._blocks_through_leaf[leaf - 1] if leaf else 0
        return struct.pack(">qii", self._leaves[leaf].offset, self._leaves[leaf].size, middle - before)

    def _info(self) -> hbase_pb2.FileInfoProto:
        now = struct.pack(">q", time.time_ns() // 1_000_000)
        values = {
            b"BULKLOAD_TIMESTAMP": now,
            b"TIMERANGE": struct.pack(">qq", self._oldest, self._newest),
            b"hfile.AVG_KEY_LEN": struct.pack(">i", self._key_bytes // self._count),
            b"hfile.AVG_VALUE_LEN": struct.pack(">i", self._value_bytes // self._count),
            b"hfile.CREATE_TIME_TS": now,
            b"hfile.LASTKEY": self._last_key,
        }
        if self.tags:
            values[b"hfile.MAX_TAGS_LEN"] = struct.pack(">i", self._longest_tags)
        return hbase_pb2.FileInfoProto(
            entries=[hbase_pb2.Pair(name=name, value=value) for name, value in values.items()]
        )

    def _put(self, magic: bytes, payload: bytes) -> int:
        """Writes one block, and gives its offset."""
        stored = self.codec.compress(payload)
        checked = _HEADER.size + len(stored)
        previous = self._previous.get(magic, -1)
        size = len(stored) + 4 * -(-checked // _CHECKSUM_SPAN)
        block = _HEADER.pack(magic, size, len(payload), previous, _CRC32C, _CHECKSUM_SPAN, checked) + stored
        block += _checksums(block)
        self._write(block)
        offset = self._previous[magic] = self.size
        self.size += len(block)
        self._plain_bytes += _HEADER.size + len(payload)
        return offset


def read_hfile(file: BinaryIO, codec: Codec, *, tags: bool) -> Iterator[Cells]:
    """The cells of a file that `HFileWriter` wrote with the same `codec` and `tags`."""
    unread = bytearray()

    def take(size: int) -> bytes:
        if len(unread) < size:
            unread.extend(file.read(max(size, _READ_SIZE)))
        if len(unread) < size:
            raise DataError("A staged HFile is damaged: it ends in the middle of a block.")
        taken = bytes(unread[:size])
        del unread[:size]
        return taken

    while True:
        magic, size, *_, checked = _HEADER.unpack(header := take(_HEADER.size))
        block = header + take(size)
        if _checksums(block[:checked]) != block[checked:]:
            raise DataError("A staged HFile is damaged: a block does not match its checksum.")
        if magic == _ROOT:
            return
        if magic != _LEAF:
            yield _decode(codec.decompress(block[_HEADER.size : checked]), tags)


def _checksums(block: bytes) -> bytes:
    spans = range(0, len(block), _CHECKSUM_SPAN)
    return b"".join(google_crc32c.value(block[start : start + _CHECKSUM_SPAN]).to_bytes(4) for start in spans)


def _decode(payload: bytes, tags: bool) -> Cells:
    block, offsets, start = bytearray(), [0], 0
    while start < len(payload):
        end = following = start + _LENGTHS.size + sum(_LENGTHS.unpack_from(payload, start))
        if tags:
            length = int.from_bytes(payload[end : end + 2])
            following += 2 + length
            end = following if length else end
        block += (end - start).to_bytes(4) + payload[start:end]
        offsets.append(len(block))
        start = following
    return Cells(np.frombuffer(block, np.uint8), np.array(offsets))


def _delimited(magic: bytes, message: hbase_pb2.FileInfoProto | hbase_pb2.FileTrailerProto) -> bytes:
    out = io.BytesIO()
    proto.serialize_length_prefixed(message, out)
    return magic + out.getvalue()


def _vint(number: int) -> bytes:
    """Hadoop's variable-length integer, which is not protobuf's."""
    if number < 128:
        return bytes([number])
    digits = number.to_bytes((number.bit_length() + 7) // 8)
    return bytes([144 - len(digits)]) + digits
