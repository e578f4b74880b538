import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from airflow_provider_hbase_migrate.dialects.datax.conversions import Converter
from airflow_provider_hbase_migrate.dialects.datax.dates import Calendar, parse_dates
from airflow_provider_hbase_migrate.dialects.datax.job_file import DateStyle
from airflow_provider_hbase_migrate.dialects.datax.records import Values, from_python
from airflow_provider_hbase_migrate.errors import ConfigError

NOON = datetime(2026, 3, 2, 12, 0, 0, 250_000, UTC)
NOON_MS, LOCAL_NOON = 1772452800250, NOON.replace(tzinfo=None)
DIRTY = None


def converter(zone=None, *encodings):
    return Converter(Calendar(DateStyle(), zone), *encodings)


def encoded(value, type_name, zone=None):
    (values,) = from_python([None, value])
    missing, result = converter(zone).encoded(values, type_name).to_pylist()
    assert missing is None
    return result


@pytest.mark.parametrize(
    ("type_name", "cases"),
    [
        ("long", [("-12.9", -12), ("1.5e3", 1500), ("+7", 7), (True, 1), (2.9, 2), (NOON, NOON_MS), (1e18, 10**18)]),
        ("long", [(Decimal("9007199254740993.5"), 2**53 + 1), (2**63, DIRTY), ("1e999999", DIRTY), ("NaN", DIRTY)]),
        ("int", [(-(2**31), -(2**31)), (2**31, DIRTY), ("", DIRTY), ("0x10", DIRTY), ("1_0", DIRTY)]),
        ("short", [("300", 300), (40000, DIRTY)]),
        ("double", [("0.1", 0.1), (2**53 + 1, 2**53), (Decimal("1.10"), 1.1), (True, 1), (NOON, DIRTY), ("x", DIRTY)]),
        ("float", [(0.1, 0.1), (3, 3), (1e300, DIRTY)]),
        ("boolean", [("TRUE", "true"), ("false", "false"), (2, "true"), (0, "false"), ("1", DIRTY), (1.0, DIRTY)]),
        ("string", [(1.0, "1.0"), (1e7, "10000000"), (1e-4, "0.00010"), (-1.25e-7, "-0.000000125"), (1e21, 10**21)]),
        ("string", [(True, "true"), (-5, "-5"), (Decimal("1.50"), "1.50"), (2**70, 2**70), ("订单", "订单")]),
        ("string", [(NOON, "2026-03-02 20:00:00"), (LOCAL_NOON, "2026-03-02 12:00:00"), (date(1, 2, 3), "0001-02-03")]),
        ("string", [(time(1, 2, 3), "01:02:03"), (timedelta(hours=2), "02:00:00")]),
        ("string", [(timedelta(hours=-30.5), "-30:30:00")]),
        ("long", [(NOON + timedelta(microseconds=999), NOON_MS)]),
    ],
)
def test_bytes_are_those_of_hbases_client(java, type_name, cases):
    for value, expected in cases:
        assert encoded(value, type_name) == (None if expected is DIRTY else java.to_bytes(type_name, expected)), value


def test_a_float_widens_by_its_digits(java):
    tenth = Values("double", pa.array([0.1], pa.float32()))
    assert converter().encoded(tenth, "double").to_pylist() == [java.to_bytes("double", "0.1")]


def test_doubles_as_text_read_back():
    rng = random.Random(1)
    numbers = [rng.uniform(-1, 1) * 10 ** rng.randint(-30, 30) for _ in range(2000)]
    texts = converter().encoded(from_python(numbers)[0], "string").to_pylist()
    assert list(map(float, texts)) == numbers
    assert b"e" not in b"".join(texts).lower()


def test_encodings():
    text = Values("text", pa.array(["订单".encode("gbk"), b"\xff", b"a", None]))
    assert converter(None, "gbk", "utf-8").encoded(text, "string").to_pylist() == ["订单".encode(), DIRTY, b"a", None]
    assert converter().encoded(text, "string") == text.array


def test_times_without_a_zone_need_one_to_become_milliseconds():
    assert encoded(LOCAL_NOON, "long", "Asia/Shanghai") == (NOON_MS - 8 * 3_600_000).to_bytes(8)
    assert encoded(LOCAL_NOON, "string", "UTC") == b"2026-03-02 20:00:00"
    with pytest.raises(ConfigError, match="Give timezone"):
        encoded(LOCAL_NOON, "long")


def test_versions_from_text():
    (text,) = from_python(["2026-03-02 12:00:00 250", "2026-03-02 12:00:00", "1772452800250", "2026-02-30 12:00:00"])
    assert converter("UTC").version(text).to_pylist() == [NOON_MS, NOON_MS - 250, DIRTY, DIRTY]


@pytest.mark.parametrize(
    ("pattern", "same"), [("yyyyMMddHHmmss", "%Y%m%d%H%M%S"), ("dd.MM.yyyy'T'HH时mm:ss", "%d.%m.%YT%H时%M:%S")]
)
def test_dates_agree_with_pythons(pattern, same):
    rng = random.Random(2)
    moments = [
        LOCAL_NOON.replace(microsecond=0) + timedelta(seconds=rng.randint(-(10**10), 10**10)) for _ in range(500)
    ]
    texts = [moment.strftime(same).encode() for moment in moments]
    parsed = parse_dates(pa.array(texts), pattern)
    assert parsed.to_pylist() == moments
    assert Calendar(DateStyle(datetimeFormat=pattern), None).text(parsed, "datetime").to_pylist() == texts
