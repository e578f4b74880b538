"""Overlaps and gaps among stored windows."""

from collections.abc import Iterable

from airflow_provider_hbase_migrate.cells.ranges import ALL_TIME, TimeRange, time_text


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
    start = "open" if window.start == ALL_TIME.start else time_text(window.start)
    return f"[{start}, {'open' if window.end == ALL_TIME.end else time_text(window.end)})"
