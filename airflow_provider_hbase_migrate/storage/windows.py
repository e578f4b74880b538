"""Overlaps and gaps among stored windows."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from airflow_provider_hbase_migrate.cells.ranges import ALL_TIME, TimeRange


def overlap(one: TimeRange, other: TimeRange) -> bool:
    return one.start < other.end and other.start < one.end


def gaps(windows: Iterable[TimeRange], span: TimeRange) -> list[TimeRange]:
    """The stretches of `span` that no window covers."""
    found, reached = [], span.start
    for window in [*sorted(window for window in windows if overlap(window, span)), TimeRange(span.end, span.end)]:
        if window.start > reached:
            found.append(TimeRange(reached, window.start))
        reached = max(reached, window.end)
    return found


def window_text(window: TimeRange) -> str:
    return f"[{_bound(window.start)}, {_bound(window.end)})"


def _bound(milliseconds: int) -> str:
    if milliseconds in (ALL_TIME.start, ALL_TIME.end):
        return "open"
    with suppress(OverflowError):
        moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)
        return moment.isoformat(timespec="milliseconds").replace(".000+", "+").replace("+00:00", "Z")
    return str(milliseconds)
