import random
from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from airflow_provider_hbase_migrate.cells.ranges import ALL_TIME, TimeRange
from airflow_provider_hbase_migrate.storage.partitions import default_partition
from airflow_provider_hbase_migrate.storage.windows import gaps


def test_gaps_are_exactly_what_no_window_covers():
    rng = random.Random(0)
    for _ in range(500):
        span, *windows = (TimeRange(*sorted(rng.sample(range(30), 2))) for _ in range(rng.randint(1, 6)))
        found = gaps(windows, span)
        uncovered = [time for time in range(span.start, span.end) if all(not w.start <= time < w.end for w in windows)]
        assert [time for gap in found for time in range(gap.start, gap.end)] == uncovered
        assert not {gap.start for gap in found} & {gap.end for gap in found}


@pytest.mark.parametrize(
    ("start", "hours", "zone", "lag", "expected"),
    [
        ("2026-03-01T16:00Z", 24, "Asia/Shanghai", 0, "dt=2026-03-02"),
        ("2026-03-28T23:00Z", 23, "Europe/Berlin", 0, "dt=2026-03-29"),
        ("2026-03-02T01:00Z", 1, "UTC", 0, "dt=2026-03-02/start=20260302T010000Z"),
        ("2026-03-01T22:00Z", 24, "UTC", 2, "dt=2026-03-02"),
        ("2026-02-27T22:00Z", 24, "UTC", 50, "dt=2026-02-28"),
    ],
)
def test_a_partition_is_the_local_date_of_the_start(start, hours, zone, lag, expected):
    start = int(datetime.fromisoformat(start).timestamp() * 1000)
    assert (
        default_partition(TimeRange(start, start + hours * 3_600_000), ZoneInfo(zone), timedelta(hours=lag)) == expected
    )


@pytest.mark.parametrize("hours", [24, 48, 50])
def test_lagging_days_keep_a_date_each_when_clocks_go_forward(hours):
    zone, lag = ZoneInfo("Europe/Berlin"), timedelta(hours=hours)
    ticks = [datetime(2026, 3, 27, tzinfo=zone) + timedelta(days=day) for day in range(6)]
    bounds = [int((tick.timestamp() - lag.total_seconds()) * 1000) for tick in ticks]
    found = [default_partition(TimeRange(*pair), zone, lag) for pair in pairwise(bounds)]
    assert found == [f"dt={tick.date() - timedelta(days=lag.days)}" for tick in ticks[:-1]]


@pytest.mark.parametrize("window", [ALL_TIME, TimeRange(start=5), TimeRange(end=5)])
def test_an_open_window_has_no_partition(window):
    assert default_partition(window, ZoneInfo("UTC")) == ""
