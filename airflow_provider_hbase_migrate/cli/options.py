"""Command-line options made from a spec's fields."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, get_args, get_origin

import click
from pydantic import ByteSize
from pydantic.fields import FieldInfo

from airflow_provider_hbase_migrate.dialects.arguments import value_types

_METAVARS = {ByteSize: "SIZE", int: "NUMBER", float: "NUMBER", bytes: "KEY", datetime: "TIME", timedelta: "DURATION"}
_NAMED_METAVARS = {"start_time": "TIME", "end_time": "TIME", "timezone": "ZONE"}


def option_for(name: str, fields: Mapping[str, FieldInfo]) -> click.Option:
    """An option that is None unless it is given. The spec converts and checks its text."""
    field, flag = fields[name], _flag(name)
    kinds = value_types(field.annotation)
    origins = [get_origin(kind) or kind for kind in kinds]
    settings: dict[str, Any] = {"help": field.description or "", "default": None}
    if field.is_required():
        settings = {"help": settings["help"], "required": True}
    elif field.default_factory is None and field.default:
        shown = f"{field.default.total_seconds():g}s" if isinstance(field.default, timedelta) else field.default
        settings["help"] += f"  [default: {shown}]"

    if kinds == [bool]:
        return click.Option([flag if field.default is False else f"{flag}/--no-{flag[2:]}"], is_flag=True, **settings)
    if origins == [Literal]:
        words = [word for word in get_args(kinds[0]) if isinstance(word, str)]
        return click.Option([flag], type=click.Choice(words, case_sensitive=False), **settings)
    if _any_is(origins, (tuple, list, set, frozenset, Sequence)):
        settings["help"] += "  [repeatable]"
        singular = name.replace("families", "family").removesuffix("s")
        flags = [flag] if singular in fields else [flag, _flag(singular)]
        return click.Option([*flags, name], multiple=True, callback=_several, **settings)
    if _any_is(origins, (dict, Mapping)) and str not in origins:
        settings["help"] += "  [repeatable]"
        return click.Option([flag], multiple=True, metavar="NAME=VALUE", callback=_pairs, **settings)
    return click.Option([flag], metavar=_NAMED_METAVARS.get(name) or _METAVARS.get(origins[0], "TEXT"), **settings)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _any_is(origins: list[Any], wanted: tuple[Any, ...]) -> bool:
    return any(origin in wanted for origin in origins)


def _several(_context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
    return (",".join(values) if option.name == "families" else list(values)) or None


def _pairs(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, Any] | None:
    """Each value is NAME=VALUE, or a JSON object."""
    pairs = {}
    for value in values:
        name, equals, text = value.partition("=")
        if value.lstrip().startswith("{"):
            try:
                pairs.update(json.loads(value))
            except ValueError as error:
                raise click.BadParameter(f"this is not JSON: {error}") from None
        elif equals and name.strip():
            pairs[name.strip()] = text
        else:
            raise click.BadParameter(f"write NAME=VALUE, not {value!r}")
    return pairs or None
