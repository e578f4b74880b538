from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from airflow_provider_hbase_migrate.dialects.cdm import evaluate_time, expand
from airflow_provider_hbase_migrate.errors import ConfigError

SHANGHAI = ZoneInfo("Asia/Shanghai")
NOW = datetime(2017, 10, 16, 9, tzinfo=SHANGHAI)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("${dateformat(yyyy-MM-dd)}", "2017-10-16"),
        ("${dateformat(yyyy/MM/dd)}", "2017/10/16"),
        ("${dateformat(yyyy_MM_dd HH:mm:ss)}", "2017_10_16 09:00:00"),
        ("${dateformat(yyyy-MM-dd HH:mm:ss, -1, DAY)}", "2017-10-15 09:00:00"),
        ("${dateformat(yyyy-MM-dd, -1, DAY)} 00:00:00", "2017-10-15 00:00:00"),
        ("${dateformat(yyyy-MM-dd, -3, DAY)} 12:00:00", "2017-10-13 12:00:00"),
        ("${timestamp()}", "1508115600000"),
        ("${timestamp(-10, MINUTE)}", "1508115000000"),
        ("${timestamp(dateformat(yyyyMMdd))}", "1508083200000"),
        ("${timestamp(dateformat(yyyyMMdd,-1,DAY))}", "1507996800000"),
        ("${timestamp(dateformat(yyyyMMddHH))}", "1508115600000"),
        ("${dateformat(yyyy-MM-dd'T'HH:mm:ss.SSS'Z')}", "2017-10-16T09:00:00.000Z"),
        ("a/${dateformat(yyyy)}/b_${dateformat(MM,+1,MONTH)}", "a/2017/b_11"),
        ("${ DateFormat( yyyyMMdd , -1 , days ) }", "20171015"),
        ("${dateformat(EEE, d MMM yy h 'o''clock' a XXX, 4, HOUR)}", "Mon, 16 Oct 17 1 o'clock PM +08:00"),
        ("${dateformat(YYYY-'W'ww-u DDD, 76, DAY)}", "2018-W01-7 365"),
        ("${dateformat(yyyy年MM月dd日)}", "2017年10月16日"),
        ("$1 {x} ${other}", "$1 {x} ${other}"),
    ],
)
def test_macros(text, result):
    assert expand(text, NOW) == result


@pytest.mark.parametrize(
    ("day", "offset", "result"),
    [
        (1, "-1, YEAR", "2022-03-01 09:00:00"),
        (1, "-3, MONTH", "2022-12-01 09:00:00"),
        (1, "-1, DAY", "2023-02-28 09:00:00"),
        (1, "-1, HOUR", "2023-03-01 08:00:00"),
        (1, "-1, MINUTE", "2023-03-01 08:59:00"),
        (1, "-1, SECOND", "2023-03-01 08:59:59"),
        (31, "-1, MONTH", "2023-02-28 09:00:00"),
    ],
)
def test_offsets(day, offset, result):
    now = datetime(2023, 3, day, 9, tzinfo=SHANGHAI)
    assert expand(f"${{dateformat(yyyy-MM-dd HH:mm:ss, {offset})}}", now) == result


def test_days_move_the_wall_clock_and_hours_are_durations():
    now = datetime(2026, 3, 29, 12, tzinfo=ZoneInfo("Europe/Berlin"))
    assert expand("${dateformat(dd HH, -1, DAY)}|${dateformat(dd HH, -24, HOUR)}", now) == "28 12|28 11"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("${dateformat(yyyy, -1, WEEK)}", "UNIT is SECOND"),
        ("${dateformat(yyyyMMdd, -1)}", "Cannot read"),
        ("${dateformat(yyyyMMdd, -1.5, DAY)}", "Cannot read"),
        ("${dateformat()}", "Cannot read"),
        ("${dateformat(yyyy)", "Cannot read"),
        ("${dateformat(yyyy}", "Cannot read"),
        ("${dateformat(yyyy'T)}", "Cannot read"),
        ("${timestamp(yyyy)}", "Cannot read"),
        ("${timestamp(99999, YEAR)}", "outside the calendar"),
        ("${dateformat(yyyy-MM-ddTHH)}", "in quotes"),
        ("${dateformat(YYYY-MM-dd)}", "Write yyyy"),
        ("${dateformat(yyyy-MM-DD)}", "Write dd"),
        ("${dateformat(yyyymmdd)}", "Write MM"),
        ("${dateformat(yyyy/mm)}", "Write MM"),
        ("${dateformat(YYYY-mm-DD)}", "Write MM"),
        ("${dateformat(yyyy-mm-dd HH:mm)}", "Write MM"),
        ("${timestamp(dateformat(MM-dd))}", "does not name one time"),
        ("${timestamp(dateformat(yyyy-MM-dd hh:mm))}", "Write HH"),
    ],
)
def test_mistakes_are_named(text, cause):
    with pytest.raises(ConfigError, match=cause):
        expand(text, NOW)


@pytest.mark.parametrize(
    "text",
    ["${timestamp()}", "${dateformat(yyyyMMddHH)}", "${dateformat(dd/MM/yyyy HH)}", "${dateformat(yyyy/M/d)} 9:00"],
)
def test_a_macro_is_a_time_in_any_format(text):
    assert evaluate_time(text, NOW) == 1508115600000


def test_a_twelve_hour_clock_is_refused_within_a_longer_time_too():
    with pytest.raises(ConfigError, match="Write HH"):
        evaluate_time("${dateformat(yyyy-MM-dd hh)}:00:00", NOW)
