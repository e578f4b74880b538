import random
import uuid
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

from airflow_provider_hbase_migrate.cells.block import CellType
from airflow_provider_hbase_migrate.errors import ConfigError, DataError
from airflow_provider_hbase_migrate.jobs.load.batches import BATCH_BYTES, batches
from airflow_provider_hbase_migrate.jobs.load.mapping import Mapper, refuse
from airflow_provider_hbase_migrate.jobs.load.spec import LoadSpec

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
NOON_MS = 1772452800000


def cells(rows, reject=refuse, **arguments):
    layout = LoadSpec.parse(table="t", **{"row_key": "id"} | arguments).layout()
    mapper = Mapper(layout, reject=reject)
    return [cell for batch in batches(rows, layout.fields) for cell in mapper.cells(batch, 7).tuples()]


def stored(value, kind="", **arguments):
    ((*_, data),) = cells([{"id": "k", "v": value}], columns=[f"d:v{kind}"], **arguments)
    return data


@pytest.mark.parametrize(
    ("value", "kind", "text"),
    [(5, "", "long:5"), (-5, "|int", "int:-5"), ("12", "|short", "short:12"), (True, "", "boolean:true"),
     (0.1, "", "double:0.1"), (1.5, "|float", "float:1.5"), ("订单", "", "string:订单"), (5, "|text(long)", "string:5"),
     (Decimal("-12345678901234567.89"), "", "decimal:-12345678901234567.89"), ("1.5", "|decimal(9,2)", "decimal:1.50"),
     (NOON, "|long", f"long:{NOON_MS}")],
)  # fmt: skip
def test_values_are_written_as_java_writes_them(java, value, kind, text):
    assert stored(value, kind) == java.to_bytes(*text.split(":"))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("cafe", b"cafe"),
        (memoryview(b"\xff\x00"), b"\xff\x00"),
        (NOON.astimezone(timezone(timedelta(hours=8))), b"2026-03-02 12:00:00Z"),
        (NOON.replace(tzinfo=None, microsecond=250_000), b"2026-03-02 12:00:00.25"),
        (date(2026, 3, 10), b"2026-03-10"),
        (uuid.UUID(int=1), b"00000000-0000-0000-0000-000000000001"),
        ({"a": [1, None, "é"], "b": NOON}, '{"a":[1,null,"é"],"b":"2026-03-02T12:00:00+00:00"}'.encode()),
    ],
)
def test_values_without_a_declared_type(value, expected):
    assert stored(value) == expected


@pytest.mark.parametrize(
    ("value", "kind"),
    [(2**31, "|int"), (2**63, ""), (1.5, "|long"), ("1.005", "|decimal(19,2)"), (Decimal("NaN"), ""), ("xyz", "|hex"),
     ("\ud800", "")],
)  # fmt: skip
def test_a_misfit_names_row_and_field(value, kind):
    with pytest.raises(DataError, match=r"Row 1 of the source \(key 'k'\): field 'v' is .* does not fit"):
        stored(value, kind)


@pytest.mark.parametrize("ints", [1, 8])
def test_a_field_of_mixed_types_needs_a_declared_one(ints):
    rows = [{"id": str(n), "v": 1} for n in range(ints)] + [{"id": "x", "v": 2.5}]
    with pytest.raises(DataError, match="'v' holds both"):
        cells(rows, family="d")
    assert {cell[-1] for cell in cells(rows, columns=["d:v|text(double)"])} == {b"1", b"2.5"}


def test_times_without_a_zone_need_one():
    with pytest.raises(ConfigError, match="source_timezone"):
        stored(NOON.replace(tzinfo=None), "|long")
    data = stored(NOON.replace(tzinfo=None, hour=20), "|long", source_timezone="asia/shanghai")
    assert int.from_bytes(data) == NOON_MS


def test_composite_key_version_and_nested_field():
    rows = [{"shop": "eu", "id": 258, "at": NOON, "address": {"city": "Ulm"}}]
    key = ["shop", r"'\x00|'", "id|short", "'1'|int"]
    assert cells(rows, row_key=key, columns=["d:city as address.city"], version_column="at") == [
        (b"eu\x00|\x01\x02\x00\x00\x00\x01", b"d", b"city", NOON_MS, CellType.Put, b"Ulm")
    ]


def test_family_takes_the_remaining_fields_of_a_table():
    table = pa.table({"ID": ["k"], "b": pa.array([1], pa.int16()), "a": [[1, 2]], "c": ["x"]})
    assert [(cell[1], cell[2], cell[5]) for cell in cells(table, family="d", columns=["e:other as c"])] == [
        (b"d", b"a", b"[1,2]"),
        (b"d", b"b", b"\x00\x01"),
        (b"e", b"other", b"x"),
    ]


def test_nulls():
    rows = [{"id": "k", "v": None}]
    with pytest.raises(DataError, match="all its values are null"):
        cells(rows, family="d")
    assert cells(rows, family="d", nulls="Skip") == []
    assert cells(rows, family="d", nulls="empty") == [(b"k", b"d", b"v", 7, CellType.Put, b"")]
    assert cells(rows, family="d", nulls="delete") == [(b"k", b"d", b"v", 6, CellType.DeleteColumn, b"")]


@pytest.mark.parametrize(
    ("row", "message"),
    [({"id": None}, "row key is null"), ({"id": ""}, "has 0 bytes"), ({"id": "k" * 32768}, "32,768 bytes"),
     ({"at": None}, "its version"), ({"at": -1}, "its version")],
)  # fmt: skip
def test_bad_rows_fail_or_are_handed_over(row, message):
    rows = [{"id": "a", "v": "x", "at": 1}, {"id": "b", "v": "x", "at": 1} | row]
    with pytest.raises(DataError, match=f"Row 2 .*{message}"):
        cells(rows, family="d", version_column="at")
    counts = []
    kept = cells(rows, lambda error, count: counts.append(count), family="d", version_column="at")
    assert ([cell[0] for cell in kept], counts) == ([b"a"], [1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"columns": ["d:totl"]}, "no field 'totl'.*Did you mean 'total'"),
        ({"row_key": "'a'", "family": "d"}, "at least one field"),
        ({}, "Say where the fields go"),
        ({"columns": ["d:a as id", "d:a as total"]}, "d:a twice"),
        ({"columns": ["d:total as id"], "family": "d"}, "would both be d:total"),
        ({"family": "d", "version": 1, "version_column": "id"}, "not both"),
        ({"family": "d", "source_timezone": "CST8"}, "not a time zone"),
    ],
)
def test_wrong_layouts(arguments, message):
    with pytest.raises(ConfigError, match=message):
        cells(pa.table({"id": ["k"], "total": [1]}), **arguments)


@pytest.mark.parametrize("nulls", ["skip", "delete"])
def test_cells_are_in_order_and_the_later_row_wins(nulls):
    rng = random.Random(3)
    for _ in range(40):
        rows = [
            {"id": bytes([rng.randrange(0, 256, 20)]), "at": rng.choice([10, 20]), "b": None, "a": None}
            | {name: str(number) for name in "ab" if rng.random() < 0.7}
            for number in range(rng.randrange(1, 30))
        ]
        expected = {}
        for row in rows:
            for name in "ab":
                if row[name] is not None:
                    expected[row["id"], name, -row["at"]] = (row["at"], CellType.Put, row[name].encode())
                elif nulls == "delete":
                    expected[row["id"], name, -row["at"]] = (row["at"] - 1, CellType.DeleteColumn, b"")
        assert cells(pa.Table.from_pylist(rows), family="d", version_column="at", nulls=nulls) == [
            (key, b"d", name.encode(), *rest) for (key, name, _), rest in sorted(expected.items())
        ]


def test_batches_stay_small_when_rows_are_large():
    sizes = [batch.nbytes for batch in batches({"id": n, "v": b"x" * 100_000} for n in range(300))]
    assert sum(sizes) > 30_000_000
    assert max(sizes) <= BATCH_BYTES


def test_a_foreign_arrow_stream_is_not_read_whole():
    numbers = iter(range(1000))

    class Query:
        def __arrow_c_stream__(self, requested_schema=None):
            stream = (pa.record_batch({"id": [n]}) for n in numbers)
            return pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), stream).__arrow_c_stream__()

    assert next(batches(Query())).to_pylist() == [{"id": 0}]
    assert next(numbers, None) == 1
