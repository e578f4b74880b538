"""A peer: the SQL import that a careful engineer would write with a server-side cursor and a happybase batch."""

import struct
import sys

import happybase
import psycopg2

DATABASE_PORT, QUERY, THRIFT_PORT, TABLE, *COLUMNS = sys.argv[1:]
ENCODERS = {"string": str.encode, "long": struct.Struct(">q").pack, "double": struct.Struct(">d").pack}
FIELDS = [(name.encode(), ENCODERS[kind]) for name, kind in (column.split("|") for column in COLUMNS)]

if __name__ == "__main__":
    database = psycopg2.connect(host="127.0.0.1", port=DATABASE_PORT, user="postgres")
    table = happybase.Connection("127.0.0.1", int(THRIFT_PORT)).table(TABLE)
    with database.cursor("rows") as cursor, table.batch(batch_size=10_000) as batch:
        cursor.itersize = 5000
        cursor.execute(QUERY)
        for key, *values in cursor:
            cells = {name: encode(value) for (name, encode), value in zip(FIELDS, values, strict=True)}
            batch.put(key.encode(), cells)
