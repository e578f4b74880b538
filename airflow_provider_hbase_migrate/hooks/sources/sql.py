"""A query's rows, streamed from any Airflow SQL connection."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from datetime import datetime, timedelta, timezone
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from operator import itemgetter
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa
from airflow.sdk import BaseHook

from airflow_provider_hbase_migrate.dialects.times import from_milliseconds
from airflow_provider_hbase_migrate.errors import ConfigError, DataError
from airflow_provider_hbase_migrate.jobs.load.batches import fetched, from_columns
from airflow_provider_hbase_migrate.jobs.spec import Window
from airflow_provider_hbase_migrate.stop import Stop

Parameters = Mapping[str, Any] | Sequence[Any] | None
Convert = Callable[[Sequence[Any], Iterable[Sequence[Any]]], pa.RecordBatch]
"""Makes a batch of a cursor's description and columns of Python values."""

_BOUND = re.compile(r"window_(start|end)(_ms)?")
_PLACEHOLDER = re.compile(rf"(?:%\(|(?<!:)[:@$])({_BOUND.pattern})\b")
_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|--[^\n]*|/\*.*?\*/""", re.DOTALL)
_PERCENT = re.compile(r"(%%|%\([^()]+\)[sbt])|%")
_FORMATTING_DRIVERS = ("psycopg", "psycopg2", "MySQLdb", "pymysql")
_POSTGRES_DRIVERS = ("psycopg", "psycopg2")
_MYSQL_DRIVERS = ("MySQLdb", "pymysql", "mysql")
_CURSOR = "hbase_migrate"
_POSTGRES_TEXT_TYPES = (114, 3802, 1186)  # json, jsonb and interval, by OID
_MYSQL_TIMESTAMP = 7
_MYSQL_DATE_TYPES = (_MYSQL_TIMESTAMP, 10, 12)  # and DATE and DATETIME
_MYSQL_WRONG_COLUMN = (1052, 1054)  # ambiguous and unknown, which drivers class with passing errors


def sql_hook(conn_id: str) -> Any:
    hook = BaseHook.get_hook(conn_id)
    if not hasattr(hook, "get_cursor"):
        raise ConfigError(f"Connection '{conn_id}' is not one of a SQL database.")
    if hook.conn_type == "mysql" and "MySQLdb" not in sys.modules and not find_spec("MySQLdb"):
        import_module("pymysql").install_as_MySQLdb()  # the hook knows only mysqlclient, which needs a compiler
    return hook


class Query:
    """`zone` is that of the database's times that name none; by default, the session's."""

    def __init__(
        self, sql: str, parameters: Parameters = None, window: Window | None = None, zone: str | None = None
    ) -> None:
        self._sql, self._parameters, self._zone = sql.strip().rstrip(";"), parameters, zone
        window = window or Window()
        if isinstance(parameters, Sequence):
            names = {value for value in parameters if isinstance(value, str) and _BOUND.fullmatch(value)}
        else:
            names = {found[1] for found in _PLACEHOLDER.finditer(sql)}
        self._bounds: dict[str, int] = {}
        for name in names:
            if (bound := window.start if "start" in name else window.end) is None:
                raise ConfigError(
                    f"The query uses {name}, which this run lacks. Set incremental, or start_time and end_time."
                )
            self._bounds[name] = bound
        code = _COMMENT.sub(r"\1", sql)
        if window.bounded and not (names if isinstance(parameters, Sequence) else _PLACEHOLDER.search(code)):
            raise ConfigError(
                "The query ignores the run's window, so every run would read all rows. Add a condition such as "
                "WHERE updated >= %(window_start)s AND updated < %(window_end)s."
            )

    def batches(self, hook: Any, stop: Stop, convert: Convert | None = None) -> Iterator[pa.RecordBatch]:
        connection = hook.get_conn()
        driver = type(connection).__module__.partition(".")[0]
        with closing(connection), stop.interrupting(lambda: _cancel(connection)):
            self._check_placeholders(driver)
            times = [bound for name, bound in self._bounds.items() if not name.endswith("_ms")]
            convert = convert or _named
            if (offset := _prepare_session(connection, driver, self._zone, times)) and self._zone:
                convert = partial(_rezoned, offset, ZoneInfo(self._zone), convert)
            parameters = self._bind(connection, driver)
            cursor = _streaming_cursor(connection, driver)
            try:
                cursor.execute(self._statement(parameters, driver), *([parameters] if parameters else []))
                yield from fetched(lambda count: _fetch(cursor, count, convert))
            except Exception as error:
                kinds = {kind.__name__ for kind in type(error).__mro__}  # each driver has its own
                code = error.args[0] if driver in _MYSQL_DRIVERS and error.args else None
                if "ProgrammingError" in kinds or code in _MYSQL_WRONG_COLUMN:
                    raise ConfigError(f"The database refuses the query: {error}") from error
                if "DataError" in kinds and not isinstance(error, DataError):
                    raise DataError(f"The query meets a value that cannot be read: {error}") from error
                raise
            finally:
                _release(cursor, connection, driver)

    def _check_placeholders(self, driver: str) -> None:
        """MySQL would take @window_start for an unset variable, and find no rows."""
        if driver in _POSTGRES_DRIVERS + _MYSQL_DRIVERS and not isinstance(self._parameters, Sequence):
            for name in sorted(self._bounds):
                if f"%({name})" not in self._sql:
                    raise ConfigError(f"This database's driver needs {name} written as %({name})s, without quotes.")

    def _statement(self, parameters: Parameters, driver: str) -> str:
        """Beside named parameters, these drivers would take the % of `LIKE 'a%'` for a placeholder."""
        if parameters and isinstance(parameters, Mapping) and driver in _FORMATTING_DRIVERS:
            return _PERCENT.sub(lambda found: found[1] or "%%", self._sql)
        return self._sql

    def _bind(self, connection: Any, driver: str) -> Parameters:
        bounds = {
            name: bound if name.endswith("_ms") else self._moment(bound, connection, driver)
            for name, bound in self._bounds.items()
        }
        if isinstance(self._parameters, Sequence):
            return [bounds.get(value, value) if isinstance(value, str) else value for value in self._parameters]
        return {**(self._parameters or {}), **bounds}

    def _moment(self, milliseconds: int, connection: Any, driver: str) -> Any:
        if self._zone and driver not in _POSTGRES_DRIVERS:
            return from_milliseconds(milliseconds).astimezone(ZoneInfo(self._zone)).replace(tzinfo=None)
        if driver in _MYSQL_DRIVERS:  # they drop a time's zone, and the server reads the rest in the session's
            with closing(_streaming_cursor(connection, driver)) as cursor:
                cursor.execute("SELECT FROM_UNIXTIME(%s / 1000)", [milliseconds])
                return cursor.fetchall()[0][0]
        return from_milliseconds(milliseconds)


def _prepare_session(connection: Any, driver: str, zone: str | None, times: Sequence[int]) -> timezone | None:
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
    if zone and driver in _POSTGRES_DRIVERS:
        with closing(connection.cursor()) as cursor:
            cursor.execute("SELECT set_config('TimeZone', %s, true)", [zone])
    elif zone and driver in _MYSQL_DRIVERS:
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


def _rezoned(
    offset: timezone, zone: ZoneInfo, convert: Convert, description: Sequence[Any], columns: Iterable[Sequence[Any]]
) -> pa.RecordBatch:
    """The server shows every TIMESTAMP at `offset`, which in `zone` holds for only part of the year."""

    def local(values: Sequence[Any]) -> list[Any]:
        return [value and value.replace(tzinfo=offset).astimezone(zone).replace(tzinfo=None) for value in values]

    pairs = zip(description, columns, strict=True)
    return convert(description, (local(values) if kind[1] == _MYSQL_TIMESTAMP else values for kind, values in pairs))


def _unless_zero(decode: Callable[[str], Any], text: str) -> Any:
    return None if text.startswith("0000-00-00") else decode(text)


def _streaming_cursor(connection: Any, driver: str) -> Any:
    """The default cursors of these drivers hold the whole result."""
    if driver == "psycopg":
        return connection.cursor(_CURSOR, row_factory=import_module("psycopg.rows").tuple_row)
    if driver == "psycopg2":
        return connection.cursor(_CURSOR, cursor_factory=import_module("psycopg2.extensions").cursor)
    if driver not in _MYSQL_DRIVERS:
        return connection.cursor()
    cursor = connection.cursor(False if driver == "mysql" else import_module(f"{driver}.cursors").SSCursor)
    cursor.execute("SET SESSION net_write_timeout = 86400")  # a throttled load pauses for longer than the default
    return cursor


def _fetch(cursor: Any, count: int, convert: Convert) -> pa.RecordBatch | None:
    rows = cursor.fetchmany(count)
    if cursor.description is None:
        raise ConfigError("The statement gives no result. Write a query, such as SELECT.")
    # zip(*rows) would make an iterator for each row, and keep the garbage collector busy.
    columns = (list(map(itemgetter(index), rows)) for index in range(len(cursor.description)))
    return convert(cursor.description, columns) if rows else None


def _named(description: Sequence[Any], columns: Iterable[Sequence[Any]]) -> pa.RecordBatch:
    return from_columns((column[0] for column in description), columns)


def _release(cursor: Any, connection: Any, driver: str) -> None:
    """Closing a MySQL cursor would first read all its rows. Closing the connection ends the query anyway."""
    if driver not in _MYSQL_DRIVERS:
        with suppress(Exception):
            cursor.close()
    elif driver == "pymysql" and connection._result:
        connection._result.unbuffered_active = False  # or its destructor reads from the closed socket


def _cancel(connection: Any) -> None:
    with suppress(Exception):  # not every driver can; the job ends without waiting for it anyway
        connection.cancel()
