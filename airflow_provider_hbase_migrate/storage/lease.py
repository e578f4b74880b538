"""Lets one run at a time change a folder. OSS and OBS have no conditional write, so it rests on listing."""

import logging
import random
import time
from contextlib import suppress
from datetime import timedelta
from typing import Self

from airflow_provider_hbase_migrate.errors import MigrateError, TransientError
from airflow_provider_hbase_migrate.storage.documents import BOOKKEEPING
from airflow_provider_hbase_migrate.storage.folder import Folder

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=90)
_PATIENCE_SECONDS = 1800


class Lease:
    """Each contender writes its claim and then lists all claims, so of any two, one at least sees the other."""

    def __init__(self, folder: Folder, holder: str) -> None:
        self._uri, self._claims, self._holder = folder.uri, folder.child(f"{BOOKKEEPING}/locks"), holder
        self._renewed = 0.0

    def __enter__(self) -> Self:
        deadline, pause = time.monotonic() + _PATIENCE_SECONDS, 0.05
        while not self._acquire():
            if time.monotonic() > deadline:
                raise TransientError(f"Other runs have kept {self._uri} locked for {_PATIENCE_SECONDS:,} s.")
            if pause < 1 <= 2 * pause:
                log.info("Waiting for another run to finish its change to %s.", self._uri)
            self._claims.stop.sleep(random.uniform(0, pause))
            pause = min(2 * pause, 5)
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(MigrateError):  # A claim that stays runs out by itself.
            self._claims.delete([self._holder])

    def renew(self) -> None:
        """Call before every change."""
        age = (time.time() - self._renewed) / LEASE.total_seconds()
        if age > 2 / 3:
            raise TransientError(f"The store was too slow to keep the lock on {self._uri}. A retry continues.")
        if age > 1 / 10:
            self._claim()

    def _claim(self) -> None:
        self._renewed = time.time()
        self._claims.write(self._holder, b"")

    def _acquire(self) -> bool:
        self._claim()
        others = self._claims.list()
        mine = others.pop(self._holder, None)
        # Both times come from the store, so the workers' clocks do not matter.
        if mine and all(mine.modified - other.modified > LEASE for other in others.values()):
            self._claims.delete(others)
            return True
        self._claims.delete([self._holder])
        return False
