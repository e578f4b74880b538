"""Carries a live table's new cells and markers over, in rounds."""

import logging
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial

import numpy as np
import numpy.typing as npt
import xxhash

from airflow_provider_hbase_migrate.cells.arrays import binary_array
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.ranges import KeyRange, TimeRange, time_text
from airflow_provider_hbase_migrate.jobs.checkpoints import now_ms
from airflow_provider_hbase_migrate.jobs.copy.selection import Selection
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.spec import Report
from airflow_provider_hbase_migrate.jobs.sync.spec import SyncSpec
from airflow_provider_hbase_migrate.jobs.sync.watermark import Watermark
from airflow_provider_hbase_migrate.jobs.throttle import ReadLimit
from airflow_provider_hbase_migrate.jobs.writing.writer import Writer

log = logging.getLogger(__name__)

Hashes = npt.NDArray[np.uint64]

_NO_HASHES: Hashes = np.zeros(0, np.uint64)
_SAVE_MS = 5_000
_LOG_MS = 30_000


class Follower:
    """Each round reads back over the overlap, and skips what the round before sent, so no cell is paid for twice."""

    def __init__(self, spec: SyncSpec, run: Run, selection: Selection, writer: Writer, watermark: Watermark) -> None:
        self._spec, self._stop, self._selection, self._writer = spec, run.stop, selection, writer
        self._watermark = watermark
        self._limit = ReadLimit(spec, run)
        self._overlap = int(spec.overlap.total_seconds() * 1000)
        self._sent = {keys: _NO_HASHES for part in selection.source.parts() for keys in part.keys.split(watermark.cuts)}
        self._carried: dict[KeyRange, KeyRange] = {}
        """How much of each key range the round in progress has done."""

    def follow(self) -> Report:
        watermark, cells, rounds, worst_lag = self._watermark, 0, 0, 0
        saved = logged = 0
        with ThreadPoolExecutor(self._spec.channels, "channel") as pool:
            while watermark.value - self._overlap < watermark.until:
                began = now_ms()
                cells += self._round(pool, began)
                # The first round catches up with the copy, which is no lag of the sync's making.
                lag = now_ms() - watermark.value if rounds and watermark.value < watermark.until else 0
                rounds, worst_lag = rounds + 1, max(worst_lag, lag)
                watermark.advance(began)
                if began >= watermark.until + self._overlap:
                    break
                if began - saved >= _SAVE_MS:
                    saved = began
                    watermark.save()
                if began - logged >= _LOG_MS:
                    logged = began
                    log.info("Synced %d cells, up to %s; %.1f s behind.", cells, time_text(watermark.value), lag / 1000)
                self._stop.sleep(max(self._spec.interval.total_seconds() - (now_ms() - began) / 1000, 0))
        watermark.save()
        return {"synced": cells, "rounds": rounds, "max_lag_seconds": worst_lag / 1000}

    def _round(self, pool: ThreadPoolExecutor, began: int) -> int:
        self._carried = {}
        carry = partial(self._carry, again_from=min(began, self._watermark.until) - self._overlap)
        try:
            pending, count = {pool.submit(carry, keys) for keys in self._sent}, 0
            while pending:
                done, pending = wait(pending, _SAVE_MS / 1000, FIRST_EXCEPTION)
                count += sum(each.result() for each in done)
                if pending:  # a catch-up can take hours
                    self._watermark.save(self._carried.copy().values(), began)
            return count
        except BaseException:
            self._stop.set()
            raise

    def _carry(self, keys: KeyRange, again_from: int) -> int:
        """Cells stamped `again_from` or later will be read once more."""
        # Up to `until`, not to now: a server whose clock is ahead must not hold its cells back.
        times = TimeRange(max(self._watermark.value_in(keys) - self._overlap, 0), self._watermark.until)
        sent, remembered, count = self._sent[keys], [_NO_HASHES], 0
        with self._writer.stream(self._spec.target) as write:
            for cells in self._limit.paced(self._selection.scan(keys, times=times, raw=True)):
                returning = cells.timestamp >= again_from
                fresh = cells
                if len(sent) or returning.any():
                    hashes = _hashes(cells)
                    remembered.append(hashes[returning])
                    fresh = cells.filter(~np.isin(hashes, sent))
                for portion in self._writer.portions([fresh]):
                    write(portion)
                    count += len(portion)
                    if (open_row := portion.row_at(-1)) > keys.start:
                        self._carried[keys] = KeyRange(keys.start, open_row)
        self._sent[keys], self._carried[keys] = np.concatenate(remembered), keys
        return count


def _hashes(cells: Cells) -> Hashes:
    each = binary_array(cells.data, cells.offsets).to_pylist()
    return np.fromiter(map(xxhash.xxh3_64_intdigest, each), np.uint64, len(cells))
