"""A DataX job file, read and checked."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from airflow_provider_hbase_migrate.dialects.datax.database_settings import (
    MongoReader,
    MySqlReader,
    PostgreSqlReader,
    SqlReader,
)
from airflow_provider_hbase_migrate.dialects.datax.fields import Several, Whole
from airflow_provider_hbase_migrate.dialects.datax.hbase_settings import CU_LIMIT, HBaseReader, HBaseWriter
from airflow_provider_hbase_migrate.dialects.datax.patterns import DATETIME, Pattern
from airflow_provider_hbase_migrate.dialects.datax.variables import quote_bare, substitute
from airflow_provider_hbase_migrate.dialects.files import Settings, parse_json, read_text
from airflow_provider_hbase_migrate.errors import ConfigError

Reader = HBaseReader | SqlReader | MongoReader

_PLUGINS: dict[str, dict[str, type[Settings]]] = {
    "reader": {
        "hbase11xreader": HBaseReader,
        "mysqlreader": MySqlReader,
        "postgresqlreader": PostgreSqlReader,
        "mongodbreader": MongoReader,
    },
    "writer": {"hbase11xwriter": HBaseWriter},
}
_ENDPOINT_KEYS = ("jdbcurl", "username", "password", "userpassword", "address", "authdb")
_MOST_CHANNELS = 64


class _Rates(Settings):
    """A number below 1 is no limit."""

    byte: Whole = -1
    record: Whole = -1


class _Speed(_Rates):
    channel: Whole = -1


class ErrorLimit(Settings):
    record: Whole | None = Field(None, ge=0)
    percentage: float | None = Field(None, ge=0, le=1)


class _Setting(Settings):
    speed: _Speed = _Speed()
    error_limit: ErrorLimit = ErrorLimit()


class _Plugin(Settings):
    name: str
    parameter: Any


class _Content(Settings):
    unsupported = {"transformer": "Change the values in querySql, or use HBaseLoadOperator."}

    reader: _Plugin
    writer: _Plugin


class _Job(Settings):
    content: Several[_Content] = Field(min_length=1)
    setting: _Setting = _Setting()


class _Channel(Settings):
    speed: _Rates = _Rates()


class _Transport(Settings):
    channel: _Channel = _Channel()


class _Core(Settings):
    transport: _Transport = _Transport()


class DateStyle(Settings):
    """How dates are written as text."""

    datetime_format: Pattern = DATETIME
    date_format: Pattern = "yyyy-MM-dd"
    time_format: Pattern = "HH:mm:ss"
    time_zone: str = "GMT+8"


class _Common(Settings):
    column: DateStyle = DateStyle()


class _File(Settings):
    job: _Job
    core: _Core = _Core()
    common: _Common = _Common()


@dataclass(frozen=True)
class JobFile:
    reader: Reader
    writer: HBaseWriter
    error_limit: ErrorLimit
    dates: DateStyle
    pace: dict[str, Any]
    """The channels and rate limits, as the arguments of a load."""
    notes: list[str]
    """A line for each setting that is accepted, but does not act as it does in DataX."""

    @property
    def passwords(self) -> list[str]:
        reader, in_urls = self.reader, []
        if isinstance(reader, HBaseReader):
            own = [reader.hbase_config.password]
        elif isinstance(reader, MongoReader):
            own = [reader.password, reader.user_password]
        else:
            own = [reader.password]
            in_urls = [url.options.get("password", "") for each in reader.connection for url in reader.urls(each)]
        secrets = [secret.get_secret_value() for secret in (*own, self.writer.hbase_config.password) if secret]
        return list(filter(None, secrets + in_urls))


def read_job_file(path: str, variables: Mapping[str, str], connected: Collection[str] = ()) -> JobFile:
    """`connected` names the sides, reader and writer, whose endpoint an Airflow connection gives."""
    resolver = _Resolver(path, variables, connected)
    file = _File.parse(resolver.resolved(parse_json(quote_bare(read_text(path)), path)), path)
    if len(file.job.content) > 1:
        raise ConfigError(f"{path}, at job.content[1]: DataX runs only the first entry. Give each a file of its own.")
    reader, writer = (_plugin(path, side, getattr(file.job.content[0], side)) for side in _PLUGINS)
    notes = [f"{side}: {note}" for side, plugin in (("reader", reader), ("writer", writer)) for note in plugin.notes()]
    notes += [f"{side}: its connection replaces {', '.join(keys)}" for side, keys in resolver.replaced.items()]
    pace = _pace(file.job.setting.speed, file.core.transport.channel.speed, writer.hbase_config.cu_limit)
    return JobFile(reader, writer, file.job.setting.error_limit, file.common.column, pace, notes)


def _plugin(path: str, side: str, plugin: _Plugin) -> Any:
    where = f"{path}, job.content[0].{side}"
    if not (settings := _PLUGINS[side].get(plugin.name.strip().lower())):
        raise ConfigError(
            f"{where}: the plugin '{plugin.name[:100]}' is not supported. Use {', '.join(_PLUGINS[side])}."
        )
    return settings.parse(plugin.parameter, f"{where}.parameter")


def _pace(speed: _Speed, each: _Rates, cu_limit: float | None) -> dict[str, Any]:
    rates = {"bytes_per_second": (speed.byte, each.byte), "rows_per_second": (speed.record, each.record)}
    channels = max(min((job // one for job, one in rates.values() if job > 0 and one > 0), default=speed.channel), 1)
    limits = {
        name: min((limit for limit in (job, one * channels) if limit > 0), default=None)
        for name, (job, one) in rates.items()
    }
    return limits | {"channels": min(channels, _MOST_CHANNELS), "cu_limit": cu_limit and cu_limit * channels}


class _Resolver:
    """Fills in the variables, and leaves out the endpoints that connections replace."""

    def __init__(self, path: str, variables: Mapping[str, str], connected: Collection[str]) -> None:
        self._path, self._variables, self._connected = path, variables, connected
        self.replaced: dict[str, dict[str, None]] = {}

    def resolved(self, value: Any, keys: tuple[str, ...] = ()) -> Any:
        key = keys[-1].strip().lower() if keys else ""
        try:
            if isinstance(value, str) and key == "hbaseconfig":  # DataX takes it as text too
                value = parse_json(value, "its text")
            if isinstance(value, str):
                value.encode()
                return substitute(value, key, self._variables)
        except (ConfigError, UnicodeError) as error:
            cause = error if isinstance(error, ConfigError) else "a \\u escape is half of a character."
            raise ConfigError(f"{self._path}, at {'.'.join(keys)}: {cause}") from None
        if isinstance(value, list):
            return [self.resolved(item, keys) for item in value]
        if isinstance(value, dict):
            return {name: self.resolved(item, (*keys, name)) for name, item in value.items() if self._keeps(keys, name)}
        return value

    def _keeps(self, keys: tuple[str, ...], name: str) -> bool:
        *parents, key = (step.strip().lower() for step in (*keys, name))
        if len(parents) < 4 or parents[2] not in self._connected or "query" in parents:
            return True
        if key != CU_LIMIT if parents[-1] == "hbaseconfig" else key in _ENDPOINT_KEYS:
            self.replaced.setdefault(parents[2], {})[name] = None
            return False
        return True
