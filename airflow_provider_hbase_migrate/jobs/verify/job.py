"""Verification: a digest of each key range on both sides, and a closer look only where the two differ."""

import logging
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.errors import DataError
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.hbase.schema import Table
from airflow_provider_hbase_migrate.jobs.copy.selection import Selection
from airflow_provider_hbase_migrate.jobs.job import Details, Job, Part, Piece, Sink
from airflow_provider_hbase_migrate.jobs.run import Run
from airflow_provider_hbase_migrate.jobs.spec import Report
from airflow_provider_hbase_migrate.jobs.throttle import ReadLimit
from airflow_provider_hbase_migrate.jobs.verify.comparison import Comparison, Expected, Findings
from airflow_provider_hbase_migrate.jobs.verify.spec import VerifySpec
from airflow_provider_hbase_migrate.jobs.writing.readback import hidden_error
from airflow_provider_hbase_migrate.jobs.writing.writer import Writer

if TYPE_CHECKING:
    from airflow_provider_hbase_migrate.jobs.verify.listing import Listing
    from airflow_provider_hbase_migrate.storage.folder import Folder

log = logging.getLogger(__name__)

_PIECE_BYTES = 64 * 2**20
_PROBLEMS = ("missing", "extra", "differing")


class MismatchError(DataError):
    """The tables differ. `report` is what the task would have returned."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report or {}


class VerifyJob(Job[VerifySpec]):
    """A subclass says what is expected, and gives `preflight` (which calls `check_target`) and `prepare`."""

    expected: Expected
    unreadable: Sequence[str] = ("hidden", "superseded")
    """The findings that make a repair fail."""

    def __init__(self, spec: VerifySpec, run: Run) -> None:
        super().__init__(spec, run)
        self.target = run.cluster(spec.target_conn_id)
        self._repairs = self.writer if spec.repair else None
        self._limit = ReadLimit(spec, run)
        self._reports = run.folder(spec.report, spec.storage_conn_id) if spec.report else None

    @cached_property
    def writer(self) -> Writer:
        return Writer(self.run, self.spec.target_conn_id, self.spec)

    @abstractmethod
    def target_scan(self) -> Scan:
        """Where the expected cells lie in the target."""

    def check_target(self, wanted: Table) -> None:
        actual = self.target.describe(wanted.name)
        for family in wanted.families:
            actual.family(family.name)
        if self.spec.delete_extra:
            self.target.require("write_markers", "delete_extra")
        if self._reports:
            self._reports.check()

    def read(self, part: Part) -> Iterator[Cells]:
        return self.expected.read(part.keys)

    def sink(self, part: Part, name: str) -> Sink:
        comparison = Comparison(
            self.expected, self.target, self.target_scan(), self._limit, self._repairs, self.spec.delete_extra
        )
        return _Check(comparison, self._reports and self._reports.child(self.plan.id), name)

    def commit(self, pieces: Sequence[Piece]) -> Report:
        spec, findings = self.spec, Findings.of(pieces)
        counts = findings.counts
        report: Report = {"table": spec.table, "target_table": spec.target}
        report |= {kind: counts[kind] for kind in (*_PROBLEMS, "changed", "written", "deleted", "hidden", "superseded")}
        report["sample"] = [f"{kind}: {line}" for kind in _PROBLEMS for line in findings.sample(kind)]
        report["report"] = self._reports.uri_of(self.plan.id) if self._reports and report["sample"] else None
        extra = counts["left" if spec.repair else "extra"]
        absent = counts["hidden"] + counts["superseded"] if spec.repair else counts["missing"] + counts["differing"]
        report["equal"] = not extra and not absent

        if (lost := sum(counts[kind] for kind in self.unreadable)) and not spec.accept_loss:
            raise hidden_error(spec.target, lost, findings.sample(*self.unreadable)[:3])
        if (absent and not spec.repair) or (extra and not spec.allow_extra):
            raise MismatchError(self._summary(report, extra), report)
        if report["sample"]:
            log.warning(self._summary(report, extra))
        if counts["changed"]:
            log.warning(
                "%d cells changed while they were compared, or after the window, and count as neither.",
                counts["changed"],
            )
        return report

    def _summary(self, report: Report, extra: int) -> str:
        found = ", ".join(f"{report[kind]:,} {kind}" for kind in _PROBLEMS)
        lines = [f"{self.spec.target} differed from {self.spec.table}, in cells: {found}.", *report["sample"]]
        lines.append(
            f"Full report: {report['report']}" if report["report"] else "For a full list, give `report` a URI."
        )
        if self.spec.repair:
            lines.append(f"The repair wrote {report['written']:,} cells and deleted {report['deleted']:,}.")
        elif report["missing"] or report["differing"]:
            lines.append("repair=True writes what is missing or differs.")
        if extra:
            lines.append(
                f"Cells that only the target has: {extra:,}. "
                "repair with delete_extra deletes them, and allow_extra accepts them."
            )
        return "\n".join(lines)


class TableVerifyJob(VerifyJob):
    expected: Selection

    def __init__(self, spec: VerifySpec, run: Run) -> None:
        super().__init__(spec, run)
        self.expected = Selection(run.cluster(spec.source_conn_id), spec)

    def preflight(self) -> Report:
        self.expected.check(self.target, "A verification", markers=False)
        self.check_target(self.expected.schema)
        return {"table": self.spec.table, "target_table": self.spec.target}

    def prepare(self, plan_id: str) -> tuple[Sequence[Part], Details]:
        return self.expected.source.parts(self.run.shards), {}

    def target_scan(self) -> Scan:
        return self.expected.target_scan(self.target, self.spec.window.times)

    def commit(self, pieces: Sequence[Piece]) -> Report:
        self.expected.source.check_after_reading(sum(piece.cells for piece in pieces))
        return super().commit(pieces)


class _Check(Sink):
    """The runner digests the expected cells, so they need not be kept."""

    def __init__(self, comparison: Comparison, reports: "Folder | None", name: str) -> None:
        self._comparison, self._reports, self._name = comparison, reports, name
        self._bytes = 0
        self._listing: Listing | None = None

    def write(self, cells: Cells) -> None:
        self._bytes += cells.nbytes

    @property
    def full(self) -> bool:
        return self._bytes >= _PIECE_BYTES

    def finish(self, piece: Piece) -> Details:
        if self._comparison.matches(piece):
            return {}
        if self._reports is None:
            return self._comparison.examine(piece.keys).details()
        from airflow_provider_hbase_migrate.jobs.verify.listing import Listing

        self._listing = Listing(self._reports, self._name)
        findings = self._comparison.examine(piece.keys, self._listing.record)
        self._listing.finish()
        return findings.details()

    def abort(self) -> None:
        if self._listing:
            self._listing.abort()
