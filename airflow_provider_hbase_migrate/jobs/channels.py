"""The threads that move cells from a job's parts into its sinks."""

import logging
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.digest import Tally
from airflow_provider_hbase_migrate.cells.memory import reuse_buffers
from airflow_provider_hbase_migrate.cells.ranges import KeyRange
from airflow_provider_hbase_migrate.jobs.checkpoints import Checkpoints
from airflow_provider_hbase_migrate.jobs.job import Job, Part, Piece, Sink
from airflow_provider_hbase_migrate.jobs.run import Progress
from airflow_provider_hbase_migrate.jobs.throttle import ReadLimit

log = logging.getLogger(__name__)

_LOG_SECONDS = 10.0
_PROGRESS_SECONDS = 0.2


class Channels:
    """Finishes the parts in `finished`, adding each piece to it and to the checkpoints."""

    def __init__(self, job: Job[Any], checkpoints: Checkpoints, finished: dict[int, list[Piece]]) -> None:
        self._job, self._checkpoints, self._finished = job, checkpoints, finished
        self._stop = job.run.stop
        self._in_flight: dict[int, Tally] = {}
        self._failure: BaseException | None = None
        self._read_limit = ReadLimit(job.spec, job.run)

    def run(self) -> None:
        began = time.monotonic()
        reuse_buffers()
        parts, show = self._job.plan.parts, self._job.run.progress
        numbers = sorted(filter(self._unfinished, self._finished), key=lambda number: -parts[number].size)
        with ThreadPoolExecutor(self._job.spec.channels, "channel") as pool:
            try:
                pending = {pool.submit(self._work, number) for number in numbers}
                while pending and not self._failure:
                    _, pending = wait(pending, _PROGRESS_SECONDS if show else _LOG_SECONDS, FIRST_EXCEPTION)
                    (show or _log)(self._progress(time.monotonic() - began))
            except BaseException:
                # A timeout or Ctrl-C lands here; the threads must hear of it before they are joined.
                self._stop.set()
                raise
        if self._failure:
            raise self._failure

    def _unfinished(self, number: int) -> bool:
        pieces = self._finished[number]
        return not pieces or pieces[-1].keys.end != self._job.plan.parts[number].keys.end

    def _work(self, number: int) -> None:
        try:
            self._stop.check()
            self._move(number)
        except BaseException as error:
            if self._failure is None:
                self._failure = error
            self._stop.set()
            raise

    def _move(self, number: int) -> None:
        blocks = self._job.read(self._remainder(number))
        sink, tally = self._open(number)
        try:
            for cells in blocks:
                self._stop.check()
                if not cells:
                    continue
                self._read_limit.take(cells)
                if tally.cells and sink.full:
                    cut = _next_row(cells, tally.last_row)
                    _write(sink, tally, cells[:cut])
                    if cells := cells[cut:]:
                        self._finish(number, sink, tally, cells.row_at(0))
                        sink, tally = self._open(number)
                _write(sink, tally, cells)
            self._finish(number, sink, tally, self._job.plan.parts[number].keys.end)
        except BaseException:
            if self._in_flight.pop(number, None):
                _abort(sink)
            raise
        finally:
            getattr(blocks, "close", lambda: None)()

    def _remainder(self, number: int) -> Part:
        part, pieces = self._job.plan.parts[number], self._finished[number]
        return part.model_copy(update={"keys": KeyRange(pieces[-1].keys.end, part.keys.end)}) if pieces else part

    def _open(self, number: int) -> tuple[Sink, Tally]:
        sink = self._job.sink(self._remainder(number), f"{number:05d}-{len(self._finished[number]):04d}")
        self._in_flight[number] = Tally()
        return sink, self._in_flight[number]

    def _finish(self, number: int, sink: Sink, tally: Tally, end: bytes) -> None:
        part = self._remainder(number)
        counts = {"rows": tally.rows, "cells": tally.cells, "bytes": tally.bytes}
        piece = Piece(source=part.source, keys=KeyRange(part.keys.start, end), digest=tally.digest, **counts)
        piece = Piece.load(piece.model_copy(update={"details": sink.finish(piece)}).dump(), "A piece")
        del self._in_flight[number]
        self._finished[number].append(piece)
        self._checkpoints.save_part(self._job.plan, number, self._finished[number])

    def _progress(self, seconds: float) -> Progress:
        counted = [*self._in_flight.copy().values(), *(piece for part in self._finished.values() for piece in part)]
        rows, cells, size = (sum(getattr(item, name) for item in counted) for name in ("rows", "cells", "bytes"))
        done = sum(not self._unfinished(number) for number in self._finished)
        return Progress(rows, cells, size, done, len(self._finished), seconds)


def _next_row(cells: Cells, current: bytes) -> int:
    """The index of the first cell that is not in row `current`."""
    if cells.row_at(0) != current:
        return 0
    return int(cells.row_starts[1]) if len(cells.row_starts) > 1 else len(cells)


def _write(sink: Sink, tally: Tally, cells: Cells) -> None:
    if cells:
        tally.add(cells)
        sink.write(cells)


def _abort(sink: Sink) -> None:
    try:
        sink.abort()
    except Exception as error:  # it must not hide the failure that led here
        log.warning("Unfinished output could not be removed, and is left to a later run: %s", error)


def _log(progress: Progress) -> None:
    seconds = max(progress.seconds, 0.001)
    log.info(
        f"{progress.rows:,} rows, {progress.cells:,} cells; {progress.rows / seconds:,.0f} rows/s, "
        f"{progress.bytes / seconds / 1e6:,.1f} MB/s; {progress.parts_done} of {progress.parts} key ranges done"
    )
