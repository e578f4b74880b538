import random
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pendulum
import pytest

from airflow_provider_hbase_migrate.dialects.times import (
    from_milliseconds,
    last_period,
    parse_duration,
    parse_time,
    parse_zone,
    to_milliseconds,
)
from airflow_provider_hbase_migrate.errors import ConfigError

SHANGHAI = ZoneInfo("Asia/Shanghai")
MIDNIGHT = 1772380800000  # 2 March 2026 in Shanghai


@pytest.mark.parametrize(
    "value",
    [
        datetime(2026, 3, 1, 16, tzinfo=UTC),
        datetime(2026, 3, 2),  # noqa: DTZ001
        pendulum.datetime(2026, 3, 2, tz="Asia/Shanghai"),
        date(2026, 3, 2),
        MIDNIGHT,
        f" {MIDNIGHT}\r\n",
        "2026-03-02",
        "2026/3/2",
        "2026.03.02 0:00",
        "2026-03-02 00:00:00",
        "2026-03-02T00:00:00.000",
        "2026-03-01t16:00:00z",
        "2026-03-01 16:00:00 UTC",
        "2026-03-01 17:00:00+01:00",
        "2026-03-01 17:00:00 +0100",
        "20260301T160000Z",
        "20260302",
        "202603020000",
        "20260302000000",
        "20260302000000000",
        20260302000000,
    ],
    ids=repr,
)
def test_spellings_of_one_time(value):
    assert parse_time(value, SHANGHAI) == MIDNIGHT


@pytest.mark.parametrize(
    "value", ["", "None", "yesterday", "02/03/2026", "2026-02-30", "20261302000000", -5, 1.5, True]
)
def test_what_is_no_time(value):
    with pytest.raises(ConfigError, match="is not a time"):
        parse_time(value, UTC)


@pytest.mark.parametrize("value", ["2026-03-02+08:00", "2026/3/2-05:00"])
def test_an_offset_is_not_taken_for_the_time_of_day(value):
    with pytest.raises(ConfigError, match="is not a time"):
        parse_time(value, UTC)


def test_a_month_is_not_taken_for_milliseconds():
    with pytest.raises(ConfigError, match="Write 20260301"):
        parse_time("202603", UTC)
    assert parse_time("202603ms", UTC) == 202603


def test_ten_digits_need_a_unit():
    with pytest.raises(ConfigError, match="1772380800000"):
        parse_time(1772380800, UTC)
    assert parse_time("1772380800ms", UTC) == 1772380800
    assert parse_time(2000, UTC) == 2000


def test_written_times_read_back():
    rng = random.Random(1)
    for _ in range(500):
        milliseconds = rng.randrange(10**12, 4 * 10**12)
        local = from_milliseconds(milliseconds).astimezone(SHANGHAI)
        for text in (local.isoformat(), f"{local:%Y-%m-%d %H:%M:%S.%f}", f"{local:%Y%m%d%H%M%S%f}"[:-3], milliseconds):
            assert parse_time(text, SHANGHAI) == milliseconds


@pytest.mark.parametrize(
    "zone", ["Asia/Shanghai", " asia/shanghai", "+08:00", "UTC+8", "gmt+0800", pendulum.timezone(28800)]
)
def test_zones(zone):
    assert parse_time("2026-03-02", parse_zone(zone)) == MIDNIGHT


@pytest.mark.parametrize("zone", ["Mars/Olympus", "", "Asia", "../x", "+19"])
def test_what_is_no_zone(zone):
    with pytest.raises(ConfigError, match="not a time zone"):
        parse_zone(zone)


@pytest.mark.parametrize("value", [5400, "5400", 5400.0, "90m", "1.5H", "1h 30min", "90 minutes", timedelta(hours=1.5)])
def test_durations(value):
    assert parse_duration(value) == timedelta(minutes=90)


@pytest.mark.parametrize("value", ["", "-1h", "soon", "1h30", "1 month", "1:30", True])
def test_what_is_no_duration(value):
    with pytest.raises(ConfigError, match="not a duration"):
        parse_duration(value)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Santiago", "America/Havana", "Australia/Lord_Howe"])
@pytest.mark.parametrize("period", ["hour", "day", "week", "month"])
def test_the_periods_of_a_year_tile(zone, period):
    lag = timedelta(minutes=random.Random(zone + period).randrange(4000))
    step = 20 * 60_000 if period == "hour" else 5 * 3_600_000
    moments = (
        from_milliseconds(at).astimezone(ZoneInfo(zone)) for at in range(MIDNIGHT, MIDNIGHT + 260 * 86400_000, step)
    )
    windows = sorted({tuple(map(to_milliseconds, last_period(period, moment, lag))) for moment in moments})
    assert len(windows) > 7
    assert all(start < end == next_start for (start, end), (next_start, _) in pairwise(windows))
