"""Job lines of Lindorm Tunnel Service (LTS), `hbaseTable[/odpsTable] {json}`, as arguments of an export."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from airflow_provider_hbase_migrate.cells.columns import parse_columns
from airflow_provider_hbase_migrate.cells.text import unescape
from airflow_provider_hbase_migrate.dialects.files import (
    Settings,
    clean_text,
    one_of,
    parse_json_at,
    place,
    without_trailing_commas,
)
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.storage.maxcompute_names import default_table_name

_BLANKS_AND_COMMENTS = re.compile(r"(?:\s|#.*)*+")
_TABLES = re.compile(r"(?P<table>(?:\w+:)?\w[\w.-]*+)(?:[ \t]*/[ \t]*(?P<target>\w[\w.-]*+))?[^\S\n]*(?=[{\n#]|\Z)")
_END_OF_LINE = re.compile(r"[^\S\n]*(?:#.*)?(?:\n|\Z)")
_TIME = re.compile(r"(\d{4})[-/]?(\d\d)[-/]?(\d\d)[ T]?(\d\d):?(\d\d):?(\d\d)")
_FORM = 'hbaseTable/odpsTable {"tableMode": "KVTable"}'


def _local_time(value: object) -> str:
    if not (text := str(value).strip()):
        return ""
    if not (fields := _TIME.fullmatch(text)):
        raise ValueError(f"'{text[:40]}' is not a time. Write 14 digits, yyyyMMddHHmmss, such as 20191001153000.")
    return str(datetime.fromisoformat("{}-{}-{} {}:{}:{}".format(*fields.groups())))


def _valid_key(text: str) -> str:
    unescape(text)
    return text


_LocalTime = Annotated[str, BeforeValidator(_local_time)]
_RowKey = Annotated[str, AfterValidator(_valid_key)]


class Options(Settings):
    unsupported: ClassVar[dict[str, str]] = {
        "mergeInterval": "Remove it, pass incremental=True and schedule the DAG at that interval.",
        "mergeStartAt": "Remove it, pass incremental=True and make that time the DAG's start_date.",
        "mergeEnabled": 'Remove it and pass incremental=True; "tableMode": "KVTable" keeps the changes unmerged.',
    }

    table_mode: Annotated[str, one_of("wideTable", "KVTable")] = "KVTable"
    cols: tuple[str, ...] = ()
    start_key: _RowKey = ""
    end_key: _RowKey = ""
    start_ts: _LocalTime = ""
    end_ts: _LocalTime = ""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.table_mode == "wideTable" and not self.cols:
            raise ValueError('wideTable needs its columns, such as "cols": ["f1:a|string"].')
        if self.end_key and unescape(self.start_key) >= unescape(self.end_key):
            raise ValueError("startKey must come before endKey, which is not included.")
        if self.end_ts and self.start_ts >= self.end_ts:
            raise ValueError("startTs must come before endTs, which is not included.")
        parse_columns(self.cols)
        return self


@dataclass(frozen=True)
class Line:
    table: str
    target: str
    options: Options
    place: str

    def export_arguments(self, destination: str, timezone: object = None) -> dict[str, Any]:
        """`destination` is a MaxCompute project or a folder; the target goes inside it."""
        options = self.options
        if (options.start_ts or options.end_ts) and not timezone:
            raise ConfigError(
                f"{self.place}: startTs and endTs do not say which zone they are in. "
                "Pass the zone of your LTS instance, such as timezone='Asia/Shanghai'."
            )
        arguments = {
            "table": self.table,
            "destination": f"{destination.rstrip('/')}/{self.target}",
            "mode": "wide" if options.table_mode == "wideTable" else "kv",
            "columns": list(map(_literal, options.cols)),
            "start_key": _literal(options.start_key),
            "end_key": _literal(options.end_key),
            "start_time": options.start_ts,
            "end_time": options.end_ts,
        }
        return {name: value for name, value in arguments.items() if value}


def parse_lines(text: str, source: str = "LTS job") -> list[Line]:
    text = without_trailing_commas(clean_text(text, source))
    lines: dict[str, Line] = {}
    position, number = 0, 1
    while (start := _skip_blanks(text, position)) < len(text):
        number += text.count("\n", position, start)
        line, position = _parse_line(text, start, source, f"{source}, line {number}")
        number += text.count("\n", start, position)
        if (earlier := lines.setdefault(line.target.lower(), line)) is not line:
            raise ConfigError(
                f"{line.place}: this would overwrite '{earlier.target}', the target of {earlier.place}. "
                "Give each line a target of its own: hbaseTable/odpsTable."
            )
    if not lines:
        raise ConfigError(f"{source} has no lines. Write one for each table: {_FORM}")
    return list(lines.values())


def _literal(text: str) -> str:
    """The same bytes, in a spelling that is neither a template nor a macro."""
    return text.replace("{", r"\x7B")


def _skip_blanks(text: str, position: int) -> int:
    blanks = _BLANKS_AND_COMMENTS.match(text, position)
    return blanks.end() if blanks else position


def _parse_line(text: str, start: int, source: str, where: str) -> tuple[Line, int]:
    if not (tables := _TABLES.match(text, start)):
        raise ConfigError(f"{where}: a line is a table name and, optionally, a JSON object: {_FORM}")
    options, end = (
        parse_json_at(text, tables.end(), source) if text.startswith("{", tables.end()) else ({}, tables.end())
    )
    if not (rest := _END_OF_LINE.match(text, end)):
        raise ConfigError(f"{place(source, text, end)}: text follows the JSON object. Give each table its own line.")
    target = tables["target"] or default_table_name(tables["table"])
    return Line(tables["table"], target, Options.parse(options, where), where), rest.end()
