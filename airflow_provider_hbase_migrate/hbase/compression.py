"""How the blocks of an HFile are compressed."""

import struct
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pyarrow as pa
from isal import isal_zlib

from airflow_provider_hbase_migrate.hbase.schema import Family

_GZIP_LEVEL, _GZIP_FRAME = 1, 31  # ISA-L's level 1 is nearly as quick as its level 0
_FRAME = struct.Struct(">ii")  # Hadoop's: plain length, compressed length
_FRAME_BYTES = 128 << 10  # Hadoop decompresses a frame in a buffer of 256 KiB


class Codec(NamedTuple):
    ordinal: int
    compress: Callable[[bytes], bytes]
    decompress: Callable[[bytes], bytes]


def codec_for(family: Family) -> Codec:
    """The family's own, which its servers must have. Failing that gzip, which needs no extra library."""
    name = family.attributes.get("COMPRESSION", "NONE").upper()
    # An encoding keeps the family's own files small, and ours have none.
    if name == "NONE" and family.attributes.get("DATA_BLOCK_ENCODING", "NONE").upper() != "NONE":
        name = "GZ"
    return CODECS.get(name, CODECS["GZ"])


def _framed(codec: str, plain: bytes) -> bytes:
    frames = []
    for start in range(0, max(len(plain), 1), _FRAME_BYTES):
        piece = plain[start : start + _FRAME_BYTES]
        stored = pa.compress(piece, codec) if piece else b""
        frames += [_FRAME.pack(len(piece), len(stored)), stored]
    return b"".join(frames)


def _unframed(codec: str, stored: bytes) -> bytes:
    pieces, start = [], 0
    while start < len(stored):
        plain_size, size = _FRAME.unpack_from(stored, start)
        start += _FRAME.size + size
        pieces.append(pa.decompress(stored[start - size : start], plain_size, codec))
    return b"".join(pieces)


CODECS = {
    "GZ": Codec(
        1,
        partial(isal_zlib.compress, level=_GZIP_LEVEL, wbits=_GZIP_FRAME),
        partial(isal_zlib.decompress, wbits=_GZIP_FRAME),
    ),
    "NONE": Codec(2, bytes, bytes),
    "SNAPPY": Codec(3, partial(_framed, "snappy"), partial(_unframed, "snappy")),
    "LZ4": Codec(4, partial(_framed, "lz4_raw"), partial(_unframed, "lz4_raw")),
}
