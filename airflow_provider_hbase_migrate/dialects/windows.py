"""From the time arguments of a job, and its planned start, to the window that it reads."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from airflow_provider_hbase_migrate.dialects.cdm import evaluate_time
from airflow_provider_hbase_migrate.dialects.times import last_period, parse_duration, parse_zone, to_milliseconds
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.jobs.spec import Window
from airflow_provider_hbase_migrate.model import Model

Duration = Annotated[timedelta, Field(ge=timedelta(0)), BeforeValidator(parse_duration)]


@dataclass(frozen=True)
class Planned:
    """When a run was planned, in the zone that its dates are written in."""

    start: datetime
    previous: datetime | None = None
    """The planned start before, if the run belongs to a periodic schedule."""

    def in_zone(self, zone: str | tzinfo | None) -> Self:
        return replace(self, start=self.start.astimezone(parse_zone(zone))) if zone else self


def _incremental(value: object) -> object:
    if isinstance(value, str):
        word = value.strip().lower()
        return {"true": True, "false": False}.get(word, word)
    return False if value is None else value


class WindowArguments(Model):
    """What users give in place of a spec's `window`."""

    start_time: Any = Field(None, description="Read cells stamped from this time: text, milliseconds or a macro.")
    end_time: Any = Field(None, description="Read cells stamped before this time.")
    incremental: Annotated[Literal[False, True, "hour", "day", "week", "month"], BeforeValidator(_incremental)] = Field(
        False, description="Read the last whole hour, day, week or month; or, in a DAG, since the previous run."
    )
    lag: Duration = Field(timedelta(0), description="Move an incremental window back by this long.")
    settle: Duration = Field(
        Window.model_fields["settle"].default, description="Wait this long after the window's end for writes in flight."
    )
    timezone: Any = Field(None, description="Zone of times and days (default: the DAG's; UTC on the command line).")

    def resolve(self, planned: Planned) -> Window:
        planned = planned.in_zone(self.timezone)
        start, end = (self._bound(name, planned.start) for name in ("start_time", "end_time"))
        shifted = timedelta(0)
        if self.incremental and (start is None or end is None):
            own_start, own_end = map(to_milliseconds, self._own_window(planned))
            # A calendar period keeps its date whatever the lag; only a shifted schedule has one to correct.
            shifted = self.lag if self.incremental is True and start is None else shifted
            start, end = own_start if start is None else start, own_end if end is None else end
        elif self.lag and not self.incremental:
            raise ConfigError("lag moves an incremental window, and this run has none. Add incremental, or remove lag.")
        return Window.parse(
            start=start,
            end=end,
            incremental=bool(self.incremental),
            zone=str(planned.start.tzinfo),
            lag=shifted,
            settle=self.settle,
        )

    def _bound(self, name: str, now: datetime) -> int | None:
        value = getattr(self, name)
        if value is None:
            return None
        try:
            return max(evaluate_time(value, now), 0)
        except ConfigError as error:
            raise ConfigError(f"{name}: {error}") from None

    def _own_window(self, planned: Planned) -> tuple[datetime, datetime]:
        if isinstance(self.incremental, str):
            return last_period(self.incremental, planned.start, self.lag)
        if planned.previous is None:
            raise ConfigError(
                "incremental=True reads from the previous planned start, but this run has no logical date or no "
                'periodic schedule. Use incremental="day" (or hour, week, month), or start_time and end_time.'
            )
        return planned.previous.astimezone(UTC) - self.lag, planned.start.astimezone(UTC) - self.lag
