"""A query's rows, streamed from any Airflow SQL connection."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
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
from airflow_provider_hbase_migrate.hooks.sources.sql_drivers import (
    MYSQL_DRIVERS,
    POSTGRES_DRIVERS,
    Convert,
    cancel,
    prepare_session,
    release,
    rezoned,
    streaming_cursor,
)
from airflow_provider_hbase_migrate.jobs.load.batches import fetched, from_columns
from airflow_provider_hbase_migrate.jobs.spec import Window
from airflow_provider_hbase_migrate.stop import Stop

Parameters = Mapping[str, Any] | Sequence[Any] | None

_BOUND = re.compile(r"window_(start|end)(_ms)?")
_PLACEHOLDER = re.compile(rf"(?:%\(|(?<!:)[:@$])({_BOUND.pattern})\b")
_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|--[^\n]*|/\*.*?\*/""", re.DOTALL)
_PERCENT = re.compile(r"(%%|%\([^()]+\)[sbt])|%")
_FORMATTING_DRIVERS = ("psycopg", "psycopg2", "MySQLdb", "pymysql")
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
        with closing(connection), stop.interrupting(lambda: cancel(connection)):
            self._check_placeholders(driver)
            times = [bound for name, bound in self._bounds.items() if not name.endswith("_ms")]
            convert = convert or _named
            if (offset := prepare_session(connection, driver, self._zone, times)) and self._zone:
                convert = partial(rezoned, offset, ZoneInfo(self._zone), convert)
            parameters = self._bind(connection, driver)
            cursor = streaming_cursor(connection, driver)
            try:
                cursor.execute(self._statement(parameters, driver), *([parameters] if parameters else []))
                yield from fetched(lambda count: _fetch(cursor, count, convert))
            except Exception as error:
                kinds = {kind.__name__ for kind in type(error).__mro__}  # each driver has its own
                code = error.args[0] if driver in MYSQL_DRIVERS and error.args else None
                if "ProgrammingError" in kinds or code in _MYSQL_WRONG_COLUMN:
                    raise ConfigError(f"The database refuses the query: {error}") from error
                if "DataError" in kinds and not isinstance(error, DataError):
                    raise DataError(f"The query meets a value that cannot be read: {error}") from error
                raise
            finally:
                release(cursor, connection, driver)

    def _check_placeholders(self, driver: str) -> None:
        """MySQL would take @window_start for an unset variable, and find no rows."""
        if driver in POSTGRES_DRIVERS + MYSQL_DRIVERS and not isinstance(self._parameters, Sequence):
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
        if self._zone and driver not in POSTGRES_DRIVERS:
            return from_milliseconds(milliseconds).astimezone(ZoneInfo(self._zone)).replace(tzinfo=None)
        if driver in MYSQL_DRIVERS:  # they drop a time's zone, and the server reads the rest in the session's
            with closing(streaming_cursor(connection, driver)) as cursor:
                cursor.execute("SELECT FROM_UNIXTIME(%s / 1000)", [milliseconds])
                return cursor.fetchall()[0][0]
        return from_milliseconds(milliseconds)


def _fetch(cursor: Any, count: int, convert: Convert) -> pa.RecordBatch | None:
    rows = cursor.fetchmany(count)
    if cursor.description is None:
        raise ConfigError("The statement gives no result. Write a query, such as SELECT.")
    # zip(*rows) would make an iterator for each row, and keep the garbage collector busy.
    columns = (list(map(itemgetter(index), rows)) for index in range(len(cursor.description)))
    return convert(cursor.description, columns) if rows else None


def _named(description: Sequence[Any], columns: Iterable[Sequence[Any]]) -> pa.RecordBatch:
    return from_columns((column[0] for column in description), columns)
