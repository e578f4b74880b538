import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pendulum
import pytest
from airflow.sdk import (
    Asset,
    AssetOrTimeSchedule,
    CronDataIntervalTimetable,
    CronTriggerTimetable,
    DeltaDataIntervalTimetable,
    MultipleCronTriggerTimetable,
)
from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.timetables import trigger
from airflow.timetables.base import TimeRestriction

from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.window_checks import check_finished
from tests.operators.probes import ProbeOperator
from tests.support.airflow import prepare

NIGHTLY = "0 2 * * *"
DAY_MACROS = {
    "start_time": "${dateformat(yyyy-MM-dd HH:mm:ss, -1, DAY)}",
    "end_time": "${dateformat(yyyy-MM-dd HH:mm:ss)}",
}


def window(at="2026-03-03 02:00", schedule=NIGHTLY, **arguments):
    task, context = prepare(ProbeOperator, at=at, schedule=schedule, table="t", **arguments)
    return task.make_spec(context).window


def bounds(*args, **arguments):
    """In UTC, as "month-day hour:minute"."""
    return tuple(text and text[5:16].replace("T", " ") for text in window(*args, **arguments).report().values())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, (None, None)),
        ({"incremental": True}, ("03-02 02:00", "03-03 02:00")),
        ({"incremental": "{{ 1 > 0 }}", "lag": "30m"}, ("03-02 01:30", "03-03 01:30")),
        ({"incremental": "hour"}, ("03-03 01:00", "03-03 02:00")),
        ({"incremental": "Day"}, ("03-02 00:00", "03-03 00:00")),
        ({"incremental": "week"}, ("02-23 00:00", "03-02 00:00")),
        ({"incremental": "month"}, ("02-01 00:00", "03-01 00:00")),
        ({"incremental": "day", "lag": timedelta(days=2)}, ("02-28 00:00", "03-01 00:00")),
        ({"incremental": "day", "timezone": "Asia/Shanghai"}, ("03-01 16:00", "03-02 16:00")),
        ({"incremental": True, "settle": timedelta(hours=1)}, ("03-02 02:00", "03-03 02:00")),
        (DAY_MACROS, ("03-02 02:00", "03-03 02:00")),
        ({"start_time": "2026-01-05"}, ("01-05 00:00", None)),
        ({"end_time": "2026-01-05"}, (None, "01-05 00:00")),
        ({"start_time": "2026-01-05", "incremental": True}, ("01-05 00:00", "03-03 02:00")),
        ({"end_time": "2026-03-02 12:00", "incremental": "day"}, ("03-02 00:00", "03-02 12:00")),
    ],
    ids=str,
)
def test_what_a_nightly_run_reads(arguments, expected):
    assert bounds(**arguments) == expected


def test_daily_reads_the_preceding_day_although_its_data_interval_is_empty():
    assert bounds("2026-03-03", "@daily", incremental=True) == ("03-02 00:00", "03-03 00:00")


def test_a_backfill_of_march_reads_from_the_last_of_february():
    assert bounds("2026-03-01", "@daily", incremental=True)[0] == "02-28 00:00"
    assert bounds("2026-03-31", "@daily", incremental=True)[0] == "03-30 00:00"


def test_days_are_those_of_the_dags_zone():
    assert bounds("2026-03-03", "@daily", zone="Asia/Shanghai", incremental="day") == ("03-01 16:00", "03-02 16:00")
    schedule = CronTriggerTimetable("@daily", timezone="Asia/Shanghai")
    assert window("2026-03-02 16:00", schedule, incremental=True).zone == "Asia/Shanghai"


@pytest.mark.parametrize("arguments", [{"incremental": True}, {"incremental": "day"}, DAY_MACROS], ids=str)
@pytest.mark.parametrize(("at", "hours"), [("2026-03-30", 23), ("2026-10-26", 25)])
def test_berlin_days_are_shorter_and_longer_at_a_clock_change(at, hours, arguments):
    day = window(at, "@daily", zone="Europe/Berlin", **arguments)
    assert day.end - day.start == hours * 3_600_000


@pytest.mark.parametrize("arguments", [{"incremental": True}, {"incremental": "day"}, DAY_MACROS], ids=str)
def test_a_manual_run_reads_what_the_last_tick_would(arguments):
    assert window("2026-03-04 01:59:59.5", **arguments) == window("2026-03-03 02:00", **arguments)


@pytest.mark.parametrize(
    ("at", "schedule", "expected"),
    [
        ("2026-03-02 02:00", "0 2 * * 1-5", ("02-27 02:00", "03-02 02:00")),
        ("2026-03-01", "@yearly", ("01-01 00:00", "01-01 00:00")),
        ("2026-03-02 09:00", "* 9 2 3 *", ("03-02 09:59", "03-02 09:00")),
        ("2026-03-02 02:00", CronDataIntervalTimetable(NIGHTLY, "UTC"), ("03-02 02:00", "03-03 02:00")),
        ("2026-03-03 09:00", CronDataIntervalTimetable(NIGHTLY, "UTC"), ("03-02 02:00", "03-03 02:00")),
        ("2026-03-03 02:00", trigger.CronTriggerTimetable(NIGHTLY, timezone="UTC"), ("03-02 02:00", "03-03 02:00")),
        (
            "2026-03-02 02:00",
            CronTriggerTimetable(NIGHTLY, timezone="UTC", interval=timedelta(days=1)),
            ("03-02 02:00", "03-03 02:00"),
        ),
        (
            "2026-03-03 02:00",
            MultipleCronTriggerTimetable(NIGHTLY, "30 14 * * *", timezone="UTC"),
            ("03-02 14:30", "03-03 02:00"),
        ),
        (
            "2026-03-03 02:00",
            AssetOrTimeSchedule(timetable=CronTriggerTimetable(NIGHTLY, timezone="UTC"), assets=[Asset("a")]),
            ("03-02 02:00", "03-03 02:00"),
        ),
        ("2026-03-03 02:07", timedelta(hours=6), ("03-02 20:07", "03-03 02:07")),
        ("2026-03-03 02:07", DeltaDataIntervalTimetable(timedelta(hours=6)), ("03-03 02:07", "03-03 08:07")),
    ],
)
def test_timetables(at, schedule, expected):
    assert bounds(at, schedule, incremental=True) == expected


class Workdays(trigger.CronTriggerTimetable):
    """Could skip holidays, whose cells a window between two plain ticks would miss."""


@pytest.mark.parametrize("schedule", [None, "@once", [Asset("a")], Workdays(NIGHTLY, timezone="UTC")])
def test_without_a_periodic_schedule_a_period_counts_from_the_logical_date(schedule):
    assert bounds("2026-03-03 09:30", schedule, incremental="day") == ("03-02 00:00", "03-03 00:00")
    with pytest.raises(ConfigError, match='incremental="day"'):
        window("2026-03-03 09:30", schedule, incremental=True)


def test_without_a_logical_date_a_period_counts_from_run_after():
    task, context = prepare(ProbeOperator, at=None, table="t", incremental="day")
    context["dag_run"].run_after = datetime(2026, 3, 3, 9, tzinfo=UTC)
    assert task.make_spec(context).window.report() == {"start": "2026-03-02T00:00:00Z", "end": "2026-03-03T00:00:00Z"}
    with pytest.raises(ConfigError, match='incremental="day"'):
        window(None, incremental=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"start_time": "2026-03-02", "end_time": "20260302000000"}, "empty"),
        ({"start_time": "2026-03-02", "end_time": "2026-03-01"}, "reversed"),
        ({"start_time": "{{ '' }}"}, "start_time: '' is not a time"),
        ({"end_time": "${bizdate}"}, "end_time: .* is not a time"),
        ({"incremental": "daily"}, "incremental: .*'day'"),
        ({"incremental": True, "lag": timedelta(hours=-1)}, "lag: .*greater"),
        ({"lag": "1h"}, "Add incremental"),
        ({"timezone": "Shanghai"}, "not a time zone"),
    ],
)
def test_wrong_windows_are_named(arguments, cause):
    with pytest.raises(ConfigError, match=cause):
        window(**arguments)


def test_a_window_may_end_within_settle_from_now_but_no_later():
    check_finished(window(end_time=pendulum.now().add(seconds=100)))
    with pytest.raises(ConfigError, match="has not ended yet"):
        check_finished(window(end_time=pendulum.now().add(seconds=140)))


CLOCK_CHANGES = [
    ("Europe/Berlin", "2026-03-29 03:00"),
    ("Europe/Berlin", "2026-10-25 03:00"),
    ("America/Santiago", "2026-09-06 01:00"),
    ("America/Santiago", "2026-04-05 00:00"),
    ("America/Havana", "2026-11-01 01:00"),
    ("Australia/Lord_Howe", "2026-10-04 03:00"),
]


def assert_runs_tile(schedule, zone, first, count, **arguments):
    """Over the runs that Airflow's scheduler would create."""
    timetable, interval, windows = coerce_to_core_timetable(schedule), None, []
    for _ in range(count):
        run = timetable.next_dagrun_info(
            last_automated_data_interval=interval, restriction=TimeRestriction(first, None, catchup=True)
        )
        interval = run.data_interval
        windows.append(window(run.logical_date, schedule, zone=zone, **arguments))
    assert all(one.end == other.start for one, other in pairwise(windows)), (
        schedule,
        arguments,
        list(map(str, windows)),
    )


@pytest.mark.parametrize(("zone", "change"), CLOCK_CHANGES)
def test_random_schedules_tile_across_a_clock_change(zone, change):
    rng, change = random.Random(zone + change), pendulum.parse(change, tz=zone)
    for _ in range(8):
        minute = rng.choice([0, 15, 30])
        hours, before = rng.choice([("*", 4), ("*/3", 12), ("0,2,3", 24), *((hour, 96) for hour in (0, 1, 2, 3, 23))])
        expression = f"{minute} {hours} * * *"
        schedule = rng.choice(
            [
                CronTriggerTimetable(expression, timezone=zone),
                CronTriggerTimetable(expression, timezone=zone, interval=timedelta(days=1)),
                CronDataIntervalTimetable(expression, zone),
            ]
        )
        lag = timedelta(minutes=rng.choice([0, 45, 1500]))
        assert_runs_tile(schedule, zone, change.subtract(hours=before), 8, incremental=True, lag=lag)


@pytest.mark.parametrize(("zone", "change"), CLOCK_CHANGES)
@pytest.mark.parametrize("expression", ["0 0 * * *", "0 2 * * *", "30 2 * * *", "30 23 * * *"])
def test_days_tile_across_a_clock_change(zone, change, expression):
    schedule, first = CronTriggerTimetable(expression, timezone=zone), pendulum.parse(change, tz=zone).subtract(days=2)
    assert_runs_tile(schedule, zone, first, 5, **DAY_MACROS)
    assert_runs_tile(schedule, zone, first, 5, incremental="day", lag=timedelta(days=1))


@pytest.mark.parametrize(("zone", "change"), CLOCK_CHANGES[:5])
def test_hours_tile_across_a_clock_change(zone, change):
    schedule, first = CronTriggerTimetable("@hourly", timezone=zone), pendulum.parse(change, tz=zone).subtract(hours=4)
    hour = {"start_time": "${dateformat(yyyy-MM-dd HH, -1, HOUR)}:00", "end_time": "${dateformat(yyyyMMddHH)}"}
    assert_runs_tile(schedule, zone, first, 8, **hour)
    assert_runs_tile(schedule, zone, first, 8, incremental="hour")
