"""CDM's date macros: `${dateformat(yyyy-MM-dd, -1, DAY)}` and `${timestamp(...)}`."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from airflow_provider_hbase_migrate.dialects.java_dates import check_clock, format_date, truncate
from airflow_provider_hbase_migrate.dialects.times import parse_time, to_milliseconds
from airflow_provider_hbase_migrate.errors import ConfigError

_MACRO = re.compile(r"\$\{\s*((?:dateformat|timestamp)\b[^{}]*)(\})?", re.IGNORECASE)
_CALL = re.compile(r"(dateformat|timestamp)\s*\((.*)\)", re.IGNORECASE | re.DOTALL)
# Whatever follows a comma and a number is an offset, so that a mistake in it is not taken for part of the format.
_FORMAT_AND_OFFSET = re.compile(r"((?:[^']|'[^']*')*?)(?:,\s*([-+]?\s*[0-9].*))?", re.DOTALL)
_OFFSET = re.compile(r"([-+]?)\s*([0-9]{1,9})\s*,\s*(SECOND|MINUTE|HOUR|DAY|MONTH|YEAR)S?", re.IGNORECASE)
_GRAMMAR = (
    "Write ${dateformat(FORMAT)}, ${dateformat(FORMAT, OFFSET, UNIT)}, ${timestamp()}, ${timestamp(OFFSET, UNIT)} "
    "or ${timestamp(dateformat(...))}, where UNIT is SECOND, MINUTE, HOUR, DAY, MONTH or YEAR."
)


@dataclass(frozen=True)
class _Value:
    """A macro's time, and the format that it is written in: None for epoch milliseconds."""

    moment: datetime
    pattern: str | None = None

    def __str__(self) -> str:
        return str(to_milliseconds(self.moment)) if self.pattern is None else format_date(self.pattern, self.moment)

    def as_timestamp(self) -> "_Value":
        return self if self.pattern is None else _Value(truncate(self.pattern, self.moment))


def expand(text: str, now: datetime) -> str:
    """Replace the macros in `text`. `now` is the planned start, in the zone that dates are written in."""
    return _MACRO.sub(lambda macro: str(_evaluate(macro, now)), text)


def evaluate_time(value: object, now: datetime) -> int:
    """Epoch milliseconds of a time that may hold macros."""
    fold = 0
    if isinstance(value, str):
        if whole := _MACRO.fullmatch(value.strip()):
            return to_milliseconds(_evaluate(whole, now).as_timestamp().moment)
        for macro in _MACRO.finditer(value):
            part = _evaluate(macro, now)
            check_clock(part.pattern or "")
            # When clocks go back, the text does not say which of two hours a macro meant.
            fold |= part.moment.fold
        value = expand(value, now)
    return parse_time(value, now.tzinfo or UTC, fold)


def shift(now: datetime, amount: int, unit: str) -> datetime:
    """DAY, MONTH and YEAR move the wall clock; smaller units are durations."""
    unit = unit.lower()
    if not amount:
        return now
    if unit in ("second", "minute", "hour"):
        return (now.astimezone(UTC) + timedelta(**{f"{unit}s": amount})).astimezone(now.tzinfo)
    if unit == "day":
        moved = now + timedelta(days=amount)
    else:
        year, month = divmod(now.year * 12 + now.month - 1 + amount * (12 if unit == "year" else 1), 12)
        moved = now.replace(year, month + 1, min(now.day, calendar.monthrange(year, month + 1)[1]))
    # Of a time that comes twice, a daily schedule runs at the second.
    return max(moved.replace(fold=0), moved.replace(fold=1), key=to_milliseconds)


def _evaluate(macro: re.Match[str], now: datetime) -> _Value:
    try:
        if macro[2] and (value := _call(macro[1].strip(), now)):
            return value
    except (OverflowError, ValueError) as error:
        raise ConfigError(f"The offset in {macro[0]} leads outside the calendar.") from error
    raise ConfigError(f"Cannot read the macro {macro[0]}. {_GRAMMAR}")


def _call(text: str, now: datetime) -> _Value | None:
    if not (call := _CALL.fullmatch(text)):
        return None
    pattern, offset = None, call[2].strip()
    if call[1].lower() == "dateformat":
        if not (arguments := _FORMAT_AND_OFFSET.fullmatch(offset)) or not arguments[1]:
            return None
        pattern, offset = arguments[1].strip(), arguments[2]
    elif offset.lower().startswith("dateformat"):
        inner = _call(offset, now)
        return inner and inner.as_timestamp()
    if not offset:
        return _Value(now, pattern)
    parts = _OFFSET.fullmatch(offset)
    return _Value(shift(now, int(parts[1] + parts[2]), parts[3]), pattern) if parts else None
