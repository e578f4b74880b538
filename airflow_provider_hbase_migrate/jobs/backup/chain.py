"""The records that together give one table as of one time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from airflow_provider_hbase_migrate.cells.arrays import binary_from, to_numpy
from airflow_provider_hbase_migrate.cells.block import Cells
from airflow_provider_hbase_migrate.cells.merge import merge
from airflow_provider_hbase_migrate.cells.ranges import ALL_KEYS, KeyRange, TimeRange
from airflow_provider_hbase_migrate.errors import LossError
from airflow_provider_hbase_migrate.hbase.schema import Table
from airflow_provider_hbase_migrate.jobs import spill
from airflow_provider_hbase_migrate.jobs.backup.records import Record, StoredTable, damage_error
from airflow_provider_hbase_migrate.storage.windows import gaps, overlap, window_text

_SPILL_BYTES = 4 << 30


@dataclass(frozen=True)
class Chain:
    head: StoredTable
    """The record that was asked for. It decides the schema, the splits and the keys."""
    links: tuple[StoredTable, ...]
    """The full record, if there is one, and then the incremental ones in the order they were read."""
    gaps: tuple[TimeRange, ...]
    until: int | None = None
    """The point in time, if one was asked for: incremental records give only earlier timestamps."""

    @classmethod
    def of(cls, head: StoredTable, others: Sequence[StoredTable], until: int | None = None) -> "Chain":
        """`others` are the plan's records of the same table, and include `head`."""
        end = head.record.span.end if until is None else until
        usable = [item for item in others if _can_serve(item.record, head.record)]
        if head.record.is_full and until in (None, head.record.as_of):
            return cls(head, (head,), (), until)
        base = _base(usable, end, finished_only=until is not None)
        span = TimeRange(base.record.span.end if base else 0, end)
        steps = [
            item
            for item in usable
            if not item.record.is_full
            and overlap(item.record.span, span)
            and (until is not None or item.record.span.end <= end)
        ]
        steps.sort(key=lambda item: item.record.began)
        missing = gaps([item.record.span for item in steps], span)
        return cls(head, (base, *steps) if base else tuple(steps), tuple(missing), until)

    @property
    def table(self) -> Table:
        return self.head.entry.table

    @property
    def keys(self) -> KeyRange:
        return self.head.record.keys

    def check_unbroken(self) -> None:
        if self.gaps:
            remedy = "Back up those windows" if self.gaps[0].start else "No full record precedes it. Take one"
            raise LossError(
                f"The chain of {self.table.name} in plan '{self.head.record.plan_id}' has a gap: "
                f"{', '.join(map(window_text, self.gaps[:10]))}. {remedy}, choose another record, "
                "or set accept_loss=True to go on without those changes."
            )

    def check_files(self, keys: KeyRange = ALL_KEYS, checksums: bool = True) -> None:
        """With `checksums`, reads every file that holds any of `keys`."""
        if problems := [problem for link in self.links for problem in link.problems(keys, checksums=checksums)]:
            raise damage_error(problems)

    def read(self, keys: KeyRange = ALL_KEYS) -> Iterator[Cells]:
        """The links merged, with markers and overwritten versions. On equal keys the later link is right."""
        within = keys.intersect(self.keys)
        for stretch in within.split(self._spill_cuts) if within else ():
            streams = [self._stream(link, stretch) for link in self.links]
            yield from merge([*streams[:1], *spill.few_streams(streams[1:])])  # a full record is too large to spill

    @cached_property
    def _spill_cuts(self) -> list[bytes]:
        """Keys at which a long chain is merged afresh, so that its temporary files do not grow with the table."""
        steps = self.links[1:] if len(self.links) > spill.MOST_OPEN + 1 else ()
        cuts, total = [], 0
        for start, size in sorted((item.keys.start, item.bytes) for link in steps for item in link.entry.ranges):
            if total >= _SPILL_BYTES:
                cuts.append(start)
                total = 0
            total += size
        return cuts

    def _stream(self, link: StoredTable, keys: KeyRange) -> Iterator[Cells]:
        wanted = [family.name for family in self.table.families]
        has_others = any(family.name not in wanted for family in link.entry.table.families)
        for cells in link.read(keys):
            keep = np.ones(len(cells), bool)
            if has_others:
                keep &= to_numpy(pc.is_in(cells.family, binary_from(wanted)))
            if self.until is not None and not link.record.is_full:
                keep &= cells.timestamp < self.until
            if kept := cells.filter(keep):
                yield kept


def _base(records: Sequence[StoredTable], end: int, finished_only: bool) -> StoredTable | None:
    """The newest full record that was finished by `end`; failing that, one that had begun."""
    fulls = [item for item in records if item.record.is_full and item.record.span.end < end]
    finished = [item for item in fulls if item.record.as_of <= end]
    return max(finished or ([] if finished_only else fulls), key=lambda item: item.record.span.end, default=None)


def _can_serve(record: Record, head: Record) -> bool:
    """It read the same cluster, and at least the same keys and families."""
    # An identity depends on the protocol, and a connection may be renamed, so either will do.
    same_source = record.cluster == head.cluster or record.conn_id == head.conn_id
    has_families = not record.families or (bool(head.families) and set(head.families) <= set(record.families))
    return same_source and has_families and record.keys.intersect(head.keys) == head.keys
