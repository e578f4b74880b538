"""What differs between SQL drivers: their sessions, time zones and cursors."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from datetime import datetime, timedelta, timezone
from functools import partial
from importlib import import_module
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa

from airflow_provider_hbase_migrate.dialects.times import from_milliseconds
from airflow_provider_hbase_migrate.errors import ConfigError

Convert = Callable[[Sequence[Any], Iterable[Sequence[Any]]], pa.RecordBatch]
"""Makes a batch of a cursor's description and columns of Python values."""

POSTGRES_DRIVERS = ("psycopg", "psycopg2")
MYSQL_DRIVERS = ("MySQLdb", "pymysql", "mysql")
_CURSOR = "hbase_migrate"
_POSTGRES_TEXT_TYPES = (114, 3802, 1186)  # json, jsonb and interval, by OID
_MYSQL_TIMESTAMP = 7
_MYSQL_DATE_TYPES = (_MYSQL_TIMESTAMP, 10, 12)  # and DATE and DATETIME


def prepare_session(connection: Any, driver: str, zone: str | None, times: Sequence[int]) -> timezone | None:
    """The session's zone decides how columns with a zone meet times without one, so it must be `zone`.

    Gives the offset that stands in for it, if one must.
    """
    # Python's values for these types would round a JSON number, and make a month 30 days.
    if driver == "psycopg":
        for oid in _POSTGRES_TEXT_TYPES:
            connection.adapters.register_loader(oid, import_module("psycopg.types.string").TextLoader)
    elif driver == "psycopg2":
        extensions = import_module("psycopg2.extensions")
        extensions.register_type(extensions.new_type(_POSTGRES_TEXT_TYPES, "TEXT", lambda text, _: text), connection)
    elif driver == "pymysql":  # the other drivers make a zero date null too
        for code in _MYSQL_DATE_TYPES:
            connection.decoders[code] = partial(_unless_zero, connection.decoders[code])
    if zone and driver in POSTGRES_DRIVERS:
        with closing(connection.cursor()) as cursor:
            cursor.execute("SELECT set_config('TimeZone', %s, true)", [zone])
    elif zone and driver in MYSQL_DRIVERS:
        with closing(connection.cursor()) as cursor:
            return _set_mysql_zone(cursor, zone, times)
    return None


def _set_mysql_zone(cursor: Any, zone: str, times: Sequence[int]) -> timezone | None:
    """A server without time zone tables knows only offsets and its own zone. One of them must hold at all `times`."""

    def answer(sql: str, *parameters: Any) -> Any:
        cursor.execute(sql, parameters)
        return cursor.fetchall()[0][0]

    if answer("SELECT CONVERT_TZ(NOW(), '+00:00', %s)", zone) is not None:
        cursor.execute("SET SESSION time_zone = %s", [zone])
        return None
    now = datetime.now(ZoneInfo(zone)).replace(microsecond=0)
    clocks = [from_milliseconds(moment).astimezone(now.tzinfo) for moment in times] or [now]
    seasons = [now - timedelta(days=days) for days in range(0, 365, 91)]
    agrees = "SELECT FROM_UNIXTIME(%s / 1000) = CAST(%s AS DATETIME(3))"
    if all(answer(agrees, round(clock.timestamp() * 1000), clock.replace(tzinfo=None)) for clock in clocks + seasons):
        return None
    offset, *others = {f"{clock:%z}" for clock in clocks}
    if others:
        raise ConfigError(
            f"The clocks of {zone} change within this window, and the server does not know that zone, so rows "
            "could be missed. Load its time zone tables with mysql_tzinfo_to_sql."
        )
    cursor.execute("SET SESSION time_zone = %s", [f"{offset[:3]}:{offset[3:5]}"])
    return timezone(clocks[0].utcoffset() or timedelta())


def rezoned(
    offset: timezone, zone: ZoneInfo, convert: Convert, description: Sequence[Any], columns: Iterable[Sequence[Any]]
) -> pa.RecordBatch:
    """The server shows every TIMESTAMP at `offset`, which in `zone` holds for only part of the year."""

    def local(values: Sequence[Any]) -> list[Any]:
        return [value and value.replace(tzinfo=offset).astimezone(zone).replace(tzinfo=None) for value in values]

    pairs = zip(description, columns, strict=True)
    return convert(description, (local(values) if kind[1] == _MYSQL_TIMESTAMP else values for kind, values in pairs))


def _unless_zero(decode: Callable[[str], Any], text: str) -> Any:
    return None if text.startswith("0000-00-00") else decode(text)


def streaming_cursor(connection: Any, driver: str) -> Any:
    """The default cursors of these drivers hold the whole result."""
    if driver == "psycopg":
        return connection.cursor(_CURSOR, row_factory=import_module("psycopg.rows").tuple_row)
    if driver == "psycopg2":
        return connection.cursor(_CURSOR, cursor_factory=import_module("psycopg2.extensions").cursor)
    if driver not in MYSQL_DRIVERS:
        return connection.cursor()
    cursor = connection.cursor(False if driver == "mysql" else import_module(f"{driver}.cursors").SSCursor)
    cursor.execute("SET SESSION net_write_timeout = 86400")  # a throttled load pauses for longer than the default
    return cursor


def release(cursor: Any, connection: Any, driver: str) -> None:
    """Closing a MySQL cursor would first read all its rows. Closing the connection ends the query anyway."""
    if driver not in MYSQL_DRIVERS:
        with suppress(Exception):
            cursor.close()
    elif driver == "pymysql" and connection._result:
        connection._result.unbuffered_active = False  # or its destructor reads from the closed socket


def cancel(connection: Any) -> None:
    with suppress(Exception):  # not every driver can; the job ends without waiting for it anyway
        connection.cancel()
