"""When a DAG run was planned, from its logical date and the timetable; never from the clock."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, Any

from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.timetables.base import TimeRestriction
from airflow.timetables.interval import CronDataIntervalTimetable, DeltaDataIntervalTimetable
from airflow.timetables.trigger import CronTriggerTimetable, DeltaTriggerTimetable, MultipleCronTriggerTimetable
from croniter import croniter

from airflow_provider_hbase_migrate.dialects.times import parse_zone
from airflow_provider_hbase_migrate.dialects.windows import Planned

if TYPE_CHECKING:
    from airflow.sdk import Context

_LONGEST_LOOK_BACK = timedelta(days=366 * 50)


def planned_start(context: "Context") -> Planned:
    dag = context["dag"]
    # An asset-or-time schedule wraps its periodic part.
    timetable = coerce_to_core_timetable(getattr(dag.timetable, "timetable", dag.timetable))
    crons = _cron_triggers(timetable)
    zone = parse_zone(dag.timezone)
    if crons and str(zone) == "UTC":
        zone = parse_zone(crons[0]._timezone)
    logical_date = context.get("logical_date")
    if logical_date is None:
        return Planned(_in_zone(context["dag_run"].run_after, zone))
    previous, start = _ticks(timetable, crons, logical_date) or (None, logical_date)
    return Planned(_as_scheduled(_in_zone(start, zone), crons), previous and _in_zone(previous, zone))


def _cron_triggers(timetable: Any) -> list[CronTriggerTimetable]:
    """Timetables whose logical dates are exactly the ticks of `timetable`. A subclass may skip some, so it has none."""
    if type(timetable) is MultipleCronTriggerTimetable:
        return [trigger for part in timetable._timetables for trigger in _cron_triggers(part)]
    if type(timetable) in (CronTriggerTimetable, CronDataIntervalTimetable):
        return [CronTriggerTimetable(timetable._expression, timezone=timetable._timezone)]
    return []


def _ticks(timetable: Any, crons: list[CronTriggerTimetable], logical_date: Any) -> tuple[datetime, datetime] | None:
    """The planned start before this run's, and this run's."""
    if type(timetable) is DeltaDataIntervalTimetable:
        return logical_date, logical_date + timetable._delta
    if type(timetable) is DeltaTriggerTimetable:
        start = logical_date + timetable._interval
        return start - timetable._delta, start
    if not crons:
        return None
    if isinstance(timetable, CronDataIntervalTimetable):
        ticks = _last_two(crons, logical_date)
        return (logical_date, _next_tick(crons[0], logical_date)) if ticks and ticks[1] == logical_date else ticks
    trigger = timetable._timetables[0] if isinstance(timetable, MultipleCronTriggerTimetable) else timetable
    return _last_two(crons, logical_date + trigger._interval)


def _last_two(crons: list[CronTriggerTimetable], by: Any) -> tuple[datetime, datetime] | None:
    """Walks forward, as the scheduler does: before Airflow 3.4, stepping back goes wrong at a clock change."""
    look_back = timedelta(minutes=4)
    while look_back < _LONGEST_LOOK_BACK:
        ticks = set()
        for cron in crons:
            tick = by - look_back
            while (tick := _next_tick(cron, tick)) <= by:
                ticks.add(tick)
        if len(ticks) >= 3:
            *_, previous, last = sorted(ticks)
            return previous, last
        look_back *= 2
    return None


def _next_tick(cron: CronTriggerTimetable, after: Any) -> Any:
    run = cron.next_dagrun_info(
        last_automated_data_interval=cron.infer_manual_data_interval(run_after=after),
        restriction=TimeRestriction(earliest=None, latest=None, catchup=True),
    )
    assert run is not None
    return run.run_after


def _as_scheduled(start: datetime, crons: list[CronTriggerTimetable]) -> datetime:
    """A tick that a clock change skipped runs late, but keeps its own wall time, so that "a day earlier" tiles."""
    offsets = start.utcoffset(), (start - timedelta(days=1)).utcoffset()
    skipped = start - ((offsets[0] or timedelta()) - (offsets[1] or timedelta()))

    def is_tick(moment: datetime) -> bool:
        return any(croniter.match(cron._expression, moment.replace(tzinfo=None)) for cron in crons)

    return skipped if skipped.timestamp() == start.timestamp() and is_tick(skipped) and not is_tick(start) else start


def _in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """A plain datetime: pendulum's own would not keep a skipped wall time."""
    return datetime.fromtimestamp(moment.timestamp(), UTC).astimezone(zone)
