"""Compares a key range of a table with what it should hold, and mends it. Verify, sync, copy and restore use it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import Mask, binary_array, to_arrow, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells, CellType
from airflow_provider_hbase_migrate.cells.digest import Tally
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, ALL_TIME, KeyRange
from airflow_provider_hbase_migrate.hbase.cluster import Cluster
from airflow_provider_hbase_migrate.hbase.scan import Scan
from airflow_provider_hbase_migrate.jobs.job import Details, Piece
from airflow_provider_hbase_migrate.jobs.throttle import ReadLimit
from airflow_provider_hbase_migrate.jobs.verify.differences import Differences, differences
from airflow_provider_hbase_migrate.jobs.writing.readback import describe, places, rows_of, shown
from airflow_provider_hbase_migrate.jobs.writing.writer import Writer

SAMPLE = 10
_MOST_PASSES = 20


class Expected(ABC):
    """What a table should show. One that never changes, such as a backup, needs only `read`."""

    @abstractmethod
    def read(self, keys: KeyRange) -> Iterator[Cells]:
        """Visible cells, in HBase's order."""

    def shown(self, cells: Cells) -> Mask | None:
        """Which of `cells` it shows now; None if that cannot have changed since `read`."""
        return None

    def rewritten(self, cells: Cells) -> Mask:
        """Which of `cells` are in a column that was overwritten or deleted after the times that `read` covers."""
        return np.zeros(len(cells), bool)


@dataclass
class Findings:
    """Counts of cells by kind, and where the first of each kind are.

    missing, extra, differing: as found. changed: differed, but either side changed meanwhile.
    written, deleted: by a repair. hidden, superseded, left: still wrong after it, the second through a newer version.
    """

    counts: Counter[str] = field(default_factory=Counter)
    samples: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, pieces: Iterable[Piece]) -> "Findings":
        total = cls()
        for piece in pieces:
            total.counts.update(piece.details.get("counts", {}))
            for kind, lines in piece.details.get("samples", {}).items():
                total.samples[kind] = (total.samples.get(kind, []) + lines)[:SAMPLE]
        return total

    def add(self, kind: str, cells: Cells) -> None:
        if cells:
            self.counts[kind] += len(cells)
            lines = self.samples.setdefault(kind, [])
            lines += describe(cells, SAMPLE - len(lines))

    def forget(self, *kinds: str) -> None:
        for kind in kinds:
            self.counts.pop(kind, None)
            self.samples.pop(kind, None)

    def sample(self, *kinds: str) -> list[str]:
        return [line for kind in kinds for line in self.samples.get(kind, ())]

    def details(self) -> Details:
        """For a piece; `Findings.of` adds them up again."""
        return {"counts": dict(+self.counts), "samples": self.samples} if self.counts.total() else {}


@dataclass(frozen=True)
class Comparison:
    """`scan` says where the expected cells lie in the table."""

    expected: Expected
    cluster: Cluster
    scan: Scan
    limit: ReadLimit
    writer: Writer | None = None
    """With one, missing and differing cells are written."""
    delete_extra: bool = False
    ignore_extra: bool = False

    def matches(self, piece: Piece) -> bool:
        """Whether the table's digest of the piece's keys equals the piece's."""
        tally = Tally()
        for cells in self._actual(piece.keys):
            tally.add(cells)
        return tally.digest == piece.digest

    def examine(self, keys: KeyRange, record: Callable[[Differences], None] | None = None) -> Findings:
        """Compare cell by cell. `record` is given all that differs, before any repair."""
        findings = Findings()
        for number in range(_MOST_PASSES):
            deleted = findings.counts["deleted"]
            findings.forget("hidden", "superseded", "left")
            for suspects in differences(self.limit.paced(self.expected.read(keys)), self._actual(keys)):
                if self.ignore_extra:
                    suspects = suspects._replace(extra=suspects.extra[:0])
                found = self._confirm(suspects)
                if not number:
                    findings.counts["changed"] += suspects.total - found.total
                    for kind in ("missing", "extra", "differing"):
                        findings.add(kind, getattr(found, kind))
                    if record and found.total:
                        record(found)
                if self.writer:
                    self._repair(self.writer, found, findings, self.delete_extra and number < _MOST_PASSES - 1)
            # Deleting a version can uncover an older one, or make room for one that was hidden.
            if findings.counts["deleted"] == deleted:
                break
        return findings

    def _actual(self, keys: KeyRange) -> Iterator[Cells]:
        return self.limit.paced(self.cluster.scan(replace(self.scan, keys=keys)))

    def _confirm(self, suspects: Differences) -> Differences:
        """A second look at both sides, since they were not read at the same moment."""
        missing, extra, differing, found = suspects
        if extra:
            there = self.expected.shown(extra)
            extra = extra.filter(~self.expected.rewritten(extra) & (True if there is None else ~there))
            extra = extra.filter(self._shown(extra))
        wrong = self._lacking(differing)
        return Differences(missing.filter(self._lacking(missing)), extra, differing.filter(wrong), found.filter(wrong))

    def _lacking(self, cells: Cells) -> Mask:
        """Not in the table now, though still expected after that."""
        absent = ~self._shown(cells)
        there = self.expected.shown(cells) if absent.any() else None
        return absent if there is None else absent & there

    def _shown(self, cells: Cells) -> Mask:
        return shown(self.cluster, self.scan, cells) if cells else np.zeros(0, bool)

    def _repair(self, writer: Writer, found: Differences, findings: Findings, delete: bool) -> None:
        write = partial(writer.write, self.scan.table)
        if wanted := Cells.concat([found.missing, found.differing]):
            write(wanted.sorted())
            findings.counts["written"] += len(wanted)
            if hidden := wanted.filter(self._lacking(wanted)):
                superseded = self.superseded(hidden)
                findings.add("superseded", hidden.filter(superseded))
                findings.add("hidden", hidden.filter(~superseded))
        # A stale version is no longer extra once the right one has pushed it out.
        extra = found.extra.filter(self._shown(found.extra)) if wanted else found.extra
        if delete and extra:
            write(_version_markers(extra))
            findings.counts["deleted"] += len(extra)
        else:
            findings.add("left", extra)

    def superseded(self, cells: Cells) -> Mask:
        """Which of `cells` have a newer version in the table."""
        newer = np.zeros(len(cells), bool)
        scan = replace(self.scan, keys=ALL_KEYS, times=ALL_TIME, versions=1, rows=rows_of(cells))
        for newest in self.cluster.scan(scan):
            index = pc.coalesce(pc.index_in(places(cells), places(newest)), to_arrow(np.array([-1], np.int32))[0])
            newer |= np.append(newest.timestamp, -1)[to_numpy(index)] > cells.timestamp
        return newer


def _version_markers(cells: Cells) -> Cells:
    """Each deletes exactly one version, so that no other write, earlier or later, is lost."""
    no_values = binary_array(b"", np.zeros(len(cells) + 1, np.int32))
    return Cells.from_columns(cells.row, cells.family, cells.qualifier, cells.timestamp, CellType.Delete, no_values)
