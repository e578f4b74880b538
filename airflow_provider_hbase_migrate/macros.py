"""CDM's date macros for the templates of any operator: `{{ macros.hbase_migrate.dateformat("yyyyMMdd", -1) }}`."""

from typing import Any

from airflow.plugins_manager import AirflowPlugin
from jinja2 import pass_context


@pass_context
def expand(context: Any, text: str, timezone: str | None = None) -> str:
    """`text` with its `${...}` macros replaced, counting from the run's planned start."""
    # Every Airflow process loads the plugins.
    from airflow_provider_hbase_migrate.dialects import cdm
    from airflow_provider_hbase_migrate.window import planned_start

    return cdm.expand(text, planned_start(context).in_zone(timezone).start)


@pass_context
def dateformat(context: Any, pattern: str, offset: int = 0, unit: str = "DAY", timezone: str | None = None) -> str:
    """The planned start, moved by `offset` units, in a Java date format."""
    return expand(context, f"${{dateformat({pattern}, {offset}, {unit})}}", timezone)


@pass_context
def timestamp(context: Any, offset: int = 0, unit: str = "DAY", timezone: str | None = None) -> int:
    """The planned start, moved by `offset` units, in epoch milliseconds."""
    return int(expand(context, f"${{timestamp({offset}, {unit})}}", timezone))


class MacroPlugin(AirflowPlugin):
    name = "hbase_migrate"
    macros = [dateformat, timestamp, expand]
