"""Writes one key range of a restore, and then checks what a reader finds there."""

from collections import Counter

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.digest import Tally
from airflow_provider_hbase_migrate.jobs.job import Details, Piece, Sink
from airflow_provider_hbase_migrate.jobs.restore.contents import Sieve
from airflow_provider_hbase_migrate.jobs.verify.comparison import Comparison, Findings
from airflow_provider_hbase_migrate.jobs.verify.differences import Differences


class RestoreSink(Sink):
    """The piece counts what the backup holds. The `counts` of its details say what became of that."""

    def __init__(self, sink: Sink, sieve: Sieve, comparison: Comparison) -> None:
        self._sink, self._sieve, self._comparison = sink, sieve, comparison
        self._written = Tally()
        self._readable = Tally() if sieve.writes_more else self._written

    @property
    def full(self) -> bool:
        return self._sink.full

    def write(self, cells: Cells) -> None:
        if written := self._sieve.written(cells):
            self._sink.write(written)
            self._written.add(written)
            if self._sieve.writes_more:
                self._readable.add(self._sieve.readable(written))

    def finish(self, piece: Piece) -> Details:
        self._sink.finish(piece)
        written = self._written
        counts = Counter(rows=written.rows, cells=written.cells, bytes=written.bytes, expired=self._sieve.expired)
        counts["readable"] = self._readable.cells
        findings = Findings(counts)

        def sort_out(found: Differences) -> None:
            if lacking := Cells.concat([found.missing, found.differing]):
                superseded = self._comparison.superseded(lacking)
                findings.add("superseded", lacking.filter(superseded))
                findings.add("hidden", lacking.filter(~superseded))

        if self._readable.cells and not self._comparison.matches(
            piece.model_copy(update={"digest": self._readable.digest})
        ):
            self._comparison.examine(piece.keys, sort_out)
        return findings.details()

    def abort(self) -> None:
        self._sink.abort()
