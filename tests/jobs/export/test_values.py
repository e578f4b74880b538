"""What the records hold. HBase's Java client writes every cell."""

import json
import random
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

from airflow_provider_hbase_migrate.cells.block import CellType
from airflow_provider_hbase_migrate.cells.columns import ValueType
from airflow_provider_hbase_migrate.cells.types import encode
from airflow_provider_hbase_migrate.errors import DataError, NotFoundError, UnsupportedError
from airflow_provider_hbase_migrate.jobs.spec import Window
from tests.cells.histories import raw_cells
from tests.jobs.export.lake import MONDAY, TUESDAY, WEDNESDAY, day, read, records
from tests.support.java import DELETE_FAMILY, PUT

TYPED = {
    "string": ("héllo 世界", "héllo 世界"),
    "short": ("-32768", -32768),
    "int": ("-2", -2),
    "long": ("9007199254740993", 9007199254740993),
    "float": ("1.5", 1.5),
    "double": ("0.1", 0.1),
    "boolean": ("true", True),
    "decimal(19,2)": ("12345678901234567.89", Decimal("12345678901234567.89")),
    "decimal(3,2)": ("-1.28", Decimal("-1.28")),
}
TYPED_COLUMNS = [f"d:{kind}|{kind} as c{number}" for number, kind in enumerate(TYPED)]
KEYS = [b"\x00", b"\x00\x00", b"\\x00", b"\xc3\x28", b"\xff"]


def put(row, qualifier, value, timestamp=MONDAY):
    return row, b"d", qualifier, timestamp, PUT, value


def only(row):
    return {"start_key": row, "end_key": row + b"\0"}


@pytest.fixture(scope="module")
def layouts(java):
    return {kind: java.to_bytes(kind.partition("(")[0], text) for kind, (text, _) in TYPED.items()}


@pytest.fixture(scope="module")
def table(java, new_table, layouts):
    cells = [put(b"typed", kind.encode(), value) for kind, value in layouts.items()]
    cells += [put(key, key, key) for key in KEYS]
    cells += [put(b"digits", b"n", b"1234"), put(b"digits", b"empty", b"")]
    cells += [put(b"inexact", b"price", java.to_bytes("decimal", "1.005"))]
    cells += [put(b"int0", b"i", b"\0\0\0\7"), put(b"int1", b"i", b"\1"), put(b"int5", b"i", b"\0\0\0\0\5")]
    cells += [put(b"order", b"status", b"new"), put(b"order", b"qty", layouts["long"], TUESDAY)]
    cells += [put(b"\x80\0\0\1", b"\0\2", b"\0\0\0\3"), (b"\x80\0\0\2", b"d", b"", MONDAY, DELETE_FAMILY, b"")]
    return new_table(cells, families={"d": {"KEEP_DELETED_CELLS": "TRUE"}}, splits=[b"int3", b"t"])


@pytest.mark.parametrize(
    ("arguments", "empty"),
    [
        ({"columns": ["d:n", "d:staus", "d:qty|long"]}, ["d:staus"]),
        ({"columns": ["d:status,d:qty"]}, ["d:status,d:qty"]),
        ({"columns": ["d:n", "d:empty", "d:status"]}, None),
        ({"columns": ["d:status"], "window": day(WEDNESDAY)}, None),
    ],
)
def test_a_column_that_no_row_has_is_named(export, table, caplog, arguments, empty):
    assert export(table, **arguments).get("empty_columns") == empty
    assert ("Check the spelling" in caplog.text) == bool(empty)


@pytest.mark.parametrize("connection", ["hbase_default", "hbase_thrift2", "hbase_thrift"])
def test_every_type_reads_as_java_wrote_it(export, lake, table, connection):
    report = export(table, columns=TYPED_COLUMNS, hbase_conn_id=connection)
    expected = [("typed", *(value for _, value in TYPED.values()))]
    assert records(lake) == expected
    assert duckdb.sql(f"select * from '{lake}/*.parquet'").fetchall() == expected
    assert (report["rows"], report["cells"], report["records"]) == (1, len(TYPED), 1)


def test_encoding_gives_javas_bytes(layouts):
    for kind, (_, value) in TYPED.items():
        assert encode(pa.array([value]), ValueType.parse(kind)).to_pylist() == [layouts[kind]]


def test_awkward_keys_stay_distinct(java, export, lake, table):
    export(table)
    found = [(row, qualifier, value) for row, _, _, _, qualifier, value in records(lake) if row == qualifier]
    assert found == [(java.to_string_binary(key), java.to_string_binary(key), key.hex()) for key in KEYS]
    assert len({row for row, _, _ in found}) == 5


def test_key_bounds_and_binary_on_request(export, lake, table):
    export(table, start_key=r"\x00\x00", end_key=b"a", key_type="binary", qualifier_type="hex", value_type="binary")
    assert records(lake) == [(key, MONDAY, "Put", "d", key.hex(), key) for key in KEYS[1:3]]


def test_typed_keys_and_qualifiers_leave_markers_null(export, lake, table):
    export(table, start_key=b"\x80", end_key=b"\x81", key_type="int", qualifier_type="short", value_type="int")
    assert records(lake) == [
        (1 - 2**31, MONDAY, "Put", "d", 2, 3),
        (2 - 2**31, MONDAY, "DeleteFamily", "d", None, None),
    ]


def test_text_numbers_empty_values_and_missing_cells(export, lake, table):
    columns = ["d:n|text(int)", "d:n|int as layout", "d:n as digits", "d:empty|string", "d:absent|string"]
    export(table, columns=columns, **only(b"digits"))
    assert read(lake).to_pylist() == [
        {"rowkey": "digits", "d_n": 1234, "layout": 825373492, "digits": "31323334", "d_empty": "", "d_absent": None}
    ]


def test_the_schema_is_the_same_every_day(export, lake, table):
    for start in (MONDAY, TUESDAY, WEDNESDAY):
        export(table, columns=["d:status|string", "d:qty|long"], window=day(start, incremental=False))
    days = [read(lake / f"dt=2026-03-0{number}") for number in (2, 3, 4)]
    assert [one["d_qty"].to_pylist() for one in days] == [[None], [9007199254740993], []]
    assert [one.schema.types for one in days] == [[pa.string(), pa.string(), pa.int64()]] * 3
    found = duckdb.sql(f"select dt::text, d_status, d_qty from '{lake}/**/*.parquet' order by dt").fetchall()
    assert found == [("2026-03-02", "new", None), ("2026-03-03", None, 9007199254740993)]


@pytest.mark.parametrize(
    ("row", "arguments", "message"),
    [
        (b"int1", {"columns": ["d:i|int"]}, r"Row 'int1', column 'd:i'.*1 byte, hex '01'.*exactly 4 bytes"),
        (b"int5", {"columns": ["d:i|int"]}, r"Row 'int5', column 'd:i'.*5 bytes, hex '0000000005'"),
        (b"inexact", {"columns": ["d:price|decimal(19,2)"]}, r"'d:price'.*hex '0000000303ed'.*2 after it"),
        (b"digits", {"columns": ["d:empty|long"]}, r"'d:empty'.*0 bytes"),
        (b"\xc3\x28", {"key_type": "string"}, r"Row '\\xC3\('.*the row key.*UTF-8. Change key_type"),
        (b"\xff", {"qualifier_type": "string"}, r"column 'd:\\xFF'.*the qualifier"),
    ],
)
def test_a_bad_value_fails_with_row_column_and_bytes(export, lake, table, row, arguments, message):
    with pytest.raises(DataError, match=message):
        export(table, **arguments, **only(row))
    assert not [*lake.rglob("*.parquet"), *lake.rglob("_SUCCESS")]


def set_aside(report):
    files = sorted(Path(report["bad_values_location"].removeprefix("file://")).iterdir())
    lines = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    assert len(lines) == report["bad_values"]
    return [(line["rowkey"], line["qualifier"], line["value"]) for line in lines]


def test_bad_values_are_set_aside_up_to_a_limit(export, lake, table):
    with pytest.raises(DataError, match="More than max_bad_values=1"):
        export(table, columns=["d:i|int"], max_bad_values=1)
    report = export(table, columns=["d:i|int"], max_bad_values=2)
    assert records(lake) == [("int0", 7), ("int1", None), ("int5", None)]
    assert set_aside(report) == [("int1", "i", "01"), ("int5", "i", "0000000005")]


@pytest.mark.parametrize("mode", ["wide", "kv"])
def test_a_bad_key_sets_its_cells_aside_once(export, lake, table, mode):
    arguments = {"key_type": "int", "value_type": "int", "columns": ["d:i", "d:n", "d:empty"], "end_key": "int1"}
    report = export(table, mode=mode, max_bad_values=2, **arguments)
    assert [(record[0], 7 in record) for record in records(lake)] == [(int.from_bytes(b"int0"), True)]
    assert set_aside(report) == [("digits", "empty", ""), ("digits", "n", "31323334")]


@pytest.fixture(scope="module")
def history(new_table):
    rng = random.Random(5)
    cells = [(b"%d" % batch + row, *rest) for batch in range(10) for row, *rest in raw_cells(rng, 100)]
    families = {name: {"VERSIONS": 20, "KEEP_DELETED_CELLS": "TRUE"} for name in ("d", "dd", "e")}
    return new_table(cells, families=families, splits=[b"3", b"6"])


def as_records(cells):
    return [
        (row, ts, CellType(op).name, family.decode(), name.decode(), value.hex())
        for row, family, name, ts, op, value in cells
    ]


@pytest.mark.parametrize("connection", ["hbase_default", "hbase_thrift2"])
def test_kv_has_every_version_and_marker(java, export, lake, history, connection):
    export(history, key_type="binary", hbase_conn_id=connection)
    assert records(lake) == as_records(java.scan(history, raw=True))
    assert set(read(lake)["op"].to_pylist()) == {kind.name for kind in CellType}


def test_columns_narrow_kv_and_keep_family_markers(java, export, lake, history):
    export(history, mode="kv", columns=["d:name|string"], key_type="binary", window=Window(start=3000))
    cells = java.scan(history, raw=True, time_range=(3000, 10**6))
    assert records(lake) == as_records(c for c in cells if c[1] == b"d" and (c[2] == b"name" or c[4] in (10, 14)))


def test_wide_has_the_newest_visible_values(java, export, lake, history):
    chosen = [(b"e", b"name"), (b"d", b"d"), (b"dd", b"")]
    export(history, columns=["e:name", "d:d", "dd:"], key_type="binary", value_type="binary")
    values = {cell[:3]: cell[5] for cell in java.scan(history, versions=1) if cell[1:3] in chosen}
    rows = sorted({key[0] for key in values})
    assert records(lake) == [(row, *(values.get((row, *column)) for column in chosen)) for row in rows]


def test_a_row_that_arrives_in_pieces_is_one_record(export, lake, new_table):
    values = [bytes([number]) * 40_000 for number in range(250)]
    cells = [put(b"big", b"%03d" % number, value) for number, value in enumerate(values)]
    table = new_table([put(b"a", b"000", b"a"), *cells, put(b"z", b"249", b"z")])
    arguments = {"columns": [f"d:{number:03d}|binary" for number in range(250)]}
    with pytest.raises(DataError, match="row 'big' hold more than 5,000,000 bytes"):
        export(table, max_row_bytes=5_000_000, **arguments)
    export(table, **arguments)
    assert records(lake) == [("a", b"a", *[None] * 249), ("big", *values), ("z", *[None] * 249, b"z")]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"hbase_conn_id": "hbase_thrift"}, UnsupportedError, "A KV export must read delete markers"),
        ({"hbase_conn_id": "hbase_thrift", "columns": ["d:a"], "window": day(MONDAY)}, UnsupportedError, "native"),
        ({"columns": ["x:a"]}, NotFoundError, "no family 'x'"),
        ({"destination": "s3://absent/x", "storage_conn_id": "object_storage_default"}, NotFoundError, "absent"),
    ],
)
def test_refused_before_anything_is_written(export, lake, table, arguments, error, message):
    with pytest.raises(error, match=message):
        export(table, **arguments)
    assert not lake.exists()


def test_a_dry_run_writes_nothing(export, lake, table):
    report = export(table, columns=["d:qty|long"], window=day(MONDAY), dry_run=True)
    assert report["partition"] == "dt=2026-03-02"
    assert report["schema"] == {"rowkey": "string", "d_qty": "int64", "_version": "int64", "_deleted": "bool"}
    assert not lake.exists()


def test_an_export_does_not_load_pandas(hbase_sandbox, lake, table):
    columns = [*TYPED_COLUMNS, "d:n|text(decimal)", "d:n|text(float) as f", "d:qty|long", "d:status|escaped"]
    script = f"""
import sys
from tests.jobs.export.conftest import ExportSpec, make_run
from airflow_provider_hbase_migrate.sandbox import Sandbox
sandbox = Sandbox.attach({str(hbase_sandbox.directory)!r})
for number, more in enumerate([{{}}, {{"columns": {columns!r}, "whole_rows": True, "window": {{"start": {MONDAY}}}}}]):
    ExportSpec.parse(table={table!r}, destination=f"{lake}/{{number}}", **more).execute(make_run(sandbox))
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[3])


@pytest.fixture(scope="module")
def uneven(new_table):
    """Column `b` is huge in row 20, absent for over a block after it, and then as large as column `a`."""
    values = [(b"%03d" % number, bytes([number]) * 90_000) for number in range(150)]
    unchosen = [put(b"020", b"b", bytes(5_000_000)), *(put(row, b"b", value) for row, value in values[75:])]
    return new_table([put(row, b"a", value) for row, value in values] + unchosen), values


@pytest.mark.parametrize("start", [0, 20, 21, 100])
def test_unchosen_columns_do_not_change_the_result(export, lake, uneven, start):
    table, values = uneven
    report = export(table, columns=["d:a|binary"], key_type="binary", start_key=b"%03d" % start, max_row_bytes=200_000)
    assert records(lake) == values[start:]
    assert report["cells"] == len(values[start:])
