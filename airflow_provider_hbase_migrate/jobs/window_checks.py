"""Whether a window can be read yet, and whether HBase still has it."""

import logging
from collections.abc import Iterable

from airflow_provider_hbase_migrate.cells.ranges import time_text
from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.errors import ConfigError, LossError
from airflow_provider_hbase_migrate.hbase.schema import Family
from airflow_provider_hbase_migrate.jobs.checkpoints import now_ms
from airflow_provider_hbase_migrate.jobs.spec import Window
from airflow_provider_hbase_migrate.stop import Stop

log = logging.getLogger(__name__)

_YEAR_2001_MS = 978_307_200_000
_YEAR_MS = 365 * 86_400_000


def check_finished(window: Window) -> None:
    if window.end is not None and window.end - now_ms() > window.settle.total_seconds() * 1000:
        raise ConfigError(
            f"The window {window} has not ended yet: it is now {time_text(now_ms())}. "
            "Cells written later would be missed. Choose an earlier end_time or logical date, or leave the end open."
        )


def wait_until_settled(window: Window, stop: Stop) -> None:
    check_finished(window)
    if window.end is not None and (seconds := (window.end - now_ms()) / 1000 + window.settle.total_seconds()) > 0:
        log.info("Waiting %.0f s for writes in flight at the window's end (settle).", seconds)
        stop.sleep(seconds)


def check_not_expired(window: Window, table: str, families: Iterable[Family], accept_loss: bool) -> None:
    """An open start asks for whatever is left, so only an explicit one can reach past a TTL."""
    for family in families:
        if window.start and family.ttl_seconds and window.start < (oldest := now_ms() - family.ttl_seconds * 1000):
            problem = (
                f"The window {window} reaches back past the TTL of family '{escape(family.name)}' of {table} "
                f"({family.ttl_seconds:,} s): cells from before {time_text(oldest)} have expired."
            )
            if not accept_loss:
                raise LossError(f"{problem} Set accept_loss=True to take what is left.")
            log.warning(problem)


def is_clock_time(timestamp: int) -> bool:
    return _YEAR_2001_MS <= timestamp <= now_ms() + _YEAR_MS
