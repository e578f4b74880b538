"""A job's arguments as users give them, in a DAG or on the command line, and the spec that they mean."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import AwareDatetime
from pydantic.fields import FieldInfo

from airflow_provider_hbase_migrate.dialects.cdm import evaluate_time, expand
from airflow_provider_hbase_migrate.dialects.times import from_milliseconds, parse_duration
from airflow_provider_hbase_migrate.dialects.windows import Planned, WindowArguments
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.spec import Spec

AnySpec = TypeVar("AnySpec", bound=Spec)

# A variable that nothing replaces would send every run's files to the same folder, or select the wrong rows.
_PLACES = ("destination", "partition", "location", "staging", "checkpoint")
_KEYS = ("start_key", "end_key")
_VARIABLE = re.compile(r"\$\{|\{\{")


def argument_fields(spec: type[Spec]) -> dict[str, FieldInfo]:
    """The spec's fields, with the arguments that make a window in place of `window`."""
    fields = dict(spec.model_fields)
    if fields.pop("window", None):
        fields |= WindowArguments.model_fields
    return fields


def build_spec(
    spec: type[AnySpec], arguments: Mapping[str, Any], planned: Planned, literal: Collection[str] = ()
) -> AnySpec:
    """Resolve the window, and macros and times in the other arguments, except in those named `literal`."""
    values = dict(arguments)
    now = planned.in_zone(values.get("timezone")).start
    if "window" in spec.model_fields:
        times = {name: values.pop(name) for name in WindowArguments.model_fields if name in values}
        values["window"] = WindowArguments.parse(**times).resolve(planned)
    for name, field in spec.model_fields.items():
        if values.get(name) is None or name in literal:
            continue
        try:
            values[name] = _resolve(name, values[name], value_types(field.annotation), now)
        except ConfigError as error:
            raise ConfigError(f"{name}: {error}") from None
    return spec.parse(**values)


def value_types(annotation: Any) -> list[Any]:
    """The alternatives of a union or optional type, without their metadata."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return value_types(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return [kind for part in get_args(annotation) for kind in value_types(part)]
    return [] if annotation is NoneType else [annotation]


def _resolve(name: str, value: Any, kinds: list[Any], now: datetime) -> Any:
    if kinds in ([datetime], [AwareDatetime]):
        return from_milliseconds(evaluate_time(value, now))
    if kinds == [timedelta]:
        return parse_duration(value)
    if isinstance(value, list | tuple):
        return [expand(item, now) if isinstance(item, str) else item for item in value]
    if not isinstance(value, str):
        return value
    text = expand(value, now)
    if name in (*_PLACES, *_KEYS) and _VARIABLE.search(text):
        literal = " Write a brace that belongs to the key as \\x7B." * (name in _KEYS)
        raise ConfigError(
            f"'{text}' has an unknown macro. "
            f"Use ${{dateformat(...)}}, ${{timestamp(...)}} or, in a DAG, Jinja.{literal}"
        )
    return text
