"""The one throttled way to write through HBase's API."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.text import escape
from airflow_provider_hbase_migrate.errors import ConfigError, DataError, LossError
from airflow_provider_hbase_migrate.jobs.job import Details, Piece, Sink
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.throttle import Allowance
from airflow_provider_hbase_migrate.jobs.writing.batches import Costs, Size, markers_last, open_markers
from airflow_provider_hbase_migrate.jobs.writing.pushback import Pushback
from airflow_provider_hbase_migrate.jobs.writing.spec import RateSpec

log = logging.getLogger(__name__)

_REQUEST_BYTES = 2 * 2**20
_REQUEST_OPERATIONS = 5000  # HBase warns about more, and can be set to refuse them
# Shares of a second's limit for one request. Whole numbers of each come just under the ceiling of an `Allowance`.
_STEPS = (0.05, 0.09, 0.18, 0.27)
_LARGEST_ROW_SHARE = 0.09
_LEAST_ROW_BYTES = 16 * 2**10
_PORTION_SECONDS = 0.54  # whole steps, so that no odd request leaves room unused
_FIRST_CHECKPOINT_SECONDS, _LAST_CHECKPOINT_SECONDS = 2.0, 300.0


class Writer:
    """One for each job, shared by its channels and tables, since the limits are the job's."""

    def __init__(self, run: Run, conn_id: str, spec: RateSpec) -> None:
        self.cluster = run.cluster(conn_id)
        self.spec = spec
        self.limits = Size(
            bytes=spec.bytes_per_second or math.inf, rows=spec.rows_per_second or math.inf, units=self._cu_limit()
        )
        """What the whole job may write in a second."""
        self._share = self.limits.scaled(1 / run.shards)
        self._request = self._request_limits()
        self._allowances = {
            name: Allowance(limit, run.stop) for name, limit in vars(self._share).items() if limit < math.inf
        }
        self.pushback = Pushback(run.stop)
        self._trip_seconds = 0.0
        self._began = time.monotonic()
        self._drops_tags = False

    def write(self, table: str, cells: Cells) -> None:
        """Any cells, in any order. For a stream whose rows may span blocks, use `sink` or `stream`."""
        cells = markers_last(self._fit(table, cells))
        costs, start = Costs(cells, self.spec.cu_bytes), 0
        while start < len(cells):
            start = self.cluster.patiently(partial(self._send, table, costs, start))

    def sink(self, table: str, ordered: bool = True) -> Sink:
        # Often at first and rarely later, so that a long job's list of pieces stays short.
        seconds = max(_FIRST_CHECKPOINT_SECONDS, min((time.monotonic() - self._began) / 20, _LAST_CHECKPOINT_SECONDS))
        return _ApiSink(self, table, seconds if ordered else math.inf)

    @contextmanager
    def stream(self, table: str) -> Iterator[Callable[[Cells], None]]:
        """Gives a function that writes blocks, none empty, whose rows may continue in the next."""
        sink = _ApiSink(self, table, math.inf)
        yield sink.write
        sink.flush()

    def portions(self, blocks: Iterable[Cells]) -> Iterator[Cells]:
        """Cut blocks that take long to write at the limit, so that progress and checkpoints keep up."""
        size = self._share.scaled(_PORTION_SECONDS)
        for cells in blocks:
            costs, start = Costs(cells, self.spec.cu_bytes), 0
            while start < len(cells):
                end = costs.cut(start, size, Size())
                yield cells[start:end]
                start = end

    def _send(self, table: str, costs: Costs, start: int) -> int:
        """One attempt, cut anew since a refusal shrinks requests. Gives the index of the next cell to send."""
        step = next((step for step in _STEPS if step > 2 * self._trip_seconds), _STEPS[-1])
        shrunk = self.pushback.request_bytes
        wanted = self._request.least(self._share.scaled(step), Size(bytes=shrunk))
        largest = self._request.least(self._share.scaled(_LARGEST_ROW_SHARE), Size(bytes=max(shrunk, _LEAST_ROW_BYTES)))
        end = costs.cut(start, wanted, replace(largest, units=max(largest.units, 1)))
        batch = costs.cells[start:end]
        self.pushback.wait(batch.nbytes)
        with ExitStack() as stack:
            for name, allowance in self._allowances.items():
                stack.enter_context(allowance.spending(costs.amount(name, start, end)))
            sent = time.monotonic()
            with self.pushback.watching(batch.nbytes):
                self.cluster.write(table, batch, self.spec.wal)
            self._trip_seconds += (time.monotonic() - sent - self._trip_seconds) / 8
        return end

    def _fit(self, table: str, cells: Cells) -> Cells:
        """Refuse what the endpoint cannot take, or would change."""
        abilities, conn_id = self.cluster.abilities, self.cluster.endpoint.conn_id
        if not abilities.tags and cells.has_tags:
            problem = f"Cells for {table} have a TTL or other tags of their own, which '{conn_id}' cannot carry."
            if not self.spec.accept_loss:
                raise LossError(f"{problem} Use protocol 'native', or set accept_loss=True to write them without.")
            if not self._drops_tags:
                self._drops_tags = True
                log.warning("%s They are written without.", problem)
            cells = cells.without_tags()
        if abilities.max_batch_bytes and (sizes := np.diff(cells.offsets)).max(initial=0) > abilities.max_batch_bytes:
            row, family, qualifier, *_ = cells.sort_key(int(sizes.argmax()))
            raise DataError(
                f"The cell '{escape(family)}:{escape(qualifier)}' of row '{escape(row)}' has {sizes.max():,} bytes, "
                f"and connection '{conn_id}' takes at most {abilities.max_batch_bytes:,} in a request."
            )
        return cells

    def _cu_limit(self) -> float:
        endpoint = self.cluster.endpoint
        if endpoint.serverless and endpoint.cu_limit is None and self.spec.cu_limit is None:
            raise ConfigError(
                f"Writing to serverless connection '{endpoint.conn_id}' needs cu_limit, on the connection or the job: "
                "the write capacity units a second that it may use, or 0 for no limit."
            )
        return min(endpoint.cu_limit or math.inf, self.spec.cu_limit or math.inf)

    def _request_limits(self) -> Size:
        abilities, chosen = self.cluster.abilities, self.spec.write_buffer_size
        most = abilities.max_batch_bytes or math.inf
        if chosen and chosen > most:
            raise ConfigError(
                f"write_buffer_size is {chosen:,}, and connection '{self.cluster.endpoint.conn_id}' "
                f"takes at most {most:,} bytes in a request. Lower it, or leave it out."
            )
        return Size(chosen or min(most, _REQUEST_BYTES), abilities.max_batch_operations or _REQUEST_OPERATIONS)


class _ApiSink(Sink):
    """Holds back the markers of a row that may continue, until the puts that they mask are written."""

    def __init__(self, writer: Writer, table: str, seconds: float) -> None:
        self._writer, self._table = writer, table
        self._due = time.monotonic() + seconds
        self._held = Cells.from_tuples([])

    def write(self, cells: Cells) -> None:
        if self._held:
            cells = Cells.concat([self._held, cells])
        still_open = open_markers(cells)
        self._writer.write(self._table, cells.filter(~still_open))
        self._held = cells.take(np.flatnonzero(still_open))

    @property
    def full(self) -> bool:
        return time.monotonic() > self._due

    def finish(self, piece: Piece) -> Details:
        self.flush()
        return {}

    def flush(self) -> None:
        self._writer.write(self._table, self._held)

    def abort(self) -> None:
        """What is written stays: a retry writes the same cells over it."""
