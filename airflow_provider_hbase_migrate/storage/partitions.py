"""Names of partitions."""

from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated

from pydantic import AfterValidator

from airflow_provider_hbase_migrate.cells.ranges import ALL_TIME, TimeRange
from airflow_provider_hbase_migrate.errors import ConfigError
from airflow_provider_hbase_migrate.storage.folder import checked_name

_SHORTEST_DAY_MS = 23 * 3_600_000


def default_partition(window: TimeRange, zone: tzinfo, lag: timedelta = timedelta()) -> str:
    """`dt=<local day>`, with `start=<UTC>` below it for less than a day; empty unless the window has both ends."""
    if window.start == ALL_TIME.start or window.end == ALL_TIME.end:
        return ""
    start = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=window.start)
    # Whole days count on the calendar: as hours, they would give two windows one date when clocks go forward.
    day = f"dt={(start + lag).astimezone(zone).date() - timedelta(days=lag.days)}"
    return day if window.end - window.start >= _SHORTEST_DAY_MS else f"{day}/start={start:%Y%m%dT%H%M%SZ}"


def checked_partition(path: str) -> str:
    if path and any(part.startswith(("_", ".")) for part in checked_name(path).split("/")):
        raise ConfigError(f"Readers would skip the partition '{path}': no part of it may begin with '_' or '.'.")
    return path


Partition = Annotated[str, AfterValidator(checked_partition)]
"""A path below a destination; empty for the destination itself."""
