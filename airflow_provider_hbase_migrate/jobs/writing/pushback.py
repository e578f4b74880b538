"""Slows a job's writes while the server refuses them, and speeds them up again."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from airflow_provider_hbase_migrate.errors import BusyError
from airflow_provider_hbase_migrate.jobs.throttle import Pace
from airflow_provider_hbase_migrate.stop import Stop

log = logging.getLogger(__name__)

_SLOWER = 0.7
_DOUBLING_SECONDS = 2.0
_FORGET_SECONDS = 30.0
_MEASURED_SECONDS = 3.0
_GROWTH = 1.5
_LOG_SECONDS = 10.0


class Pushback:
    """A refusal halves the size of requests and lowers the rate. Successes regrow the size, and time the rate."""

    def __init__(self, stop: Stop) -> None:
        self.request_bytes = math.inf
        self.refusals = 0
        self._pace = Pace(None, stop)
        self._lock = threading.Lock()
        self._accepted: deque[tuple[float, int]] = deque()
        self._lowered_rate = math.inf
        self._lowered_at = self._logged_at = -math.inf

    def wait(self, size: int) -> None:
        calm = time.monotonic() - self._lowered_at
        rate = self._lowered_rate * 2 ** (calm / _DOUBLING_SECONDS) if calm < _FORGET_SECONDS else math.inf
        self._pace.per_second = rate
        self._pace.take(min(size, rate))

    @contextmanager
    def watching(self, size: int) -> Iterator[None]:
        """Send `size` bytes inside the block."""
        sent = time.monotonic()
        try:
            yield
        except BusyError as error:
            with self._lock:
                self._slow_down(size, error)
            raise
        with self._lock:
            self.request_bytes *= _GROWTH
            self._accepted.append((sent, size))
            while self._accepted[0][0] < sent - _MEASURED_SECONDS:
                self._accepted.popleft()

    def _slow_down(self, size: int, error: BusyError) -> None:
        now = time.monotonic()
        self.refusals += 1
        self.request_bytes = max(min(self.request_bytes, size / 2), 1)
        # Refusals with no success between them are one outage, and say nothing more about the rate.
        if self._accepted and self._accepted[-1][0] > self._lowered_at:
            seconds = max(now - self._accepted[0][0], 0.1)
            self._lowered_rate = _SLOWER * sum(size for _, size in self._accepted) / seconds
            self._lowered_at = now
        if now - self._logged_at > _LOG_SECONDS:
            self._logged_at = now
            log.warning("The target pushes back, so writes slow down: %s", error)
