"""Java's SimpleDateFormat patterns, in the US locale."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta

from airflow_provider_hbase_migrate.errors import ConfigError

_TOKEN = re.compile(r"'(?P<quoted>(?:[^']|'')+)'|(?P<quote>'')|(?P<field>(?P<letter>[A-Za-z])(?P=letter)*)|(?P<open>')")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905


def _end_of_week(moment: datetime) -> date:
    """Weeks run from Sunday, and belong to the year that their Saturday is in."""
    return moment.date() + timedelta(days=6 - moment.isoweekday() % 7)


_NUMBERS: dict[str, Callable[[datetime], int]] = {
    "y": lambda at: at.year,
    "Y": lambda at: _end_of_week(at).year,
    "M": lambda at: at.month,
    "L": lambda at: at.month,
    "w": lambda at: (_end_of_week(at).timetuple().tm_yday + 6) // 7,
    "W": lambda at: (at.day + at.replace(day=1).isoweekday() % 7 + 6) // 7,
    "D": lambda at: at.timetuple().tm_yday,
    "d": lambda at: at.day,
    "F": lambda at: (at.day + 6) // 7,
    "u": lambda at: at.isoweekday(),
    "H": lambda at: at.hour,
    "k": lambda at: at.hour or 24,
    "K": lambda at: at.hour % 12,
    "h": lambda at: at.hour % 12 or 12,
    "m": lambda at: at.minute,
    "s": lambda at: at.second,
    "S": lambda at: at.microsecond // 1000,
}
# The fields of a time from coarse to fine: datetime's name, the lowest value, and the letters that show it.
_PRECISIONS = [
    ("year", 1, "y"),
    ("month", 1, "MLD"),
    ("day", 1, "dD"),
    ("hour", 0, "HkKh"),
    ("minute", 0, "m"),
    ("second", 0, "s"),
    ("microsecond", 0, "S"),
]


def format_date(pattern: str, moment: datetime) -> str:
    letters = _letters(pattern)
    is_dated_otherwise = letters & set("ML") or (letters & set("HkKh") and "d" not in letters)
    if "m" in letters and letters & set("yY") and not is_dated_otherwise:
        raise ConfigError(f"In '{pattern}', m means the minute, so every month gives the same dates. Write MM.")
    for wrong, meaning, right in (("Y", "the year of the week", "yyyy"), ("D", "the day of the year", "dd")):
        if wrong in letters and "M" in letters:
            raise ConfigError(f"In '{pattern}', {wrong} means {meaning}, which gives wrong dates. Write {right}.")

    def render(token: re.Match[str]) -> str:
        if token["open"]:
            raise ConfigError(f"The date format '{pattern}' has a quote that is not closed.")
        if token["field"]:
            return _field(token["letter"], len(token["field"]), moment)
        return (token["quoted"] or token["quote"]).replace("''", "'")

    return _TOKEN.sub(render, pattern)


def truncate(pattern: str, moment: datetime) -> datetime:
    """The time that is left of `moment` once it has been written in `pattern`."""
    format_date(pattern, moment)
    letters = _letters(pattern)
    shown = [bool(letters & set(shows)) for _, _, shows in _PRECISIONS]
    if not shown[0] or shown != sorted(shown, reverse=True):
        raise ConfigError(f"The date format '{pattern}' does not name one time. Use one such as yyyy-MM-dd HH:mm:ss.")
    check_clock(pattern)
    return moment.replace(**{name: lowest for name, lowest, _ in _PRECISIONS[sum(shown) :]})  # type: ignore[arg-type]


def check_clock(pattern: str) -> None:
    """For a pattern whose text is read back as a time."""
    letters = _letters(pattern)
    if letters & set("hK") and not letters & set("aHk"):
        raise ConfigError(f"In '{pattern}', the hour is on a 12-hour clock, which loses the afternoon. Write HH.")


def _letters(pattern: str) -> set[str]:
    return {token["letter"] for token in _TOKEN.finditer(pattern) if token["letter"]}


def _field(letter: str, width: int, moment: datetime) -> str:
    offset = moment.strftime("%z")
    match letter:
        case "M" | "L" if width > 2:
            return _MONTHS[moment.month - 1][: 3 if width == 3 else None]
        case "y" | "Y" if width == 2:
            return f"{_NUMBERS[letter](moment) % 100:02}"
        case "E":
            return _WEEKDAYS[moment.weekday()][: 3 if width < 4 else None]
        case "G":
            return "AD"
        case "a":
            return "PM" if moment.hour >= 12 else "AM"
        case "z":
            return moment.tzname() or offset
        case "Z":
            return offset
        case "X" if width < 4:
            return [offset[:3], offset, f"{offset[:3]}:{offset[3:]}"][width - 1] if moment.utcoffset() else "Z"
    if letter not in _NUMBERS:
        raise ConfigError(f"{letter * width} means nothing in a date format. Put literal text in quotes: '{letter}'.")
    return f"{_NUMBERS[letter](moment):0{width}}"
