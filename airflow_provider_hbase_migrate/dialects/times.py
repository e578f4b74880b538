"""Times, zones and durations as people write them, and calendar periods."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

from airflow_provider_hbase_migrate.cells.ranges import END_OF_TIME
from airflow_provider_hbase_migrate.errors import ConfigError

Period = Literal["hour", "day", "week", "month"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-][01]?[0-9])(?::?00)?", re.IGNORECASE)
_NUMBER = re.compile(r"([0-9]{1,19})\s*(ms)?", re.IGNORECASE)
_COMPACT = re.compile(r"((?:19|20)[0-9]{6})(?:([0-9]{4})(?:([0-9]{2})([0-9]{3})?)?)?")
_MONTH = re.compile(r"20[0-9]{2}(?:0[1-9]|1[0-2])")
_LOOSE_DATE = re.compile(r"^([0-9]{4})[-/._]([0-9]{1,2})[-/._]([0-9]{1,2})(?![0-9])")
# An offset or a time of day? Python would take it for the latter.
_DATE_AND_OFFSET = re.compile(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}(?:\+.*|-[0-9]{2}:?[0-9]{2})")
_DURATION_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)\s*([a-z]*)\s*")
_SECONDS_IN = {
    name: seconds
    for names, seconds in [
        (("ms",), 0.001),
        (("s", "sec", "second", "seconds"), 1),
        (("m", "min", "minute", "minutes"), 60),
        (("h", "hour", "hours"), 3600),
        (("d", "day", "days"), 86400),
        (("w", "week", "weeks"), 604800),
    ]
    for name in names
}


def to_milliseconds(moment: datetime) -> int:
    # Not the operator: pendulum overrides it, and its result cannot be divided.
    return datetime.__sub__(moment, _EPOCH) // _MILLISECOND


def from_milliseconds(milliseconds: int) -> datetime:
    return _EPOCH + milliseconds * _MILLISECOND


def parse_zone(value: str | tzinfo) -> ZoneInfo:
    """A zone from its IANA name, in any letter case, or from whole hours ahead of UTC, such as +08:00."""
    name = str(getattr(value, "name", value)).strip()
    if offset := _OFFSET.fullmatch(name):
        # The Etc zones count westwards.
        name = f"Etc/GMT{-int(offset[1]):+}" if int(offset[1]) else "UTC"
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    for known in available_timezones():
        if known.lower() == name.lower():
            return ZoneInfo(known)
    raise ConfigError(f"{value!r} is not a time zone. Use a name such as Asia/Kolkata, or whole hours such as +08:00.")


def parse_time(value: object, zone: tzinfo, fold: int = 0) -> int:
    """Epoch milliseconds. A time without an offset is in `zone`; `fold` chooses between two that read the same."""
    if isinstance(value, datetime):
        return to_milliseconds(value if value.tzinfo else value.replace(tzinfo=zone))
    if isinstance(value, date):
        return to_milliseconds(_midnight(value, zone))
    # A number goes the way of its text: Airflow's native rendering turns 20260302 into an int.
    text = str(value).strip()
    with suppress(ValueError):
        if compact := _COMPACT.fullmatch(text):
            iso = "{}T{}{}.{}".format(compact[1], compact[2] or "0000", compact[3] or "00", compact[4] or "0")
        elif number := _NUMBER.fullmatch(text):
            return _epoch_milliseconds(int(number[1]), has_unit=bool(number[2]))
        else:
            iso = _LOOSE_DATE.sub(lambda day: f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}", text.upper())
            iso = re.sub(r" ?(UTC|GMT)$", "Z", re.sub(r" (?=[0-9]:)", " 0", " ".join(iso.split())))
        if not _DATE_AND_OFFSET.fullmatch(iso):
            return parse_time(datetime.fromisoformat(iso).replace(fold=fold), zone)
    raise ConfigError(
        f"{value!r} is not a time. Write 2026-03-02 14:30:00, 2026-03-02T14:30:00+08:00, 20260302143000 "
        "or epoch milliseconds."
    )


def _epoch_milliseconds(number: int, has_unit: bool) -> int:
    if len(str(number)) == 10 and not has_unit:
        raise ConfigError(
            f"{number} has ten digits, like epoch seconds or yyyyMMddHH, but HBase counts milliseconds. "
            f"Write the date, or {number}000, or '{number}ms' if the table's timestamps are that small."
        )
    if _MONTH.fullmatch(str(number)) and not has_unit:
        raise ConfigError(
            f"{number} looks like a month, but a number counts milliseconds. "
            f"Write {number}01, or '{number}ms' if the table's timestamps are that small."
        )
    if number > END_OF_TIME:
        raise ConfigError(f"{number} is larger than any HBase timestamp.")
    return number


def parse_duration(value: object) -> timedelta:
    """A timedelta, a number of seconds, or text such as 90s, 2d or 1h 30m."""
    if isinstance(value, timedelta):
        return value
    text = str(value).strip().lower()
    if not _DURATION_PART.sub("", text) and (parts := _DURATION_PART.findall(text)):
        with suppress(KeyError, OverflowError):
            bare_unit = "s" if len(parts) == 1 else ""
            return timedelta(seconds=sum(float(amount) * _SECONDS_IN[unit or bare_unit] for amount, unit in parts))
    raise ConfigError(f"{value!r} is not a duration. Give a timedelta, a number of seconds, or text such as 15m or 2d.")


def last_period(period: Period, by: datetime, lag: timedelta) -> tuple[datetime, datetime]:
    """The last whole calendar period, in the zone of `by`, that had ended `lag` before it."""
    zone = by.tzinfo
    if period == "hour":
        end = _start_of_hour(by.astimezone(UTC) - lag, zone)
        return _start_of_hour(end - _MILLISECOND, zone), end
    # On the wall clock: counted in elapsed time, a lag would repeat one day and skip the next at a clock change.
    today = (by - lag).date()
    last = _first_day(period, today)
    return _midnight(_first_day(period, last - timedelta(days=1)), zone), _midnight(last, zone)


def _start_of_hour(moment: datetime, zone: tzinfo | None) -> datetime:
    local = moment.astimezone(zone)
    return moment - timedelta(minutes=local.minute, seconds=local.second, microseconds=local.microsecond)


def _first_day(period: Period, day: date) -> date:
    return day - timedelta(days={"day": 0, "week": day.weekday(), "month": day.day - 1}[period])


def _midnight(day: date, zone: tzinfo | None) -> datetime:
    return datetime.combine(day, time(), zone)
