"""How a command ends: its report or its error, and the exit code."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from airflow_provider_hbase_migrate.errors import ConfigError, MigrateError, TerminalError


class Failure(click.ClickException):
    """Exits with 1 if running the command again may help, 2 for a wrong argument, and 3 for other lasting causes."""

    def __init__(self, error: MigrateError, exit_code: int | None = None) -> None:
        super().__init__(str(error))
        if click.get_current_context().meta.get("as_json"):
            show_report({"error": str(error), "kind": type(error).__name__}, as_json=True)
        lasting = 2 if isinstance(error, ConfigError) else 3
        self.exit_code = exit_code or (lasting if isinstance(error, TerminalError) else 1)  # type: ignore[misc]


def _note_json(context: click.Context, _option: click.Parameter, given: bool) -> bool:
    context.meta["as_json"] = given
    return given


json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_note_json, help="Print the report, or the error, as JSON."
)


def show_report(report: Mapping[str, Any], as_json: bool) -> None:
    click.get_current_context().meta["as_json"] = False  # a later error must not add a second document
    click.echo(json.dumps(report) if as_json else "\n".join(_lines(report)))


def table_lines(headings: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> list[str]:
    lines = [list(headings), *([_text(row.get(name, "")) for name in headings] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def _lines(report: Mapping[str, Any]) -> Iterator[str]:
    width = max(map(len, report), default=0)
    for name, value in report.items():
        items = value if isinstance(value, list | tuple) else [value]
        lines = [line for item in items for line in _value_lines(item)] or ["none"]
        for label, line in zip([name, *[""] * len(lines)], lines, strict=False):
            yield f"{label:{width}}  {line}"


def _value_lines(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return list(_lines(value))
    if isinstance(value, bool):
        return ["yes" if value else "no"]
    return ["none"] if value is None else str(value).splitlines()


def _text(value: Any) -> str:
    return ",".join(value) if isinstance(value, list) else f"{value:,}" if isinstance(value, int) else value
