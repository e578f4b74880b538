"""Rate limits that several threads share."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.spec import JobSpec
from airflow_provider_hbase_migrate.stop import Stop

_CATCH_UP_SECONDS = 0.5
_AIM = 0.99
_CEILING = 1.09
_POLL_SECONDS = 0.005
_NEARBY_SECONDS = 0.05
_TRIPS_KEPT = 20


class Pace:
    """Lets `per_second` units through, evenly; zero or None is no limit. Idle time earns `catch_up` seconds at most."""

    def __init__(self, per_second: float | None, stop: Stop, catch_up: float = 0.06) -> None:
        self.per_second = per_second or math.inf
        self._stop, self._catch_up = stop, catch_up
        self._turn = threading.Lock()
        self._due: float | None = None

    def take(self, amount: float) -> None:
        """Wait until `amount` has been earned."""
        if self.per_second == math.inf:
            return
        # Waiting inside the lock keeps threads that wake late from passing all at once.
        with self._turn:
            now = time.monotonic()
            due = (now if self._due is None else self._due) + amount / self.per_second
            self._stop.sleep(max(due - now, 0))
            self._due = max(due, time.monotonic() - self._catch_up)


class ReadLimit:
    """One shard's share of a job's limits on reading."""

    def __init__(self, spec: JobSpec, run: Run) -> None:
        self._rows = Pace((spec.read_rows_per_second or 0) / run.shards, run.stop)
        self._bytes = Pace((spec.read_bytes_per_second or 0) / run.shards, run.stop)

    def take(self, cells: Cells) -> None:
        if self._rows.per_second < math.inf:
            self._rows.take(len(cells.row_starts))
        self._bytes.take(cells.nbytes)

    def paced(self, blocks: Iterable[Cells]) -> Iterator[Cells]:
        for cells in blocks:
            self.take(cells)
            yield cells


@dataclass
class _Request:
    amount: float
    answered: float = math.inf


class Allowance:
    """A limit that the server measures: just under it on average, and under 110% of it in every second.

    Even pacing cannot promise the second part, since a request that is held up arrives together with later ones.
    So each request counts against the ceiling until a second after its answer.
    """

    def __init__(self, per_second: float, stop: Stop) -> None:
        self.per_second = per_second
        self._pace = Pace(per_second * _AIM, stop, _CATCH_UP_SECONDS)
        self._stop = stop
        self._turn = threading.Lock()
        self._recent: list[_Request] = []
        self._trips = deque([0.0], _TRIPS_KEPT)

    @contextmanager
    def spending(self, amount: float) -> Iterator[None]:
        """Wait for `amount`, then send it inside the block. More than the ceiling at once has a second to itself."""
        request = _Request(amount)
        with self._turn:
            self._pace.take(amount)
            while (spent := self._spent()) and spent + amount > self.per_second * _CEILING:
                self._stop.sleep(_POLL_SECONDS)
            self._recent.append(request)
        sent = time.monotonic()
        try:
            yield
        finally:
            request.answered = time.monotonic()
            self._trips.append(request.answered - sent)

    def _spent(self) -> float:
        # A delay that every request has, as to a distant server, bunches nothing up.
        distance = max(min(self._trips.copy()) - _NEARBY_SECONDS, 0)
        oldest = time.monotonic() - 1 + distance
        self._recent = [request for request in self._recent if request.answered > oldest]
        return sum(request.amount for request in self._recent)
