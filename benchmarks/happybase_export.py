"""A peer: the wide export that a careful engineer would write with happybase and pyarrow, in two processes."""

import struct
import sys
from decimal import Decimal
from itertools import islice
from multiprocessing import Pool

import happybase
import pyarrow as pa
import pyarrow.parquet as pq

PORT, TABLE, FOLDER, *COLUMNS = sys.argv[1:]
TYPES = {
    "string": (pa.string(), bytes.decode),
    "hex": (pa.string(), bytes.hex),
    "binary": (pa.binary(), bytes),
    "int": (pa.int32(), lambda value: struct.unpack(">i", value)[0]),
    "long": (pa.int64(), lambda value: struct.unpack(">q", value)[0]),
    "double": (pa.float64(), lambda value: struct.unpack(">d", value)[0]),
    "decimal(19,2)": (
        pa.decimal128(19, 2),
        lambda value: Decimal(int.from_bytes(value[4:], signed=True)).scaleb(-int.from_bytes(value[:4])),
    ),
}
FIELDS = {name.encode(): TYPES[kind] for name, kind in (column.split("|") for column in COLUMNS)}
SCHEMA = pa.schema([("rowkey", pa.string()), *((name.decode(), kind) for name, (kind, _) in FIELDS.items())])


def table() -> happybase.Table:
    return happybase.Connection("127.0.0.1", int(PORT)).table(TABLE)


def export(region: dict) -> None:
    rows = table().scan(region["start_key"], region["end_key"], batch_size=2000)
    with pq.ParquetWriter(f"{FOLDER}/r{region['start_key'].hex()}.parquet", SCHEMA, compression="zstd") as writer:
        while batch := list(islice(rows, 20_000)):
            columns = [[key.decode() for key, _ in batch]]
            for name, (_, decode) in FIELDS.items():
                columns.append([None if (value := cells.get(name)) is None else decode(value) for _, cells in batch])
            writer.write_batch(pa.record_batch(columns, SCHEMA))


if __name__ == "__main__":
    with Pool(2) as pool:
        pool.map(export, table().regions(), chunksize=1)
